// Finds the accesses to another block's shared memory that nothing puts before that block's end.
//
// The end needs less than a write would: not that the access's effect is visible, only that it has
// been made. So a relaxed cluster barrier will do, and so will reading the flag that it has set.
// A copy that completes on an mbarrier, from any block, has been made once a wait there has passed.
#pragma once

#include <map>
#include <optional>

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
  /// An access to any block's shared memory by the operation that lands.
  void on_landing(const WarpContext& warp, const MemoryAccess& access, const Access& made,
                  const Object& object);
  void on_async(const WarpContext& warp, const AsyncEvent& event);
  void on_strong_access(const WarpContext& warp, const MemoryAccess& access);
  /// Before ThreadOrder hears of it.
  void end_block(const Block& block);
  /// A fault has dropped all blocks.
  void clear() {
    visits_.clear();
    unawaited_.clear();
  }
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
    std::uint32_t owner = 0;
  };
  /// A strong access's address, else 0; the visitor's slot and warp; the site; the lanes.
  using Key = std::tuple<Address, std::uint32_t, std::uint32_t, std::uint32_t, LaneMask>;

  struct Copy {
    WarpRef issuer;
    std::optional<Visit> target;
    std::optional<Visit> source;
    /// The phase that it belongs to is.
    bool is_complete = false;
  };
  /// By the site, and the issuer's slot.
  using Copies = std::map<std::pair<std::uint32_t, std::uint32_t>, Copy>;

  /// A thread has waited at an mbarrier of its block's, or made a strong read there.
  void on_flag_read(std::uint32_t slot, Address address);
  void on_wait(const WarpContext& warp, LaneMask lanes, Copies& copies);
  void report(const Visit& visit, const Block& owner, const Occasion& occasion,
              const char* fix = "Synchronise the cluster before its blocks end.");

  Reporter& reporter_;
  const WorkOrder& works_;
  ThreadOrder& threads_;
  /// By the owner's slot, the latest of each.
  std::map<std::uint32_t, std::map<Key, Visit>> visits_;
  Copy landing_;
  /// By the slot and address of their mbarrier.
  std::map<std::pair<std::uint32_t, std::uint32_t>, Copies> unawaited_;
};

}  // namespace warpstep::checks
