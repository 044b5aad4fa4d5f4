// Puts probes into one kernel's code, and turns their counters into counts for each line.
//
// A *run* is a basic block, or its part up to or after a call. Each gets a probe before the
// optimiser sees it, and which lines it stands for is taken from the PTX's statements. So nothing
// that the optimiser moves, merges or drops changes a count.
#pragma once

#include <map>
#include <span>

#include "interpreter/instructions/draft.hpp"
#include "interpreter/profile/source_lines.hpp"

namespace warpstep::profile {

class KernelProbes {
 public:
  /// Counters are numbered from `first_counter` on. The program's module must outlive it.
  KernelProbes(const Program& program, std::uint32_t first_counter);

  void add_run_probes(Draft& draft);
  void add_cost_probes(Draft& draft);
  [[nodiscard]] std::uint32_t first_counter() const { return first_counter_; }
  [[nodiscard]] std::uint32_t end_counter() const { return next_counter_; }

  /// The lanes got as far as this statement, and will never run the rest of its run.
  void note_halt(const Origin& origin, LaneMask lanes);

  /// `counters` are the device's, from number 0.
  void add_lines(Profile& profile, std::span<const std::uint64_t> counters) const;

 private:
  struct Halt {
    std::uint32_t statement = 0;
    LaneMask lanes = 0;
  };
  struct Run {
    /// Its first statement.
    std::uint32_t begin = 0;
    bool begins_block = false;
    std::uint32_t counter = 0;
    std::vector<Halt> halts;
  };
  /// One statement of each run that has part of a line.
  using Turn = std::vector<std::pair<std::uint32_t, std::uint32_t>>;
  /// An unrolled loop has several turns of a line. Each has run as often as its most frequent part.
  struct Witnesses {
    std::vector<Turn> turns;
    /// How many anchored statements the function had after the last of these.
    std::uint32_t anchors = 0;
    /// They are of the kind that compilers leave in place.
    bool are_anchored = false;
  };
  struct Function {
    FunctionLines lines;
    std::vector<Run> runs;
    /// By FunctionLines::copies.
    std::vector<Witnesses> witnesses;
  };

  void find_runs(const FunctionInfo& info, Function& function);
  static void choose_witnesses(const FunctionInfo& info, Function& function);
  /// Of the innermost line of the statement and of the calls that were inlined at load.
  [[nodiscard]] std::optional<std::uint32_t> cost_counter(const Origin& origin);

  FunctionRef kernel_;
  std::uint32_t first_counter_;
  std::uint32_t next_counter_;
  std::map<const FunctionInfo*, Function> functions_;
  std::map<Line, std::uint32_t> cost_counters_;
};

}  // namespace warpstep::profile
