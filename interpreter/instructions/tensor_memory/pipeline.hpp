// The tasks and commits that a tensor core has been given. It does them in order, and under seed 0
// as late as it can: when a commit's mbarrier is waited for, or when a block ends.
#pragma once

#include "interpreter/instructions/async/barrier_object.hpp"
#include "interpreter/instructions/tensor_memory/task.hpp"

namespace warpstep::tmem {

/// Faults if the task would, so that the fault belongs to its instruction.
void issue(WarpContext& warp, const Instruction& in, unsigned lane, Task task);
/// Has each mbarrier get one arrival, once the lane's tasks so far are done.
void commit(WarpContext& warp, const Instruction& in, unsigned lane, unsigned members,
            std::vector<async::SharedPlace> barriers);
/// For the end of a block.
void finish_all_tasks(WarpContext& warp);

/// Adds the addresses of a matrix to a task. Faults if the descriptor does not suit it.
void locate_rows(const WarpContext& warp, unsigned lane, std::uint64_t descriptor, SharedRows& rows,
                 Task& task);

struct TaskUnderWay {
  Party issuer;
  /// Null for a commit.
  const Task* task = nullptr;
  /// Those of the issuer's next commit, or of the commit itself. Empty if there is none yet.
  std::span<const async::SharedPlace> barriers;
};

/// Oldest first. A pair's are in its even block.
[[nodiscard]] std::vector<TaskUnderWay> tasks_under_way(Block& block);

}  // namespace warpstep::tmem
