// Finds races in tensor memory. Each use is compared, as it is issued, with those before it.
#pragma once

#include "interpreter/checks/ordering/thread_order.hpp"
#include "interpreter/checks/reporting/reporter.hpp"
#include "interpreter/checks/tensor/tensor_use.hpp"

namespace warpstep::tmem {
struct Area;
}

namespace warpstep::checks {

class TensorRaces {
 public:
  TensorRaces(ThreadOrder& threads, CodeSites& sites, Reporter& reporter)
      : threads_(threads), sites_(sites), reporter_(reporter) {}

  void begin_block(const Block& block) {
    if (block.slot < blocks_.size()) blocks_[block.slot].reset();
  }
  void on_tensor(const WarpContext& warp, const TensorEvent& event);

 private:
  using Use = std::shared_ptr<TensorUse>;
  struct Entry {
    Use use;
    LaneMask lanes = 0;
    bool writes = false;
  };
  struct WarpUses {
    /// Those that a later wait, commit or fence has yet to stamp.
    std::vector<Use> open;
    VectorClock fenced;
  };
  struct BlockUses {
    /// For each column of each quarter: its last writes, and each warp's last reads since.
    std::vector<std::vector<Entry>> cells;
    std::array<WarpUses, kWarpSize> warps;
  };
  class Comparison;

  BlockUses& uses_of(const Block& block);
  void add_use(const WarpContext& warp, const TensorEvent& event);
  void enter(const WarpContext& warp, const tmem::Area& area, Comparison& comparison);
  void stamp(const WarpContext& warp, const TensorEvent& event);

  ThreadOrder& threads_;
  CodeSites& sites_;
  Reporter& reporter_;
  /// By slot; null until the block uses tensor memory.
  std::vector<std::unique_ptr<BlockUses>> blocks_;
};

}  // namespace warpstep::checks
