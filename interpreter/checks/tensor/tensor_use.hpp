// One instruction's use of tensor memory, and the rule that orders two of them.
#pragma once

#include <memory>

#include "interpreter/checks/ordering/vector_clock.hpp"
#include "interpreter/execution/party.hpp"

namespace warpstep::checks {

struct TensorUse {
  /// Those from `product` on are tasks: one thread issues them, and a commit tells of their end.
  enum class Kind : std::uint8_t { load, store, free, product, copy, row_copy, shift };

  Kind kind = Kind::load;
  Party party;
  TimelineId block = 0;
  /// For a product: where D lies, and its shape.
  std::uint64_t accumulator = 0;

  // Its block's times, which are 0 until then.
  Time issued = 0;
  /// At tcgen05.wait.
  Time awaited = 0;
  /// When a load's value was stored, or decided a branch.
  Time used = 0;
  /// At tcgen05.fence::before_thread_sync: after the wait or, for a task, after the issue.
  Time fenced = 0;
  /// The number of its thread's next commit, among the block's operations.
  Time commit = 0;
  /// Another thread's task, which the tensor core does after this one.
  std::shared_ptr<const TensorUse> successor;

  [[nodiscard]] bool is_task() const { return kind >= Kind::product; }
  [[nodiscard]] unsigned warp() const { return party.thread / kWarpSize; }
};

/// What a thread knows as it uses tensor memory.
struct TensorClocks {
  VectorClock now;
  /// At its warp's last tcgen05.fence::after_thread_sync.
  VectorClock fenced;
};

/// Why one use may overtake another.
enum class TensorHazard : std::uint8_t {
  none,
  uncommitted,     // no commit has followed the earlier task
  unawaited_task,  // nothing has waited for its commit
  unawaited_load,
  unawaited_store,
  unsynchronized,  // nothing orders the two threads

  // GPUs and libraries get away with these.
  unpipelined,  // the manual does not promise that two such tasks are done in order
  no_fence_before,
  no_fence_after,
};

/// For two uses of the same words, of which one writes.
[[nodiscard]] TensorHazard hazard_between(const TensorUse& earlier, const TensorUse& later,
                                          const TensorClocks& clocks, bool is_strict);

}  // namespace warpstep::checks
