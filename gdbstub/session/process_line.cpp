#include "gdbstub/session/process_line.hpp"

#include <utility>

namespace warpstep::gdb {
namespace {

constexpr std::string_view kInterruptByte = "\x03";

}  // namespace

ProcessLine::ProcessLine(std::unique_ptr<Gdbserver> host, Debuggee& debuggee,
                         const Options& options, const Exchange& exchange)
    : process(debuggee.process), debuggee_(debuggee), exchange_(exchange) {
  session_.emplace(*this, std::move(host), debuggee, options);
  ask("QStartNoAckMode");
}

void ProcessLine::put(std::string_view packet) {
  inbox_ += frame(packet);
  serve();
}

std::string ProcessLine::ask(std::string_view packet) {
  if (!session_) return "E01";
  std::optional<std::string> earlier = std::exchange(news, std::nullopt);
  put(packet);
  return std::exchange(news, std::move(earlier)).value_or("E01");
}

void ProcessLine::interrupt() {
  inbox_ += kInterruptByte;
  serve();
}

void ProcessLine::pause() {
  if (!session_ || !session_->is_running()) return;
  session_->pause();
  // gdbserver's own stops list registers before the thread.
  if (news && news->starts_with("T02thread:")) news.reset();
  if (session_->is_over()) session_.reset();
}

void ProcessLine::serve() {
  if (session_) session_->serve();
  if (session_ && session_->is_over()) session_.reset();
}

std::optional<std::string> ProcessLine::receive(bool /*wait*/) {
  if (inbox_.empty() && exchange_.take_interrupt(*this)) inbox_ = kInterruptByte;
  return std::exchange(inbox_, {});
}

void ProcessLine::send(std::string_view bytes) {
  replies_.feed(bytes);
  while (std::optional<Message> message = replies_.next()) {
    std::string& packet = message->payload;
    if (!packet.starts_with('O') || packet == "OK") {
      news = std::move(packet);
    } else if (!exchange_.print(*this, packet)) {
      console.push_back(std::move(packet));
    }
  }
}

}  // namespace warpstep::gdb
