#include "cli/session/run.hpp"

#include <fmt/core.h>
#include <poll.h>

#include <array>
#include <chrono>
#include <utility>

#include "cli/launch/standalone.hpp"
#include "cli/options/values.hpp"
#include "cli/session/conclusion.hpp"
#include "cli/session/debugging.hpp"
#include "cli/session/monitor.hpp"
#include "cli/session/workload.hpp"
#include "cli/system/console.hpp"

namespace warpstep::cli {
namespace {

using Clock = std::chrono::steady_clock;
constexpr auto kTick = std::chrono::milliseconds(250);

/// The main thread's loop, which waits for whatever ends the run.
class Supervisor {
 public:
  Supervisor(Session& session, Workload& workload, Debugging* debugging, Signals& signals)
      : session_(session),
        options_(session.options),
        workload_(workload),
        debugging_(debugging),
        signals_(signals) {}

  Ending wait_for_end() {
    while (true) {
      if (const auto ending = take_signals()) return *ending;
      if (const auto exit = workload_.exit()) {
        return {*exit, was_interrupted_ && exit->signal != 0 ? cause::kInterrupted : nullptr};
      }
      if (const auto exit = debugging_ != nullptr ? debugging_->poll() : std::nullopt)
        return {*exit};
      if (seconds_left() <= 0) return time_out();
      show_progress();
      sleep();
    }
  }

 private:
  [[nodiscard]] double seconds_left() const {
    const std::chrono::duration<double> elapsed = Clock::now() - start_;
    return options_.timeout ? *options_.timeout - elapsed.count() : 1;
  }

  void sleep() {
    std::array<pollfd, 4> events{{{signals_.descriptor(), POLLIN},
                                  {session_.descriptor(), POLLIN},
                                  {workload_.descriptor(), POLLIN},
                                  {debugging_ != nullptr ? debugging_->descriptor() : -1, POLLIN}}};
    const double milliseconds = std::min<double>(kTick.count(), seconds_left() * 1000 + 1);
    poll(events.data(), events.size(), static_cast<int>(std::max(milliseconds, 0.0)));
    session_.note_awake();
  }

  std::optional<Ending> take_signals() {
    while (const std::optional<Signal> signal = signals_.take()) {
      if (signal->from_terminal && debugging_ != nullptr && debugging_->has_gdb()) continue;
      if (signal->asks_to_end()) {
        was_interrupted_ = true;
        // A launch that its user gave up on is the one to keep.
        if (session_.recording && debugging_ == nullptr) cut_short();
      }
      // A program that gdb holds would not take the signal.
      const bool is_held = debugging_ != nullptr && !signal->from_terminal &&
                           debugging_->debugger().server().has_gdb();
      const bool ends_now = signal->asks_to_end() &&
                            (options_.verb == Verb::explore || options_.waits_for_gdb() || is_held);
      if (ends_now || (!workload_.pass_on(*signal) && signal->asks_to_end())) {
        return Ending{{.signal = signal->number}, cause::kInterrupted};
      }
    }
    return std::nullopt;
  }

  std::string cut_short() {
    std::string text;
    session_.for_each_monitor([&](Monitor& monitor) { text += monitor.cut_short(); });
    return text;
  }

  Ending time_out() {
    if (debugging_ != nullptr) debugging_->debugger().server().finish(kTimeoutStatus);
    const std::string standing = cut_short();
    say(fmt::format("timed out after {} s{}{}", *options_.timeout,
                    standing.empty() ? ", with no device in use" : "; in ", standing));
    return {{kTimeoutStatus}, cause::kTimeout};
  }

  void show_progress() {
    if (options_.is_debuggable() || Clock::now() < next_progress_) return;
    next_progress_ = Clock::now() + kTick;
    session_.for_each_monitor([](Monitor& monitor) { monitor.show_overdue_findings(); });
    if (!has_terminal()) return;
    bool is_shown = false;
    session_.for_each_monitor(
        [&](Monitor& monitor) { is_shown = is_shown || monitor.show_progress(); });
    if (!is_shown) clear_status();
  }

  Session& session_;
  const Options& options_;
  Workload& workload_;
  Debugging* debugging_;
  Signals& signals_;
  Clock::time_point start_ = Clock::now();
  Clock::time_point next_progress_ = start_ + kTick;
  bool was_interrupted_ = false;
};

/// What gdb asks for with `run`.
struct Restart {
  std::string request;
  std::uint16_t port = 0;
};

Outcome run(Options options, Standalone* launch, GdbProcess& gdb, Signals& signals,
            std::optional<Restart>& restart) {
  if (launch != nullptr && !options.check.are_chosen) {
    add_checks(launch->added_checks(), options.check);
  }
  Session session(options, launch != nullptr ? launch->device_options() : DeviceOptions{},
                  sources_of(launch));
  const auto debugging =
      options.is_debuggable()
          ? std::make_unique<Debugging>(session, gdb,
                                        launch != nullptr ? launch->carried_sources() : nullptr)
          : nullptr;
  Debugger* debugger = debugging ? &debugging->debugger() : nullptr;
  const std::unique_ptr<Workload> workload = launch != nullptr
                                                 ? start_launch(session, debugger, *launch)
                                                 : start_program(session, debugger);
  const Ending ending = Supervisor(session, *workload, debugging.get(), signals).wait_for_end();
  if (debugging && ending.is_interrupted()) {
    // Taking a debugging session down may itself get stuck.
    insist_on(ending.exit.signal);
    workload->kill();
    debugging->dismiss_gdb();
  }
  if (debugger != nullptr) debugger->server().finish(ending.exit.status());
  workload->stop();
  clear_status();
  Outcome outcome = conclude(session, ending);
  if (!debugging || ending.cause != nullptr) return outcome;
  outcome.verdict.exit = debugging->conclude(outcome.verdict.exit, signals);
  if (const auto request = debugging->restart()) restart = {*request, debugger->server().port()};
  return outcome;
}

}  // namespace

Outcome run_once(const Options& given, Standalone* launch, Signals& signals) {
  GdbProcess gdb(given.debugger);
  std::optional<Restart> restart;
  Outcome outcome = run(given, launch, gdb, signals, restart);
  while (const std::optional<Restart> wanted = std::exchange(restart, std::nullopt)) {
    Options options = given;
    options.command = command_for(given.command, wanted->request);
    // A gdb that was started by hand comes back to the same port.
    if (given.verb != Verb::gdb) options.debugger.port = wanted->port;
    const auto reopened = launch != nullptr ? open_launch(given) : nullptr;
    outcome = run(options, reopened.get(), gdb, signals, restart);
  }
  return outcome;
}

}  // namespace warpstep::cli
