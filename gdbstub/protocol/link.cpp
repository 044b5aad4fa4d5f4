#include "gdbstub/protocol/link.hpp"

#include <spdlog/spdlog.h>

#include <algorithm>

namespace warpstep::gdb {
namespace {

void log_packet(std::string_view direction, std::string_view peer, std::string_view payload) {
  constexpr std::size_t kLoggedBytes = 160;
  if (!spdlog::should_log(spdlog::level::debug)) return;
  std::string text(payload.substr(0, kLoggedBytes));
  std::replace_if(
      text.begin(), text.end(), [](char c) { return c < ' ' || c > '~'; }, '.');
  spdlog::debug("{} {}: {}", direction, peer, text);
}

}  // namespace

bool Link::acknowledge(const Message& message) {
  if (!acknowledges_) return message.kind != Message::Kind::resend;
  switch (message.kind) {
    case Message::Kind::resend:
      stream_.send(last_sent_);
      return false;
    case Message::Kind::bad_checksum:
      stream_.send("-");
      return false;
    case Message::Kind::interrupt:
      return true;
    default:
      stream_.send("+");
      return true;
  }
}

std::optional<Message> Link::receive(bool wait) {
  while (!closed_) {
    if (auto message = deframer_.next()) {
      if (!acknowledge(*message)) continue;
      const bool is_interrupt = message->kind == Message::Kind::interrupt;
      if (stream_.is_worth_logging())
        log_packet("from", peer_, is_interrupt ? "^C" : message->payload);
      return message;
    }
    const auto bytes = stream_.receive(wait);
    closed_ = !bytes;
    if (!bytes || bytes->empty()) break;
    deframer_.feed(*bytes);
  }
  return std::nullopt;
}

void Link::send(std::string_view payload) {
  if (stream_.is_worth_logging()) log_packet("to", peer_, payload);
  last_sent_ = frame(payload);
  stream_.send(last_sent_);
}

}  // namespace warpstep::gdb
