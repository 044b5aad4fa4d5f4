// Finds the accesses to another block's shared memory that nothing puts before that block's end.
//
// The end needs less than a write would: not that the access's effect is visible, only that it has
// been made. So a relaxed cluster barrier will do, and so will reading the flag that it has set.
#pragma once

#include <map>

#include "interpreter/checks/ordering/thread_order.hpp"
#include "interpreter/checks/reporting/memory_place.hpp"

namespace warpstep::checks {

class BlockEnds {
 public:
  BlockEnds(Reporter& reporter, const WorkOrder& works, ThreadOrder& threads)
      : reporter_(reporter), works_(works), threads_(threads) {}

  void on_remote_access(const WarpContext& warp, const MemoryAccess& access, const Access& made,
                        const Object& object);
  void on_sync(const WarpContext& warp, const SyncEvent& event);
  /// A thread has waited at an mbarrier of its block's, or made a strong read there.
  void on_flag_read(std::uint32_t slot, Address address);
  void on_strong_access(const WarpContext& warp, const MemoryAccess& access);
  /// Before ThreadOrder hears of it.
  void end_block(const Block& block);
  /// A fault has dropped all blocks.
  void clear() { visits_.clear(); }
  [[nodiscard]] bool is_idle() const { return visits_.empty(); }

 private:
  struct Visit {
    Access access;
    AccessMode mode;
    LaneMask lanes = 0;
    const Object* object = nullptr;
    Address address = 0;
    Dim3 block;
    Dim3 thread;
    /// How often the cluster's barrier must open before it covers the access.
    unsigned openings = 1;
  };
  /// A strong access's address, else 0; the visitor's slot and warp; the site; the lanes.
  using Key = std::tuple<Address, std::uint32_t, std::uint32_t, std::uint32_t, LaneMask>;

  void report(const Visit& visit, const Block& owner, const Occasion& occasion);

  Reporter& reporter_;
  const WorkOrder& works_;
  ThreadOrder& threads_;
  /// By the owner's slot, the latest of each.
  std::map<std::uint32_t, std::map<Key, Visit>> visits_;
};

}  // namespace warpstep::checks
