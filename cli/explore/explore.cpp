#include "cli/explore/explore.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <numeric>

#include "cli/explore/cut.hpp"
#include "cli/explore/trial_runner.hpp"
#include "cli/launch/standalone.hpp"
#include "cli/options/table.hpp"
#include "cli/report/text.hpp"
#include "cli/system/console.hpp"
#include "text/text.hpp"

namespace warpstep::cli {
namespace {

/// Why a run counts as failed; empty if it does not.
std::string failure_of(const Outcome& outcome) {
  const Verdict& verdict = outcome.verdict;
  const std::set<std::string>& causes = outcome.report.cut_short;
  if (causes.contains(cause::kUnsupported)) return "something that warpstep cannot run";
  if (causes.contains(cause::kTimeout)) return "a timeout";
  if (!outcome.report.findings.empty()) return counted(outcome.report.findings.size(), "finding");
  if (causes.contains(cause::kNoCuda)) return "no process that used CUDA";
  if (causes.contains(cause::kFault)) return "a fault";
  if (causes.contains(cause::kDeadlock)) return "a deadlock";
  if (causes.contains(cause::kUnfinished)) return "work left unfinished";
  if (verdict.exit.signal != 0)
    return fmt::format("signal {} ({})", verdict.exit.signal, strsignal(verdict.exit.signal));
  return verdict.exit.code == 0 ? "" : fmt::format("exit status {}", verdict.exit.code);
}

/// Whether another schedule's files, ports or load could explain a failure. Only files can lead
/// to a finding.
bool may_have_been_disturbed(const Trial& trial) {
  return trial.had_company && !failure_of(trial.outcome).empty() &&
         (trial.outcome.report.findings.empty() || trial.wrote_files);
}

bool fails_alike(const Outcome& original, const Outcome& other) {
  if (original.report.findings.empty()) return failure_of(other) == failure_of(original);
  const std::string lines = lines_of(original.report.findings.front());
  const Findings& found = other.report.findings;
  return std::any_of(found.begin(), found.end(),
                     [&](const auto& each) { return lines_of(each) == lines; });
}

/// Shards may run from different folders, so only the last part of each path counts.
std::string target_name(const Options& options) {
  std::vector<std::string> words = options.command.empty() ? options.files : options.command;
  if (options.command.empty() && !options.kernel.empty()) words.push_back(options.kernel);
  for (std::string& word : words) word = std::string(base_name(word));
  return shell_line(words);
}

void show_stream(std::uint64_t seed, const char* stream, std::string_view text) {
  constexpr std::size_t kMostBytes = 16'384;
  if (text.empty()) return;
  const bool is_long = text.size() > kMostBytes;
  if (is_long) text.remove_prefix(text.size() - kMostBytes);
  say(fmt::format("{}{} under seed {}:\n{}", is_long ? "the end of " : "", stream, seed, text));
}

class Explorer {
 public:
  Explorer(const Options& options, Standalone* launch, Signals& signals)
      : options_(options), launch_(launch), runner_(launch, signals, options.jobs) {
    const Shard shard = options.explore.shard;
    exploration_ = {target_name(options), options.explore.schedules, shard.count, {shard.index}};
  }

  Outcome run() && {
    try {
      if (const std::optional<std::uint64_t> seed = find_failure()) {
        if (fails_whatever_the_seed(*seed)) return blame_nothing();
        describe_failure(*seed);
        write_files(*seed);
      } else {
        write_files(options_.explore.shard.index);
      }
      outcome_.report.explorations.push_back(std::move(exploration_));
    } catch (const Interrupted& interrupted) {
      outcome_.verdict.exit = {.signal = interrupted.signal};
      outcome_.report.cut_short.insert(cause::kInterrupted);
    }
    clear_status();
    return std::move(outcome_);
  }

 private:
  [[nodiscard]] Options options_for(std::uint64_t seed,
                                    std::optional<Switches> switches = {}) const {
    Options options = options_;
    options.jobs = 1;
    options.schedule.seed = seed;
    options.schedule.switches = std::move(switches);
    options.trace = options.record = "";
    return options;
  }

  std::optional<std::uint64_t> find_failure() {
    const Shard shard = options_.explore.shard;
    const std::uint64_t count =
        (options_.explore.schedules + shard.count - 1 - shard.index) / shard.count;
    const auto seed_of = [&](std::uint64_t index) { return shard.index + index * shard.count; };
    const auto show_progress = [&](std::uint64_t done) {
      if (!has_terminal()) return;
      set_status(fmt::format("warpstep: {} {}/{} schedules",
                             progress_bar(static_cast<double>(done) / static_cast<double>(count)),
                             done, count));
    };
    if (count != 0) show_progress(0);
    for (std::uint64_t first = 0;;) {
      bool is_suspect = false;
      const auto index = runner_.search(
          count - first, [&](std::uint64_t i) { return options_for(seed_of(first + i)); },
          [&](std::uint64_t i, Trial& trial) {
            show_progress(first + i + 1);
            is_suspect = may_have_been_disturbed(trial);
            return is_suspect || judge(seed_of(first + i), trial);
          });
      if (!index) return std::nullopt;
      first += *index;
      if (!is_suspect) return seed_of(first);
      Trial alone = runner_.run_alone(options_for(seed_of(first)));
      if (judge(seed_of(first), alone)) return seed_of(first);
      say(fmt::format(
          "seed {} passes alone but not beside others, so schedules disturb each other; the rest "
          "run one at a time",
          seed_of(first)));
      runner_.keep_apart();
      ++first;
    }
  }

