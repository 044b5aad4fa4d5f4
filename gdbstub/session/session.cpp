#include "gdbstub/session/session.hpp"

#include <fmt/core.h>

#include <array>

#include "gdbstub/commands/commands.hpp"
#include "gdbstub/host/forwarding.hpp"
#include "gdbstub/session/image_file.hpp"

namespace warpstep::gdb {
namespace {

constexpr std::string_view kOwnFeatures =
    "QStartNoAckMode+;ConditionalBreakpoints+;swbreak+;hwbreak+;"
    "ReverseStep+;ReverseContinue+;vContSupported+";
constexpr std::size_t kConsolePiece = 1024;

/// gdb's features that gdbserver may know of. With others it would send what we do not expect.
std::string features_for_host(std::string_view features) {
  std::string kept = "qSupported:swbreak+;hwbreak+" + host_features(features);
  if (features.find("xmlRegisters=") != std::string_view::npos) kept += ";xmlRegisters=i386";
  return kept;
}

}  // namespace

Session::Session(Stream& stream, std::unique_ptr<Gdbserver> host, Debuggee& debuggee,
                 const Options& options)
    : link_(stream, "gdb", kMaxPacketSize),
      host_(std::move(host)),
      debuggee_(debuggee),
      options_(options),
      host_thread_(debuggee.process) {
  if (debuggee_.target) take_target();
}

Session::~Session() { end(); }

void Session::end() {
  state_ = State::over;
  debuggee_.settings = {};
  host_.reset();
  drop_target();
}

void Session::take_target() {
  if (is_over()) return;
  controller_.emplace(*debuggee_.target, debuggee_.settings);
  if (is_running() && everyone_runs_) controller_->resume({}, [] { return false; });
}

void Session::serve() {
  while (const auto message = link_.receive(false)) handle(*message);
  if (is_running()) {
    watch_running();
  } else if (host_) {
    // A stopped host says nothing, unless it is killed from outside.
    if (auto reply = host_->poll()) last_stop_ = std::move(*reply);
  }
}

void Session::handle(const Message& message) {
  if (message.kind == Message::Kind::interrupt) {
    // It may fall between two stops that gdb does not show, so it keeps until one is shown.
    interrupt_wanted_ = has_begun();
    return;
  }
  const bool is_welcome = message.kind == Message::Kind::packet && state_ == State::stopped;
  if (const Reply reply = is_welcome ? dispatch(message.payload) : Reply(kError))
    link_.send(*reply);
  if (is_welcome && message.payload == "QStartNoAckMode") link_.stop_acknowledging();
}

Session::Reply Session::dispatch(std::string_view packet) {
  struct Row {
    std::string_view name;
    Reply (Session::*handler)(Packet);
  };
  // No name begins with another, so the order does not matter.
  static constexpr auto kRows = std::to_array<Row>({
      {"?", &Session::first_stop},
      {"c", &Session::resume_plainly},
      {"C", &Session::resume_plainly},
      {"s", &Session::resume_plainly},
      {"S", &Session::resume_plainly},
      {"vCont", &Session::resume},
      {"b", &Session::resume_backwards},
      {"D", &Session::detach},
      {"k", &Session::kill},
      {"vKill", &Session::kill},
      {"g", &Session::registers},
      {"G", &Session::write_registers},
      {"p", &Session::host_state},
      {"P", &Session::host_state},
      {"qXfer:siginfo", &Session::host_state},
      {"m", &Session::read_memory},
      {"M", &Session::write_memory},
      {"X", &Session::write_memory},
      {"Z", &Session::change_point},
      {"z", &Session::change_point},
      {"H", &Session::select_thread},
      {"T", &Session::thread_alive},
      {"qC", &Session::current_thread},
      {"qXfer:threads:read::", &Session::thread_document},
      {"qfThreadInfo", &Session::first_threads},
      {"qsThreadInfo", &Session::more_threads},
      {"qThreadExtraInfo,", &Session::thread_description},
      {"qSupported", &Session::supported},
      {"qAttached", &Session::attached},
      {"QPassSignals:", &Session::pass_signals},
      {"qXfer:exec-file:read:", &Session::exec_file},
      {"vFile:", &Session::file},
      {"qRcmd,", &Session::monitor},
      {"qwarpstep:", &Session::query},
  });
  if (packet == "QStartNoAckMode") return "OK";
  for (const Row& row : kRows) {
    if (packet.starts_with(row.name))
      return (this->*row.handler)({packet, packet.substr(row.name.size())});
  }
  return pass_on({packet});
}

Session::Reply Session::pass_on(Packet packet) {
  const Forwarding verdict = judge_for_host(packet.whole);
  if (verdict == Forwarding::malformed) return Reply(kError);
  return verdict == Forwarding::fit && host_ ? host_->forward(packet.whole) : "";
}

Session::Reply Session::supported(Packet packet) {
  Scanner scanner(packet.arguments);
  scanner.accept(":");
  const std::string_view asked = scanner.take_rest();
  const std::string more =
      host_ ? host_features(host_->ask(features_for_host(asked))) : ";qXfer:exec-file:read+";
  multiprocess_ = host_ && asked.find("multiprocess+") != std::string_view::npos;
  // Offered the XML list, a gdb that cannot read it stops asking for the threads' names.
  const bool reads_xml = asked.find("xmlRegisters=") != std::string_view::npos;
  return fmt::format("PacketSize={:x};{}{}{}", kMaxPacketSize, kOwnFeatures,
                     reads_xml ? ";qXfer:threads:read+" : "", more);
}

// When it quits, gdb kills a program that was started for it, and lets go of any other.
Session::Reply Session::attached(Packet /*packet*/) { return options_.wait_for_gdb ? "0" : "1"; }

Session::Reply Session::pass_signals(Packet packet) {
  if (judge_for_host(packet.whole) != Forwarding::fit) return Reply(kError);
  return host_ ? host_->forward(with_runtime_signals(packet.whole)) : "";
}

Session::Reply Session::exec_file(Packet packet) {
  if (host_) return pass_on(packet);
  Scanner scanner(packet.arguments);
  scanner.field(':');
  const MemoryRange part = read_range(scanner);
  return scanner.complete() ? transfer_reply(debuggee_.image_path, part) : Reply(kError);
}

Session::Reply Session::file(Packet packet) {
  return host_ ? pass_on(packet)
               : image_file_reply(packet.arguments, debuggee_.image_path, debuggee_.image);
}

Session::Reply Session::monitor(Packet packet) {
  const auto line = from_hex(packet.arguments);
  if (!line) return Reply(kError);
  print(run_command(*line, debuggee_.settings, controller_ ? &*controller_ : nullptr,
                    [this](Address address) { return debuggee_.symbols.behind_shadow(address); }));
  return "OK";
}

Session::Reply Session::query(Packet packet) {
  const auto line = from_hex(packet.arguments);
  if (!line) return Reply(kError);
  return "=" + to_hex(answer(*line));
}

std::string Session::answer(std::string_view query) {
  if (query == "explanation") return explanation_;
  if (query == "report") return options_.report ? options_.report() : "null";
  if (constexpr std::string_view kRestart = "restart "; query.starts_with(kRestart)) {
    if (!options_.restart || !options_.wait_for_gdb) {
      return "error: This warpstep was not started for gdb; to run again, use `warpstep gdb`.";
    }
    options_.restart(std::string(query.substr(kRestart.size())));
    return {};
  }
  if (query == "keep-threads") {
    keeps_threads_ = true;
    return {};
  }
  return run_query(query, debuggee_.settings, controller_ ? &*controller_ : nullptr);
}

void Session::print(std::string_view text) {
  for (std::size_t at = 0; at < text.size(); at += kConsolePiece) {
    link_.send("O" + to_hex(text.substr(at, kConsolePiece)));
  }
}

Session::Reply Session::detach(Packet packet) {
  Scanner scanner(packet.arguments);
  const auto process =
      static_cast<pid_t>(scanner.accept(";") ? scanner.number() : debuggee_.process);
  if (!scanner.complete()) return Reply(kError);
  if (host_ && process != debuggee_.process) return pass_on(packet);
  end();
  debuggee_.open_gate(false);
  return "OK";
}

Session::Reply Session::kill(Packet packet) {
  const bool wants_reply = packet.whole != "k";
  Scanner scanner(packet.arguments);
  const auto process = static_cast<pid_t>(wants_reply ? scanner.number_after(';') : 0);
  if (!scanner.complete()) return Reply(kError);
  if (multiprocess_ && wants_reply && process != debuggee_.process) return pass_on(packet);
  if (host_) {
    host_->kill();
  } else if (options_.kill) {
    options_.kill();
  }
  end();
  debuggee_.open_gate(false);
  return wants_reply ? Reply("OK") : std::nullopt;
}

}  // namespace warpstep::gdb
