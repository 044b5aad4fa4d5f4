// How the switchboard's processes join, run together, and take turns to report a stop.
#include <fmt/core.h>

#include <algorithm>
#include <csignal>
#include <utility>

#include "gdbstub/host/forwarding.hpp"
#include "gdbstub/host/processes.hpp"
#include "gdbstub/session/switchboard.hpp"

namespace warpstep::gdb {
namespace {

/// A `continue`, or the part of a step that runs to a breakpoint.
bool lets_everyone_run(std::string_view packet) {
  Scanner scanner(packet);
  const auto actions = scanner.accept("vCont") ? parse_resume(scanner.take_rest()) : std::nullopt;
  if (!actions) return packet == "c";
  return actions->back().thread.thread == ThreadId::kAll &&
         std::none_of(actions->begin(), actions->end(),
                      [](const ResumeAction& action) { return action.step; });
}

}  // namespace

ProcessLine& Switchboard::connect(Debuggee& debuggee) {
  auto host = debuggee.process == 0
                  ? nullptr
                  : std::make_unique<Gdbserver>(surroundings_.transport, debuggee.process,
                                                surroundings_.options.has_checkers);
  debuggee.settings = settings_;
  return lines_.emplace_back(std::move(host), debuggee, surroundings_.options, exchange_);
}

void Switchboard::connect_newcomers() {
  if (!has_begun_) return;
  for (Debuggee* debuggee : std::exchange(newcomers_, {})) {
    try {
      if (!multiprocess_) throw HostLost("this gdb takes only one process");
      ProcessLine& line = connect(*debuggee);
      catch_up(line);
      // It stands still from here until gdb resumes it, by when gdb listens for its images.
      debuggee->open_gate(false);
      line.put("?");
    } catch (const HostLost& error) {
      surroundings_.warn(fmt::format("process {} runs on, and will stop at no breakpoint: {}",
                                     debuggee->process, error.what()));
      debuggee->open_gate(false);
    }
  }
}

// gdb follows the child, or has not detached from it. It will need a Session for its device.
void Switchboard::keep_forked_child() {
  const Fork fork = std::exchange(fork_, std::nullopt).value_or(Fork{});
  ProcessLine* parent = line_of(fork.parent);
  if (parent == nullptr) return;
  ::kill(fork.child, SIGSTOP);
  parent->ask(fmt::format("D;{:x}", fork.child));
  parent->ask(fmt::format("Hgp{0:x}.{0:x}", fork.parent));
  auto host = std::make_unique<Gdbserver>(surroundings_.transport, fork.child,
                                          surroundings_.options.has_checkers);
  host->undo_stop_signal();
  Debuggee& debuggee = surroundings_.adopt(fork.child);
  debuggee.settings = settings_;
  ProcessLine& line =
      lines_.emplace_back(std::move(host), debuggee, surroundings_.options, exchange_);
  line.is_known = true;
  catch_up(line);
  line.ask("?");
}

void Switchboard::catch_up(ProcessLine& line) {
  for (const auto& [name, packet] : setup_) {
    if (std::exchange(line.setup[name], packet) != packet) line.ask(packet);
  }
}

void Switchboard::resume(ProcessLine& line, const std::string& packet) {
  awaits_stop_ = true;
  everyone_runs_ = lets_everyone_run(packet);
  if (line.news) return;
  catch_up(line);
  line.put(packet);
}

void Switchboard::settle() {
  if (!awaits_stop_) return;
  for (ProcessLine& line : lines_) {
    const bool is_idle = line.is_known && line.is_open() && !line.is_running() && !line.news;
    if (!is_idle || !everyone_runs_ || next_to_report() != nullptr) continue;
    catch_up(line);
    line.put("vCont;c");
  }
  if (ProcessLine* line = next_to_report()) return report(*line);
  const ProcessLine* ended = line_of(addressed_);
  const bool is_alone = any_open_line() == nullptr && ended != nullptr && ended->news;
  if (is_alone && ended->process != surroundings_.root &&
      !std::exchange(has_explained_wait_, true)) {
    print(fmt::format(
        "[Process {} has ended. Waiting for the rest of the command; Ctrl-C stops waiting.]\n",
        ended->process));
  }
}

ProcessLine* Switchboard::next_to_report() {
  const auto is_due = [this](const ProcessLine& line) {
    return line.news && (line.is_known || line.is_open()) && !must_wait(line);
  };
  ProcessLine* addressed = line_of(addressed_);
  if (addressed != nullptr && is_due(*addressed)) return addressed;
  const auto found = std::find_if(lines_.begin(), lines_.end(), is_due);
  return everyone_runs_ && found != lines_.end() ? &*found : nullptr;
}

// With its last inferior gdb drops the connection, and the command may yet start another process.
bool Switchboard::must_wait(const ProcessLine& line) const {
  if (line.is_open() || line.process == 0 || !everyone_runs_ || !multiprocess_ || is_last_call_) {
    return false;
  }
  return std::none_of(lines_.begin(), lines_.end(), [&](const ProcessLine& other) {
    return &other != &line && other.is_known && (other.is_open() || other.news);
  });
}

void Switchboard::report(ProcessLine& line) {
  std::string stop = std::exchange(line.news, std::nullopt).value_or("");
  for (ProcessLine& other : lines_) {
    if (other.is_known) other.pause();
  }
  for (const std::string& packet : std::exchange(line.console, {})) link_.send(packet);
  if (!std::exchange(line.is_known, true)) {
    // At a stop from a process that it has not met, gdb adds an inferior. After an exec it reads
    // all about that afresh, sets its breakpoints there, and goes on.
    stop = fmt::format("T05exec:{0};thread:p{1:x}.{1:x};", to_hex(executable_of(line.process)),
                       line.process);
  }
  const std::string text = expand_runs(stop);
  // gdb takes the stop's thread for chosen, and may have chosen others since it happened.
  has_had_several_ |= lines_.size() > 1;
  if (has_had_several_ && stop.starts_with('T')) line.ask("Hg" + stop_field(text, "thread"));
  awaits_stop_ = false;
  link_.send(stop);
  if (stop.find_first_of("TWX") != 0) return;
  has_begun_ = true;
  general_ = selected_ = line.process;
  const std::string borrower = stop_field(text, "vfork");
  if (const std::string child = borrower + stop_field(text, "fork"); !child.empty()) {
    Scanner scanner(child);
    fork_ = {line.process, static_cast<pid_t>(read_thread_id(scanner).process), !borrower.empty()};
  }
}

void Switchboard::report_exit(int status) {
  is_last_call_ = true;
  for (ProcessLine& line : lines_) {
    if (Session* session = line.session()) session->report_exit(status);
  }
}

void Switchboard::print(const std::string& text) { link_.send("O" + to_hex(text)); }

}  // namespace warpstep::gdb
