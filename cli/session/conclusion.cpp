#include "cli/session/conclusion.hpp"

#include <fmt/core.h>

#include <csignal>

#include "cli/system/console.hpp"

namespace warpstep::cli {
namespace {

/// A file that cannot be written must not cost the others, or the findings.
bool save_files(const Session& session) {
  bool are_saved = true;
  const auto save = [&](const auto& content, const std::optional<OutputFile>& file) {
    try {
      if (content && file) content->save(*file);
    } catch (const Refusal& refusal) {
      say(refusal.what());
      are_saved = false;
    }
  };
  save(session.trace, session.trace_file);
  save(session.recording, session.capture_file);
  return are_saved;
}

/// For a check whose workload has come to its own end.
void add_unchecked(const Tally& tally, const Options& options, Exit exit, Report& report) {
  for (const std::string& what : tally.unfinished) {
    say(what);
    report.cut_short.insert(cause::kUnfinished);
  }
  // Where there are findings, the same accesses mostly are among them.
  for (const auto& [doubt, why] : tally.doubts) {
    if (!report.findings.empty()) break;
    say(doubt);
    report.cut_short.insert(why);
  }
  if (tally.processes != 0 || options.check.allows_no_cuda || !report.cut_short.empty()) return;
  say(fmt::format(
      "no process used CUDA, so nothing was checked{}. A launcher must pass LD_AUDIT and the "
      "WARPSTEP_ variables on; --allow-no-cuda accepts such a run",
      exit.status() == 0 ? "" : fmt::format(" (the command's status was {})", exit.status())));
  report.cut_short.insert(cause::kNoCuda);
}

Exit exit_of(const Tally& tally, const Options& options, const Report& report, Exit own) {
  if (tally.unsupported) return {kCannotStatus};
  if (tally.deadlocked) return {kFindingsStatus};
  if (options.waits_for_gdb()) return own;
  if (!report.findings.empty()) return {kFindingsStatus};
  return options.is_checked() && !report.is_complete() ? Exit{kCannotStatus} : own;
}

}  // namespace

Outcome conclude(const Session& session, Ending ending) {
  const Options& options = session.options;
  Tally tally = session.tally();
  Outcome outcome{
      {ending.exit, tally.switch_count, {tally.processes, tally.launches, tally.kernels.size()}},
      {merge(std::move(tally.findings))}};
  Report& report = outcome.report;
  if (session.survey) {
    report.lines = session.survey->lines();
    profile::add(*report.lines, tally.lines);
  }
  const bool are_saved = save_files(session);
  if (tally.unsupported || tally.faulted) {
    report.cut_short.insert(tally.unsupported ? cause::kUnsupported : cause::kFault);
  }
  if (ending.cause != nullptr) {
    report.cut_short.insert(ending.cause);
    return outcome;
  }
  if (options.is_checked() && !options.waits_for_gdb()) {
    add_unchecked(tally, options, ending.exit, report);
  }
  // warpstep itself kills a process that has deadlocked.
  if (ending.exit.signal != 0 && !(tally.deadlocked && ending.exit.signal == SIGKILL)) {
    report.cut_short.insert(cause::kSignal);
  }
  if (tally.deadlocked && report.findings.empty()) report.cut_short.insert(cause::kDeadlock);
  outcome.verdict.exit = exit_of(tally, options, report, ending.exit);
  if (!are_saved && report.findings.empty()) outcome.verdict.exit = {kCannotStatus};
  return outcome;
}

}  // namespace warpstep::cli
