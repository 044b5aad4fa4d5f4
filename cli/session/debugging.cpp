#include "cli/session/debugging.hpp"

#include <fmt/core.h>
#include <poll.h>

#include <array>
#include <csignal>

#include "cli/system/console.hpp"

namespace warpstep::cli {
namespace {

/// As in QEMU.
constexpr std::uint16_t kDefaultPort = 1234;

}  // namespace

Debugging::Debugging(Session& session, const Sources* carried)
    : session_(session), debugger_(server_options(carried)) {}

gdb::Options Debugging::server_options(const Sources* carried) {
  const Options& options = session_.options;
  const auto raise = [this](std::atomic<bool>& flag) {
    flag = true;
    session_.wake();
  };
  gdb::Options server;
  server.port = options.debugger.port.value_or(options.verb == Verb::gdb ? 0 : kDefaultPort);
  server.listen = options.debugger.listen;
  server.guests = options.debugger.guests;
  server.process = options.debugger.process;
  server.source.view = options.debugger.source == "ptx" ? gdb::Source::ptx : gdb::Source::cuda;
  if (carried != nullptr) server.source.carried_files = *carried;
  server.wait_for_gdb = options.waits_for_gdb();
  server.has_checkers = options.is_checked();
  server.shares_terminal = options.verb == Verb::gdb;
  server.on_ready = [this, raise](std::uint16_t port) {
    if (!is_ready_) announce(port);
    raise(is_ready_);
  };
  server.on_failure = [this, raise](const std::string& why) {
    say(why);
    raise(has_failed_);
  };
  server.kill = [this, raise] { raise(was_killed_); };
  return server;
}

void Debugging::announce(std::uint16_t port) {
  const Options& options = session_.options;
  if (options.verb == Verb::gdb) return;
  say(fmt::format("{} on {} port {}; in gdb, type `target remote :{}`",
                  options.waits_for_gdb() ? "waiting for gdb" : "gdb may attach",
                  options.debugger.listen, port, port));
}

std::optional<Exit> Debugging::poll() {
  const DebuggerOptions& options = session_.options.debugger;
  if (has_failed_) return Exit{kCannotStatus};
  if (was_killed_) return Exit{128 + SIGKILL};
  if (is_ready_ && !gdb_ && session_.options.verb == Verb::gdb) {
    try {
      gdb_.emplace(Command{gdb_command(options.gdb, options.listen, debugger_.server().port(),
                                       options.gdb_commands, options.batch)});
    } catch (const Refusal& refusal) {
      say(fmt::format("{}; install gdb, or name one with --gdb", refusal.what()));
      return Exit{kCannotStatus};
    }
  }
  return gdb_ ? gdb_->exit() : std::nullopt;
}

Exit Debugging::conclude(Exit exit, Signals& signals) {
  const std::string& process = session_.options.debugger.process;
  if (!is_ready_ && !has_failed_ && session_.options.waits_for_gdb()) {
    say(fmt::format("there was nothing to debug: no process{} loaded device code",
                    process.empty() ? "" : " named " + process));
    if (session_.options.verb == Verb::gdb) return {kCannotStatus};
  }
  if (!gdb_) return has_failed_ ? Exit{kCannotStatus} : exit;
  while (true) {
    if (const std::optional<Exit> gdb_exit = gdb_->exit()) {
      gdb_->release();
      return has_failed_ ? Exit{kCannotStatus} : *gdb_exit;
    }
    std::array<pollfd, 2> events{{{signals.descriptor(), POLLIN}, {descriptor(), POLLIN}}};
    ::poll(events.data(), events.size(), -1);
    const std::optional<Signal> signal = signals.take();
    if (!signal || signal->from_terminal) continue;
    if (signal->asks_to_end()) {
      dismiss_gdb();
      return {.signal = signal->number};
    }
    gdb_->signal(signal->number);
  }
}

void Debugging::dismiss_gdb() {
  constexpr int kPatienceInMilliseconds = 500;
  if (!gdb_) return;
  gdb_->signal(SIGTERM);
  pollfd end{descriptor(), POLLIN};
  if (!gdb_->exit()) ::poll(&end, 1, kPatienceInMilliseconds);
  gdb_->kill_all();
}

}  // namespace warpstep::cli
