// What observers hear of tensor memory.
#pragma once

#include "interpreter/instructions/tensor_memory/task.hpp"
#include "interpreter/instructions/tensor_memory/transfer.hpp"

namespace warpstep {

/// All but `land` are the running instruction's. A task's reads of shared memory, and a commit's
/// arrivals, come as AsyncEvents.
struct TensorEvent {
  enum class Kind : std::uint8_t {
    // By the whole warp.
    load,  // its registers have their values already
    store,
    wait_loads,
    wait_stores,
    free,

    // By the active lanes.
    use_loads,  // a value from one of `loads` is about to be stored, or to decide a branch
    fence_before,
    fence_after,

    // By `lane`. They follow their AsyncEvent::Kind::issue.
    issue,
    commit,

    /// The task is about to take effect, while any warp of the cluster runs.
    land,
  };

  Kind kind = Kind::load;
  unsigned lane = 0;
  /// For a load, a store, a free and an issue.
  std::span<const tmem::Area> areas;
  const tmem::Transfer* transfer = nullptr;
  /// For an issue and a landing.
  const tmem::Task* task = nullptr;
  /// Sorted.
  std::span<const ptx::Instruction* const> loads;
};

void notify(WarpContext& warp, const TensorEvent& event);

}  // namespace warpstep
