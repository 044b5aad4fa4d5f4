#include "cli/session/debugging.hpp"

#include <fmt/core.h>
#include <poll.h>

#include <array>
#include <csignal>
#include <utility>

#include "cli/system/console.hpp"

namespace warpstep::cli {
namespace {

/// As in QEMU.
constexpr std::uint16_t kDefaultPort = 1234;

}  // namespace

Debugging::Debugging(Session& session, GdbProcess& gdb, const Sources* carried)
    : session_(session), gdb_(gdb), debugger_(server_options(carried)) {}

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
  server.restart = [this](std::string request) {
    const std::lock_guard lock(restart_mutex_);
    restart_ = std::move(request);
  };
  return server;
}

void Debugging::announce(std::uint16_t port) {
  const Options& options = session_.options;
  if (options.verb == Verb::gdb) return;
  say(fmt::format("{} on {} port {}; in gdb, type `target remote :{}`",
                  options.waits_for_gdb() ? "waiting for gdb" : "gdb may attach",
                  options.debugger.listen, port, port));
}

std::optional<std::string> Debugging::restart() {
  const std::lock_guard lock(restart_mutex_);
  if (!restart_) restart_ = gdb_.take_request();
  return restart_;
}

std::optional<Exit> Debugging::poll() {
  if (has_failed_) return Exit{kCannotStatus};
  if (was_killed_ || (restart() && !debugger_.server().has_gdb())) return Exit{128 + SIGKILL};
  if (is_ready_ && session_.options.verb == Verb::gdb && !std::exchange(has_connected_gdb_, true)) {
    try {
      gdb_.connect_to(debugger_.server().port());
    } catch (const Refusal& refusal) {
      say(fmt::format("{}; install gdb, or name one with --gdb", refusal.what()));
      return Exit{kCannotStatus};
    }
  }
  return has_gdb() ? gdb_.tree()->exit() : std::nullopt;
}

Exit Debugging::conclude(Exit exit, Signals& signals) {
  const std::string& process = session_.options.debugger.process;
  if (!is_ready_ && !has_failed_ && session_.options.waits_for_gdb()) {
    say(fmt::format("there was nothing to debug: no process{} loaded device code",
                    process.empty() ? "" : " named " + process));
    if (session_.options.verb == Verb::gdb && !has_gdb()) return {kCannotStatus};
  }
  if (!has_gdb()) return has_failed_ ? Exit{kCannotStatus} : exit;
  if (!has_connected_gdb_) gdb_.disappoint();
  while (!restart()) {
    if (const std::optional<Exit> gdb_exit = gdb_.tree()->exit()) {
      gdb_.tree()->release();
      return has_failed_ ? Exit{kCannotStatus} : *gdb_exit;
    }
    std::array<pollfd, 3> events{{{signals.descriptor(), POLLIN},
                                  {descriptor(), POLLIN},
                                  {gdb_.request_descriptor(), POLLIN}}};
    ::poll(events.data(), events.size(), -1);
    const std::optional<Signal> signal = signals.take();
    if (!signal || signal->from_terminal) continue;
    if (signal->asks_to_end()) {
      dismiss_gdb();
      return {.signal = signal->number};
    }
    gdb_.tree()->signal(signal->number);
  }
  return exit;
}

void Debugging::dismiss_gdb() {
  constexpr int kPatienceInMilliseconds = 500;
  if (!has_gdb()) return;
  gdb_.tree()->signal(SIGTERM);
  pollfd end{descriptor(), POLLIN};
  if (!gdb_.tree()->exit()) ::poll(&end, 1, kPatienceInMilliseconds);
  gdb_.tree()->kill_all();
}

}  // namespace warpstep::cli
