// Runs a workload under many schedules at once, each in a fork of warpstep.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "cli/explore/shared_input.hpp"
#include "cli/session/run.hpp"

namespace warpstep::cli {

/// One run, with what it printed.
struct Trial {
  Outcome outcome;
  std::string out;
  std::string err;
  /// Another run of the program was under way at some time during this one.
  bool had_company = false;
  bool wrote_files = false;
};

/// A signal has asked warpstep to end. The runs are gone by the time that it is caught.
class Interrupted : public std::exception {
 public:
  explicit Interrupted(int number) : signal(number) {}
  int signal;
};

class TrialRunner {
 public:
  using OptionsOf = std::function<Options(std::uint64_t index)>;
  /// True ends the search.
  using Judge = std::function<bool(std::uint64_t index, Trial& trial)>;

  /// `launch` is null for a program.
  TrialRunner(Standalone* launch, Signals& signals, unsigned jobs);

  /// Hands the trials 0 to count-1 to `judge` in that order, however many run at once, and returns
  /// the index at which it said stop. A program runs one at a time until a run has written no file.
  std::optional<std::uint64_t> search(std::uint64_t count, const OptionsOf& options_of,
                                      const Judge& judge);
  [[nodiscard]] Trial run_alone(const Options& options);
  /// From now on, one run at a time.
  void keep_apart() { jobs_ = 1; }
  [[nodiscard]] bool has_seen_files_written() const { return has_seen_files_written_; }

 private:
  class Search;

  Standalone* launch_;
  Signals& signals_;
  unsigned jobs_;
  SharedInput input_;
  /// As far as is known, from the run that ended last.
  bool writes_files_;
  bool has_seen_files_written_ = false;
};

}  // namespace warpstep::cli
