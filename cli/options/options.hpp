// What the command line asks for.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "interpreter/base/dim3.hpp"
#include "interpreter/checks/finding.hpp"
#include "interpreter/device/options.hpp"

namespace warpstep::cli {

enum class Verb : std::uint8_t { run, check, explore, debug, gdb, inspect, report };

inline constexpr const char* kLoopback = "127.0.0.1";
inline constexpr std::size_t kMaxSwitches = std::size_t{1} << 22;
inline constexpr unsigned kMaxDevices = 16;

/// The launch of a kernel in a PTX file.
struct LaunchOptions {
  std::optional<Dim3> grid;
  std::optional<Dim3> block;
  std::optional<Dim3> cluster;
  std::uint32_t shared_bytes = 0;
  bool cooperative = false;
  std::vector<std::string> arguments;

  bool operator==(const LaunchOptions&) const = default;
};

/// A capture brings its own schedule, and these change only what they name.
struct ScheduleOptions {
  std::optional<std::uint64_t> seed;
  std::optional<Simt> simt;
  std::optional<std::vector<std::uint64_t>> switches;

  [[nodiscard]] Schedule applied_to(Schedule schedule) const {
    if (seed && *seed != schedule.seed) schedule.switches.reset();
    if (switches) schedule.switches = switches;
    schedule.seed = seed.value_or(schedule.seed);
    schedule.simt = simt.value_or(schedule.simt);
    return schedule;
  }
};

struct CheckOptions {
  checks::KindSet kinds = checks::KindSet::defaults();
  bool strict = false;
  bool same_value_races = true;
  /// --checks was given, so a capture's own choice does not count.
  bool are_chosen = false;
  bool allows_no_cuda = false;
  std::vector<std::string> suppression_files;
};

struct DebuggerOptions {
  std::optional<std::uint16_t> port;
  std::string listen = kLoopback;
  /// The other users who may connect.
  std::set<uid_t> guests;
  std::string process;
  /// "cuda", "ptx", or empty for the default.
  std::string source;
  bool stop_at_findings = false;

  std::string gdb = "gdb";
  std::vector<std::string> gdb_commands;
  bool batch = false;
  bool print_script = false;
  bool print_vsix = false;
};

/// The seeds whose remainder by `count` is `index`.
struct Shard {
  std::uint64_t index = 0;
  std::uint64_t count = 1;
};

struct ExploreOptions {
  std::uint64_t schedules = 100;
  Shard shard;
  /// The runs that may be spent on cutting a failing schedule down.
  std::uint64_t cut_runs = 100;
};

enum class ReportFormat : std::uint8_t { text, json, sarif, html, lcov };

struct Options {
  Verb verb = Verb::run;
  /// The name that warpstep was started by.
  std::string self;
  /// What came between the verb and `--`, as it was typed.
  std::vector<std::string> words;

  /// The target is a command, or else one file. `inspect` and `report` take several files.
  std::vector<std::string> command;
  std::vector<std::string> files;
  /// The kernel to launch from a PTX file, or to record.
  std::string kernel;
  LaunchOptions launch;

  ScheduleOptions schedule;
  unsigned jobs = 1;
  /// 90 for sm_90.
  std::optional<unsigned> architecture;
  unsigned devices = 1;
  std::optional<double> timeout;
  bool log = false;

  CheckOptions check;
  DebuggerOptions debugger;
  ExploreOptions explore;

  std::string report;
  bool profile = false;
  std::string trace;
  std::string record;
  /// Which launch to record, counted from 1: of `kernel` if that is given, else of all.
  std::optional<std::uint64_t> recorded_launch;
  bool records_whole_run = false;
  /// In bytes.
  std::optional<std::uint64_t> history_memory;
  std::optional<std::uint64_t> history_disk;

  std::optional<ReportFormat> format;
  std::string output;

  [[nodiscard]] bool waits_for_gdb() const { return verb == Verb::debug || verb == Verb::gdb; }
  [[nodiscard]] bool is_debuggable() const { return waits_for_gdb() || debugger.port; }
  [[nodiscard]] bool is_checked() const {
    return verb == Verb::check || verb == Verb::explore || debugger.stop_at_findings;
  }
};

/// Nothing once --help or --version has been answered. Throws Refusal.
[[nodiscard]] std::optional<Options> parse_command_line(std::vector<std::string> words);

}  // namespace warpstep::cli
