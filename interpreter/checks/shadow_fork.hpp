// Checks a batch of blocks that runs ahead of its turn, on another thread.
//
// Whatever concerns one block alone is checked there and then, by checkers of the batch's own.
// Accesses to global memory are logged, and enter their regions in block order at the merge.
// Anything that could lead to a finding abandons the batch, which then runs again in its turn. So
// every finding comes from the serial schedule, whatever the number of threads.
#pragma once

#include "interpreter/checks/block_checkers.hpp"

namespace warpstep::checks {

/// It outlasts a grid, so that it need not analyse the code again.
class ShadowFork {
 public:
  ShadowFork(const Device& device, const Options& options, Allocations& allocations,
             BlockCheckers& serial);

  /// Whether the grid's blocks can be checked apart: they order nothing between each other.
  [[nodiscard]] static bool can_follow(const Grid& grid, BlockCheckers& serial);
  /// The checker serves one such observer at a time.
  [[nodiscard]] static std::unique_ptr<Observer> follow(std::shared_ptr<ShadowFork> checker,
                                                        const Grid& grid);

 private:
  class Listener;

  /// False at the first touch that might be a finding. What has entered by then stays, and is
  /// skipped when the batch runs again.
  [[nodiscard]] bool enter_log(const Grid& grid);
  void expect_again(const Grid& grid, std::uint64_t count);
  /// After enter_log(), once the batch is sure to count.
  void merge_logs(const Grid& grid);
  void number_sites(const Grid& grid);

  Options options_;
  BlockCheckers own_;
  BlockCheckers& serial_;
  TouchLog log_;
  /// By the ids of `own_`; 0 until it is needed.
  std::shared_ptr<AccessLog::Sites> serial_sites_ = std::make_shared<AccessLog::Sites>();
  /// The program whose sites were last numbered.
  const Program* numbered_ = nullptr;
};

}  // namespace warpstep::checks
