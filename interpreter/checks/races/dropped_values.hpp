// The lanes that do nothing with what they read, because their index in the block keeps them from
// every use. Triton's spare warps load a tile and compute with it, and only the first warp stores.
#pragma once

#include <deque>
#include <map>
#include <memory>

#include "interpreter/checks/races/thread_guards.hpp"

namespace warpstep::checks {

class DroppedValues {
 public:
  /// For the running load or atomic.
  [[nodiscard, gnu::always_inline]] LaneMask at(const WarpContext& warp) {
    if (warp.grid->id != grid_) [[unlikely]]
      select(*warp.grid);
    const LaneMask*& lanes = current_->by_warp[warp.warp->index];
    if (lanes == nullptr) [[unlikely]]
      lanes = analyse(warp);
    return lanes[warp.current - code_];
  }

 private:
  /// By instruction. Warps that the same guards let through share one.
  struct Table {
    std::vector<Participants> participants;
    std::vector<LaneMask> dropped;
  };
  struct Kernel {
    explicit Kernel(std::shared_ptr<const Program> of) : program(std::move(of)), guards(*program) {}

    std::shared_ptr<const Program> program;
    ThreadGuards guards;
    std::deque<Table> tables;
  };
  /// A kernel with one shape of block.
  struct Shape {
    Lanes<const LaneMask*> by_warp{};
  };

  void select(const Grid& grid);
  [[nodiscard]] const LaneMask* analyse(const WarpContext& warp);

  WorkId grid_ = 0;
  Shape* current_ = nullptr;
  const Instruction* code_ = nullptr;
  std::map<const Program*, Kernel> kernels_;
  std::map<std::tuple<const Program*, std::uint32_t, std::uint32_t>, Shape> shapes_;
};

}  // namespace warpstep::checks
