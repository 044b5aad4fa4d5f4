#include "gdbstub/session/switchboard.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>

#include "gdbstub/image/addresses.hpp"
#include "text/text.hpp"

namespace warpstep::gdb {
namespace {

constexpr std::string_view kError = "E01";
constexpr std::string_view kThreadDocument = "qXfer:threads:read::";

bool is_resumption(std::string_view packet) {
  return packet == "?" || packet.starts_with("vCont;") || packet.find_first_of("cCsSb") == 0;
}

/// The process that a packet names, if any.
std::int64_t named_process(std::string_view packet) {
  Scanner scanner(packet);
  if (scanner.accept("vCont")) {
    const auto actions = parse_resume(scanner.take_rest());
    return actions ? actions->front().thread.process : 0;
  }
  for (const char* name : {"Hg", "Hc", "T", "qThreadExtraInfo,", "qGetTLSAddr:"}) {
    if (scanner.accept(name)) return read_thread_id(scanner).process;
  }
  for (const char* name : {"D;", "vKill;", "qAttached:", "qXfer:exec-file:read:"}) {
    if (scanner.accept(name)) return static_cast<std::int64_t>(scanner.number());
  }
  return 0;
}

/// For a packet that has failed. gdb keeps the breakpoints of an image that has been withdrawn, and
/// a forked child has its parent's images until it first runs.
bool sets_stale_point(std::string_view packet, const Target* target) {
  const auto point = packet.starts_with('Z') ? parse_point(packet.substr(1)) : std::nullopt;
  if (!point || !is_device_address(point->range.address)) return false;
  const Address address = point->range.address;
  return target == nullptr || is_code(address);
}

// A Session that is asked for its threads takes its last stop for shown. So a line with news keeps
// the list that it had.

const std::string& thread_elements(ProcessLine& line) {
  if (line.news || !line.is_known) return line.thread_elements;
  const std::string document =
      read_transfer("threads", [&](const std::string& packet) { return line.ask(packet); });
  line.thread_elements.clear();
  for (const std::string_view row : split(document, '\n')) {
    if (row.starts_with("<thread ")) line.thread_elements += std::string(row) + "\n";
  }
  return line.thread_elements;
}

const std::vector<std::string>& thread_batches(ProcessLine& line) {
  if (line.news || !line.is_known) return line.thread_batches;
  line.thread_batches.clear();
  for (std::string batch = line.ask("qfThreadInfo"); batch.starts_with('m');
       batch = line.ask("qsThreadInfo")) {
    line.thread_batches.push_back(batch);
  }
  return line.thread_batches;
}

}  // namespace

Switchboard::Switchboard(std::unique_ptr<Stream> gdb, Debuggee& first, Surroundings surroundings)
    : stream_(std::move(gdb)),
      link_(*stream_, "gdb", kMaxPacketSize),
      surroundings_(std::move(surroundings)),
      general_(first.process),
      selected_(first.process),
      addressed_(first.process) {
  exchange_.take_interrupt = [this](const ProcessLine& line) { return take_interrupt(line); };
  exchange_.print = [this](const ProcessLine& line, std::string_view packet) {
    if (line.process == addressed_) link_.send(packet);
    return line.process == addressed_;
  };
  connect(first).is_known = true;
}

void Switchboard::add(Debuggee& debuggee) { newcomers_.push_back(&debuggee); }

bool Switchboard::holds(const Debuggee& debuggee) const {
  const auto serves = [&](const ProcessLine& line) {
    return line.is_open() && &line.debuggee() == &debuggee;
  };
  return std::any_of(lines_.begin(), lines_.end(), serves) ||
         std::find(newcomers_.begin(), newcomers_.end(), &debuggee) != newcomers_.end();
}

Session* Switchboard::session_of(const Debuggee& debuggee) {
  for (ProcessLine& line : lines_) {
    if (line.is_open() && &line.debuggee() == &debuggee) return line.session();
  }
  return nullptr;
}

bool Switchboard::is_busy() const {
  return std::any_of(lines_.begin(), lines_.end(), [](const ProcessLine& line) {
    return line.is_running() || (!line.is_open() && line.news);
  });
}

bool Switchboard::is_over() const {
  return std::none_of(lines_.begin(), lines_.end(), [](const ProcessLine& line) {
    return line.is_known && (line.is_open() || line.news);
  });
}

void Switchboard::serve() {
  listen();
  do {
    if (!unread_.empty()) {
      const Message message = std::move(unread_.front());
      unread_.pop_front();
      handle(message);
    }
    connect_newcomers();
    for (ProcessLine& line : lines_) line.serve();
    settle();
    lines_.remove_if(
        [](const ProcessLine& line) { return !line.is_open() && !(line.news && line.is_known); });
  } while (!unread_.empty());
}

void Switchboard::listen() {
  while (std::optional<Message> message = link_.receive(false)) {
    if (message->payload == "QStartNoAckMode") link_.stop_acknowledging();
    unread_.push_back(std::move(*message));
  }
}

bool Switchboard::take_interrupt(const ProcessLine& line) {
  if (line.process != addressed_ || !may_give_up_) return false;
  listen();
  if (link_.is_closed() || surroundings_.is_ending()) return std::exchange(may_give_up_, false);
  return std::erase_if(unread_, [](const Message& message) {
           return message.kind == Message::Kind::interrupt;
         }) != 0;
}

void Switchboard::handle(const Message& message) {
  if (message.kind == Message::Kind::interrupt) {
    ProcessLine* line = line_of(addressed_);
    if (line == nullptr || !line->is_open()) line = any_open_line();
    if (line != nullptr) line->interrupt();
    is_last_call_ = is_last_call_ || line == nullptr;
    return;
  }
  if (message.kind != Message::Kind::packet || awaits_stop_) return link_.send(kError);
  may_give_up_ = !surroundings_.is_ending();
  const std::optional<std::string> reply = answer(message.payload);
  may_give_up_ = false;
  if (reply) link_.send(*reply);
}

std::optional<std::string> Switchboard::answer(const std::string& packet) {
  const std::string name = packet.substr(0, packet.find(':'));
  if (name == "qSupported") multiprocess_ = packet.find("multiprocess+") != std::string::npos;
  if (name == "qSupported" || name == "QPassSignals" || name == "QProgramSignals") {
    setup_[name] = packet;
  }
  const bool lists_threads =
      packet.starts_with(kThreadDocument) || name == "qfThreadInfo" || name == "qsThreadInfo";
  if (lists_threads && lines_.size() > 1) return list_threads(packet);
  if (name == "vFile") return files_.answer(packet, lines_);

  // With no host, gdb makes a process's number up.
  const std::int64_t named = multiprocess_ && surroundings_.root != 0 ? named_process(packet) : 0;
  const bool follows_selection = is_resumption(packet) || packet.starts_with("qRcmd,") ||
                                 packet.starts_with("Hg") || name == "qwarpstep";
  const std::int64_t process = named > 0 ? named : (follows_selection ? selected_ : general_);
  const bool lets_go = packet.starts_with("D;") || packet.starts_with("vKill;");
  if (fork_ && !fork_->shares_memory) {
    const bool is_for_child = process == fork_->child;
    if (is_for_child ? packet.starts_with('Z') : packet.starts_with("D;")) keep_forked_child();
    if (fork_ && is_resumption(packet)) keep_forked_child();
  }
  ProcessLine* line = line_of(process);
  if (line == nullptr && (named <= 0 || is_resumption(packet))) line = any_open_line();
  if (line == nullptr) return std::string(kError);
  addressed_ = line->process;
  if (is_resumption(packet)) {
    resume(*line, packet);
    return std::nullopt;
  }

  const std::string reply = ask(*line, packet);
  if (setup_.contains(name)) line->setup[name] = packet;
  if (packet.starts_with("qRcmd,")) share_settings(*line);
  if (reply == "OK" && packet.starts_with("Hg")) general_ = static_cast<pid_t>(process);
  if (reply == "OK" && packet.starts_with('T')) selected_ = line->process;
  if (lets_go && fork_ && fork_->child == process) fork_.reset();
  return packet == "k" ? std::nullopt : std::optional(reply);
}

std::string Switchboard::ask(ProcessLine& line, const std::string& packet) {
  if (!line.is_open()) {
    // gdb still tends the breakpoints of a process whose end it has not been told of.
    if (packet.starts_with("D;") || packet.starts_with("vKill;")) line.news.reset();
    return packet.find_first_of("ZzHD") == 0 || packet.starts_with("vKill;") ? "OK"
                                                                             : std::string(kError);
  }
  const Target* target = line.debuggee().target.get();
  const std::string reply = line.ask(packet);
  return reply == kError && sets_stale_point(packet, target) ? "OK" : reply;
}

std::string Switchboard::list_threads(const std::string& packet) {
  Scanner scanner(packet);
  if (scanner.accept(kThreadDocument)) {
    const MemoryRange part = read_range(scanner);
    if (!scanner.complete()) return std::string(kError);
    if (part.address == 0) {
      thread_document_ = "<threads>\n";
      for (ProcessLine& line : lines_) thread_document_ += thread_elements(line);
      thread_document_ += "</threads>";
    }
    return transfer_reply(thread_document_, part);
  }
  if (packet == "qfThreadInfo") {
    thread_batches_.clear();
    for (ProcessLine& line : lines_) {
      for (const std::string& batch : thread_batches(line)) thread_batches_.push_back(batch);
    }
  }
  if (thread_batches_.empty()) return "l";
  std::string batch = std::move(thread_batches_.front());
  thread_batches_.pop_front();
  return batch;
}

void Switchboard::share_settings(const ProcessLine& from) {
  if (!from.is_open()) return;
  settings_ = from.debuggee().settings;
  for (const ProcessLine& line : lines_) {
    if (line.is_open()) line.debuggee().settings = settings_;
  }
}

ProcessLine* Switchboard::line_of(std::int64_t process) {
  if (fork_ && fork_->child == process) process = fork_->parent;
  const auto found = std::find_if(lines_.begin(), lines_.end(), [&](const ProcessLine& line) {
    return line.is_known && line.process == process;
  });
  return found == lines_.end() ? nullptr : &*found;
}

ProcessLine* Switchboard::any_open_line() {
  const auto found = std::find_if(lines_.begin(), lines_.end(), [](const ProcessLine& line) {
    return line.is_known && line.is_open();
  });
  return found == lines_.end() ? nullptr : &*found;
}

}  // namespace warpstep::gdb
