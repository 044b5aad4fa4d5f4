// Without machine code, a kernel's registers and stack frames are known only by a bound. This notes
// where a GPU might fail with that many, though the run here goes on.
#pragma once

#include <map>
#include <set>
#include <string>

#include "interpreter/execution/warp_context.hpp"

namespace warpstep::checks {

class ResourceDoubts {
 public:
  /// The program has asked for the kernel's occupancy, and so would fit its launches to any GPU.
  void excuse(const Kernel& kernel) { excused_.insert(kernel.entry.address()); }

  void on_grid_begin(const Grid& grid);
  void on_block_begin(const Grid& grid, const Block& block, const BlockTable& blocks) {
    if (grid.resident_blocks > grid.program->gpu.multiprocessors) check_room(grid, block, blocks);
  }
  /// For Misuse::Kind::stack_may_overflow.
  void on_deep_stack(const Grid& grid);

  [[nodiscard]] std::vector<std::string> sentences() const;

 private:
  enum class Question : std::uint8_t { registers, residency, stack };

  /// With as many registers as it may take. Nothing if those are known, or do not matter.
  [[nodiscard]] std::optional<model::KernelLimits> worst_limits(const Grid& grid);
  void check_room(const Grid& grid, const Block& block, const BlockTable& blocks);
  void doubt(const Grid& grid, Question question, const std::string& what);

  // All by the kernel's address.
  std::set<Address> excused_;
  std::map<Address, unsigned> register_bounds_;
  std::map<std::pair<Address, Question>, std::string> doubts_;
};

}  // namespace warpstep::checks
