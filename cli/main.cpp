#include <fcntl.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>

#include "cli/debug/debugger.hpp"
#include "cli/explore/explore.hpp"
#include "cli/inspect/inspect.hpp"
#include "cli/launch/standalone.hpp"
#include "cli/options/named_files.hpp"
#include "cli/report/excerpts.hpp"
#include "cli/report/json.hpp"
#include "cli/report/profile_text.hpp"
#include "cli/report/text.hpp"
#include "cli/report/verb.hpp"
#include "cli/system/console.hpp"
#include "cli/system/output_file.hpp"
#include "text/text.hpp"

namespace warpstep::cli {
namespace {

/// With a standard stream closed, the next file that warpstep opened would take its place. The
/// program still finds it closed.
void reserve_standard_streams() {
  for (int stream = 0; stream <= STDERR_FILENO; ++stream) {
    if (fcntl(stream, F_GETFD) < 0) open("/dev/null", O_RDWR | O_CLOEXEC);
  }
}

void start_log(const Options& options) {
  spdlog::set_default_logger(spdlog::stderr_logger_mt("warpstep"));
  spdlog::set_pattern("warpstep: %v");
  spdlog::set_level(options.log ? spdlog::level::debug : spdlog::level::warn);
}

std::string checked_line(const Coverage& checked, const Options& options) {
  return fmt::format("checked {}, {} and {}{}", counted(checked.processes, "process"),
                     counted(checked.launches, "launch"),
                     counted(checked.kernels, "distinct kernel"),
                     options.verb == Verb::explore ? " in the last schedule" : "");
}

/// A target that cannot start still gets its report, so that an old one is not taken for new.
Outcome outcome_of(const Options& options) {
  Signals signals;
  try {
    const auto launch = options.command.empty() ? open_launch(options) : nullptr;
    Outcome outcome =
        (options.verb == Verb::explore ? explore : run_once)(options, launch.get(), signals);
    if (!options.report.empty()) add_sources(sources_of(launch.get()), outcome.report);
    if (outcome.report.lines) show(table_of(*outcome.report.lines));
    if (options.is_checked() || !outcome.report.findings.empty()) show(summary_of(outcome.report));
    return outcome;
  } catch (const std::exception& error) {
    say(error);
    return {{{kCannotStatus}}, {.cut_short = {cause::kUnsupported}}};
  }
}

Exit run_target(const Options& options) {
  start_log(options);
  const OutputFile report(options.report);
  Outcome outcome = outcome_of(options);
  try {
    if (!options.report.empty()) report.write(to_json(outcome.report));
  } catch (const Refusal& refusal) {
    say(refusal);
    outcome.verdict.exit = {kCannotStatus};
  }
  if (options.is_checked()) say(checked_line(outcome.verdict.checked, options));
  return outcome.verdict.exit;
}

Exit run_verb(const Options& options) {
  if (options.debugger.print_script || options.debugger.print_vsix) {
    fmt::print("{}\n", options.debugger.print_vsix ? vsix_path() : gdb_script_path());
    return {};
  }
  require_outputs(options);
  if (options.verb == Verb::report) return {merge_reports(options)};
  if (options.verb != Verb::inspect) return run_target(options);
  int status = 0;
  for (const std::string& file : options.files) status |= inspect(file, options.architecture);
  return {status};
}

}  // namespace
}  // namespace warpstep::cli

int main(int argc, char** argv) {
  using namespace warpstep::cli;
  reserve_standard_streams();
  try {
    const std::optional<Options> options = parse_command_line({argv, argv + argc});
    if (!options) return 0;
    const Exit exit = run_verb(*options);
    if (exit.signal != 0) exit_as(exit);
    return exit.code;
  } catch (const std::exception& error) {
    say(error);
  }
  return kCannotStatus;
}