  /// A program that leaves files behind may stumble over them in every later run.
  bool fails_whatever_the_seed(std::uint64_t seed) {
    const std::uint64_t first = options_.explore.shard.index;
    if (seed == first || !runner_.has_seen_files_written()) return false;
    return fails_alike(outcome_, runner_.run_alone(options_for(first)).outcome);
  }

  Outcome blame_nothing() {
    say(fmt::format(
        "seed {} passed at first and now fails in the same way, so a run depends on what earlier "
        "ones left behind; have the command start from clean files",
        options_.explore.shard.index));
    outcome_.report.cut_short.insert(cause::kUnsupported);
    outcome_.verdict.exit = {kCannotStatus};
    return std::move(outcome_);
  }

  bool judge(std::uint64_t seed, Trial& trial) {
    exploration_.add_output({seed, digest_of(trial.out)});
    add_lines(trial.outcome.report, outcome_.report.lines);
    outcome_ = std::move(trial.outcome);
    if (failure_of(outcome_).empty()) return false;
    show_stream(seed, "stdout", trial.out);
    show_stream(seed, "stderr", trial.err);
    const SourceFiles sources = sources_of(launch_);
    for (const auto& finding : outcome_.report.findings)
      show(to_text(finding, {&sources, has_colour()}));
    return true;
  }

  void describe_failure(std::uint64_t seed) {
    const int status = outcome_.verdict.exit.status();
    const std::uint64_t count = outcome_.verdict.switch_count;
    std::vector<std::string> words{"--seed", std::to_string(seed)};
    Failure& failure =
        exploration_.failure.emplace(Failure{seed, status, failure_of(outcome_), count, count,
                                             repeating_command(options_, Verb::check, words)});
    if (const std::optional<Switches> left = fewer_switches(seed, count)) {
      failure.switches_left = left->size();
      words.insert(words.end(), {"--switches", format_ranges(*left)});
      failure.cut_command = repeating_command(options_, Verb::check, words);
    }
    words.emplace_back("--check");
    failure.gdb_command = repeating_command(options_, Verb::gdb, words);
    outcome_.verdict.exit = {failure.status};
  }

  std::optional<Switches> fewer_switches(std::uint64_t seed, std::uint64_t count) {
    for (const char* hopeless : {cause::kTimeout, cause::kUnsupported, cause::kNoCuda}) {
      if (outcome_.report.cut_short.contains(hopeless)) return std::nullopt;
    }
    const std::uint64_t first =
        launch_ != nullptr ? launch_->device_options().schedule.first_switch : 0;
    // Where there are too many to list, the bug may still need only early ones.
    Switches all(std::min<std::uint64_t>(count - std::min(first, count), kMaxSwitches));
    std::iota(all.begin(), all.end(), first);
    const std::size_t listed = all.size();
    const auto first_failing = [&](std::uint64_t candidates, const auto& candidate) {
      return runner_.search(
          candidates, [&](std::uint64_t i) { return options_for(seed, candidate(i)); },
          [&](std::uint64_t i, Trial& trial) {
            if (has_terminal()) {
              set_status(fmt::format("warpstep: cutting seed {} down: trying {} of {}", seed,
                                     candidate(i).size(), counted(count, "switch")));
            }
            return fails_alike(outcome_, trial.outcome);
          });
    };
    Switches left = cut_down(std::move(all), options_.explore.cut_runs, first_failing);
    return left.size() < listed ? std::optional(std::move(left)) : std::nullopt;
  }

  /// Recording and tracing are slow, so they get one more run of the seed that matters.
  void write_files(std::uint64_t seed) {
    if (options_.trace.empty() && options_.record.empty()) return;
    Options options = options_for(seed);
    options.trace = options_.trace;
    options.record = options_.record;
    const Trial trial = runner_.run_alone(options);
    for (const std::string_view line : split(trial.err, '\n')) {
      const auto names = [&](const std::string& file) {
        return !file.empty() && line.find(file) != std::string_view::npos;
      };
      if (names(options.trace) || names(options.record)) show(printable(line) + "\n");
    }
    if (outcome_.verdict.exit.code == 0) outcome_.verdict.exit = trial.outcome.verdict.exit;
  }

  const Options& options_;
  Standalone* launch_;
  TrialRunner runner_;
  Exploration exploration_;
  Outcome outcome_;
};

}  // namespace

Outcome explore(const Options& options, Standalone* launch, Signals& signals) {
  return Explorer(options, launch, signals).run();
}

}  // namespace warpstep::cli
