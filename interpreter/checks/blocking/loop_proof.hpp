// Proves, by watching them for a while, that no polling warp will ever leave its loop.
//
// A warp that comes back to the same instruction in the same state will do so for ever. Counters
// and clocks spoil that, so whatever differs between two turns is marked as varying, with all that
// is computed from it. The proof holds once the marks stop spreading and each branch that they
// reach only chooses conditional code, after which the loop goes on the same.
#pragma once

#include <map>
#include <set>

#include "interpreter/checks/blocking/conditional_code.hpp"

namespace warpstep {
class Device;
}

namespace warpstep::checks {

/// The read that a lane waits on.
struct Poll {
  std::uint32_t site = 0;
  AccessMode mode;
  Address address = 0;
  std::uint32_t word = 0;
};

class LoopProof {
 public:
  enum class Verdict : std::uint8_t { open, endless, failed };

  /// Traces every live warp for as long as it lives. It fails on a turn of more than
  /// `longest_turn` instructions.
  LoopProof(Device& device, CodeSites& sites, TraceBit trace_bit, std::uint64_t longest_turn);
  LoopProof(const LoopProof&) = delete;
  LoopProof& operator=(const LoopProof&) = delete;
  ~LoopProof();

  void before_instruction(const WarpContext& warp, const Instruction& in);
  void on_access(const WarpContext& warp, const MemoryAccess& access);
  [[nodiscard]] bool has_failed() const { return failed_; }
  /// When every warp has had another turn.
  [[nodiscard]] Verdict conclude();

  /// Null if the lane has read nothing but its own memory.
  [[nodiscard]] const Poll* poll_of(WarpRef warp, unsigned lane) const;

 private:
  struct Marks {
    std::map<Slot, LaneMask> registers;
    std::vector<LaneMask> local;

    [[nodiscard]] LaneMask of(Register reg) const;
    /// True if that adds any.
    bool include(const Marks& other);
  };
  /// The state at the start of a turn.
  struct Anchor {
    const Instruction* at = nullptr;
    std::vector<Path> paths;
    Warp values;
    Marks marks;
  };
  /// Lanes in conditional code: they have taken a branch on a varying value, and have not yet
  /// reconverged.
  struct Straying {
    LaneMask lanes = 0;
    const Instruction* meeting = nullptr;
    std::uint16_t depth = 0;
    const ConditionalCode* conditional = nullptr;
  };
  struct Loop {
    WorkId grid = 0;
    Dim3 block;
    Marks marks;
    Anchor anchor;
    std::map<Slot, Width> written;
    std::vector<Straying> straying;
    /// In this turn: the lanes that have run, and those that have run outside any conditional code.
    LaneMask ran = 0;
    LaneMask ran_freely = 0;
    /// The lanes for which the running instruction stores a varying value.
    LaneMask stores_varying = 0;
    std::uint64_t steps = 0;
    std::uint64_t patience = 256;
    /// The turns that changed nothing, since `version` was current.
    unsigned steady_turns = 0;
    std::uint64_t version = 0;
    Lanes<Poll> polls;
  };
  struct Word {
    std::uint32_t value = 0;
    bool varies = false;
  };
  using Key = std::pair<std::uint32_t, std::uint32_t>;

  Loop* loop_of(const WarpContext& warp);
  static LaneMask leave_conditionals(Loop& loop, const WarpContext& warp, const Instruction& in);
  void count_turn(Loop& loop, const WarpContext& warp, const Instruction& in);
  [[nodiscard]] bool completes_turn(const Loop& loop, const WarpContext& warp,
                                    const Instruction& in) const;
  static void mark_changes(Loop& loop, const Warp& warp);
  void enter_conditional(Loop& loop, const WarpContext& warp, const Instruction& in,
                         LaneMask lanes);
  bool varies(const MemoryAccess& access, Address address, bool becomes_varying, Poll& poll);

  Device& device_;
  CodeSites& sites_;
  TraceBit trace_bit_;
  std::uint64_t longest_turn_;
  std::map<Key, Loop> loops_;
  std::map<std::uint32_t, std::optional<ConditionalCode>> conditionals_;
  std::set<const Instruction*> seen_writers_;
  /// By the owning block's slot (for shared memory) and address.
  std::map<std::pair<std::uint32_t, Address>, Word> words_;
  /// Changes when anything new is marked, and once more to have every warp confirm the marks.
  std::uint64_t version_ = 1;
  std::uint64_t confirming_ = 0;
  bool failed_ = false;
};

}  // namespace warpstep::checks
