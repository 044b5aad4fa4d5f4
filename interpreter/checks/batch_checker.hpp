// Checks a batch of blocks that runs ahead of its turn, on another thread.
//
// Whatever concerns one block alone is checked there and then, by checkers of the batch's own.
// Accesses to global memory are logged, and enter their regions in block order at the commit.
// Anything that could lead to a finding abandons the batch, which then runs again in its turn. So
// every finding comes from the serial schedule, whatever the number of threads.
#pragma once

#include "interpreter/checks/block_checkers.hpp"

namespace warpstep::checks {

/// It outlasts a grid, as what it has learnt of the code is dear.
class BatchChecker {
 public:
  BatchChecker(const Device& device, const Options& options, Allocations& allocations,
               BlockCheckers& serial);

  /// Whether the grid's blocks can be checked apart: they order nothing between each other.
  [[nodiscard]] static bool can_follow(const Grid& grid, BlockCheckers& serial);
  /// The checker serves one such observer at a time.
  [[nodiscard]] static std::unique_ptr<BatchObserver> follow(std::shared_ptr<BatchChecker> checker,
                                                             const Grid& grid);

 private:
  class Listener;

  [[nodiscard]] bool commit(const Grid& grid);
  [[nodiscard]] std::uint32_t serial_site(const Grid& grid, std::uint32_t site);

  Options options_;
  BlockCheckers own_;
  BlockCheckers& serial_;
  TouchLog log_;
  /// By the ids of `own_`; 0 until it is needed.
  ZeroedArray<std::uint32_t> serial_sites_;
};

}  // namespace warpstep::checks
