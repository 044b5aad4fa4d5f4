#include <fcntl.h>
#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>

#include "cli/debug/debugger.hpp"
#include "cli/explore/explore.hpp"
#include "cli/inspect/inspect.hpp"
#include "cli/launch/lone_launch.hpp"
#include "cli/report/json.hpp"
#include "cli/report/text.hpp"
#include "cli/report/verb.hpp"
#include "cli/system/console.hpp"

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

void require_outputs(const Options& options) {
  std::vector<std::string> taken = options.check.suppression_files;
  taken.push_back(options.command.empty() ? options.files.front() : options.command.front());
  for (const std::string& path : {options.report, options.trace, options.record}) {
    if (path.empty()) continue;
    require_writable(path, taken);
    taken.push_back(path);
  }
}

/// A target that cannot start still gets its report, so that an old one is not taken for new.
Outcome outcome_of(const Options& options) {
  Signals signals;
  try {
    const auto launch = options.command.empty() ? open_launch(options) : nullptr;
    Outcome outcome =
        (options.verb == Verb::explore ? explore : run_once)(options, launch.get(), signals);
    if (options.is_checked() && !outcome.verdict.used_cuda && outcome.report.saw_the_end()) {
      say("no process made a CUDA call, so nothing was checked");
    }
    if (options.is_checked() || !outcome.report.findings.empty()) show(summary_of(outcome.report));
    return outcome;
  } catch (const std::exception& error) {
    say(error);
    return {{{kCannotStatus}}, {.cut_short = {"unsupported"}}};
  }
}

Exit run_target(const Options& options) {
  start_log(options);
  require_outputs(options);
  const Outcome outcome = outcome_of(options);
  if (!options.report.empty()) write_file(options.report, to_json(outcome.report));
  return outcome.verdict.exit;
}

Exit run_verb(const Options& options) {
  if (options.debugger.print_script) {
    fmt::print("{}\n", gdb_script_path());
    return {};
  }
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
