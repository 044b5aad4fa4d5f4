// What --report writes and `warpstep report` merges.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "interpreter/checks/finding.hpp"
#include "interpreter/profile/profile.hpp"

namespace warpstep::cli {

using Findings = std::vector<checks::Finding>;

/// The lowest seed that failed.
struct Failure {
  std::uint64_t seed = 0;
  /// What `explore` ends with.
  int status = 0;
  /// "1 finding", "exit status 3".
  std::string reason;
  /// The forced switches that the seed makes, and those that are left after cutting it down.
  std::uint64_t switch_count = 0;
  std::uint64_t switches_left = 0;
  std::string check_command;
  /// Empty if no switch could be left out.
  std::string cut_command;
  std::string gdb_command;
};

/// One of the different things that a target printed, with the lowest seed that printed it.
struct Output {
  std::uint64_t seed = 0;
  std::string digest;
};

struct Exploration {
  /// Tells the shards of one exploration from those of another.
  std::string target;
  std::uint64_t schedules = 0;
  std::uint64_t shard_count = 1;
  std::set<std::uint64_t> shards_done{0};
  /// By seed.
  std::vector<Output> outputs;
  std::optional<Failure> failure;

  void add_output(const Output& output);
  [[nodiscard]] bool is_whole() const { return shards_done.size() == shard_count; }
};

/// Why bugs may have gone unseen.
namespace cause {
inline constexpr const char* kTimeout = "timeout";
inline constexpr const char* kInterrupted = "interrupted";
inline constexpr const char* kUnsupported = "unsupported";
inline constexpr const char* kNoCuda = "no-cuda";
inline constexpr const char* kUnfinished = "unfinished";
/// The race checker had to forget what a later access may have raced with.
inline constexpr const char* kHistory = "history";
/// A deadlock that is not among the findings.
inline constexpr const char* kDeadlock = "deadlock";
inline constexpr const char* kFault = "fault";
inline constexpr const char* kSignal = "signal";
}  // namespace cause

/// For each path, some of its lines by number.
using Excerpts = std::map<std::string, std::map<std::uint32_t, std::string>>;

struct Report {
  Findings findings;
  /// Each is a `cause`.
  std::set<std::string> cut_short;
  std::vector<Exploration> explorations;
  /// With --profile.
  std::optional<profile::Profile> lines;
  /// The source around the lines that the rest names.
  Excerpts sources;

  /// Whether the target came to its own end, which a fault or a crash is too.
  [[nodiscard]] bool saw_the_end() const {
    return cut_short.size() == cut_short.count(cause::kFault) + cut_short.count(cause::kSignal) +
                                   cut_short.count(cause::kHistory);
  }
  /// Whether every launch was checked to its end, as it may be in a program that then crashes.
  [[nodiscard]] bool is_complete() const {
    return cut_short.size() == cut_short.count(cause::kSignal);
  }
};

/// The frame of a site that its user wrote; null if it has no frames.
[[nodiscard]] const SourcePlace* user_place(const checks::Site& site);

/// Equal for findings of one kind at the same lines.
[[nodiscard]] std::string lines_of(const checks::Finding& finding);

/// Adds the part's counts, if it has any.
void add_lines(Report& report, const std::optional<profile::Profile>& part);

/// Joins the findings of several processes or runs, and folds those at the same lines into one.
/// The order of the lists makes no difference.
[[nodiscard]] Findings merge(std::vector<Findings> lists);
/// The shards of an exploration become what it would have given in one run.
[[nodiscard]] Report merge(std::vector<Report> reports);

/// 66 for findings, else the status of a failed exploration, else 125 if something was not checked.
[[nodiscard]] int status_of(const Report& report);

}  // namespace warpstep::cli
