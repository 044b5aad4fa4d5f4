// Some consecutive blocks of a grid that run ahead of their turn, with a device of their own.
#pragma once

#include <functional>
#include <memory>

#include "interpreter/access/speculative_memory.hpp"
#include "interpreter/device/observer_list.hpp"

namespace warpstep {

class Batch {
 public:
  Batch(const Environment& device, AllocationUses& uses);

  void add_fork(std::unique_ptr<Observer> fork);
  void drop_forks();
  /// Call when allocations or their uses may have changed.
  void forget_memory();

  /// False unless each block ran to its end without waiting for another, a fault, or a call on the
  /// device. `must_stop` is asked now and then.
  [[nodiscard]] bool run(const Grid& grid, std::uint64_t first, std::uint64_t count,
                         const std::function<bool()>& must_stop);
  /// Once all earlier batches have been admitted, and have written what this one touches. False if
  /// its blocks must run again. Unless it `may_be_stale`, they had done so before it started.
  [[nodiscard]] bool admit(bool may_be_stale);
  /// Once it is admitted.
  void write() const { memory_.write_lines(); }
  /// Of the last run.
  [[nodiscard]] Footprint footprint() const { return memory_.footprint(); }
  [[nodiscard]] std::size_t speculative_steps() const { return memory_.steps(); }

 private:
  bool run_one(const Grid& grid, Dim3 index, const std::function<bool()>& must_stop);
  /// The block may have stopped at any point, so the next is set up afresh. Returns false.
  bool abandon();

  SpeculativeMemory memory_;
  BlockTable blocks_;
  Environment environment_;
  WarpContext context_{environment_};
  ObserverList observers_{context_};
  std::vector<std::unique_ptr<Observer>> forks_;
};

}  // namespace warpstep
