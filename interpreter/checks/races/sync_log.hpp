// The last few barriers and fences of each resident block and warp, for a race's finding to show.
// No verdict depends on it.
#pragma once

#include "interpreter/checks/analysis/code_sites.hpp"
#include "interpreter/checks/finding.hpp"
#include "interpreter/checks/ordering/thread_order.hpp"

namespace warpstep::checks {

class SyncLog {
 public:
  SyncLog(CodeSites& sites, const ThreadOrder& threads) : sites_(sites), threads_(threads) {}

  void begin_block(const Grid& grid, const Block& block);
  /// Whether an ended block's log were still there would depend on where that block ran.
  void end_block(const Block& block) { blocks_[block.slot].work = 0; }

  /// The time that an access by the warp would get.
  [[nodiscard]] Time now(const WarpContext& warp) const {
    ClockedAccess clocked;
    threads_.locate(warp, clocked);
    return clocked.access.time;
  }
  /// Once the order of threads has heard of the event. `before` is what now() gave until then.
  void on_sync(const WarpContext& warp, const SyncEvent& event, Time before);
  void on_async(const WarpContext& warp, const AsyncEvent& event, Time before);

  /// `is_running`: the access is being made now, and so comes after all that is logged.
  [[nodiscard]] std::optional<Trail> trail_of(const Access& access, unsigned lane,
                                              const Access& other_side, bool is_running) const;

 private:
  struct Entry {
    const char* what = nullptr;
    /// Counts the entries of the block and of its warps together.
    std::uint64_t order = 0;
    std::uint64_t barrier = 0;
    std::uint32_t site = 0;
    LaneMask lanes = 0;
    Time time = 0;
    /// Without that, an access of the same time may lie on either side of it.
    bool moved_time = false;
  };
  struct Latest {
    std::array<Entry, 4> entries;
    std::uint64_t count = 0;

    void add(const Entry& entry) { entries[count++ % entries.size()] = entry; }
  };
  struct BlockLog {
    std::uint32_t work = 0;
    std::uint32_t number = 0;
    std::uint64_t entry_count = 0;
    Latest barriers;
    /// As far as they have entries.
    std::vector<Latest> warps;
  };

  void note_barrier(const WarpContext& warp, Time before);
  void note_for_lanes(const WarpContext& warp, const char* what, LaneMask lanes, Time before);
  [[nodiscard]] SourcePlace place_of(std::uint32_t site) const;

  CodeSites& sites_;
  const ThreadOrder& threads_;
  /// By slot.
  std::vector<BlockLog> blocks_;
};

}  // namespace warpstep::checks
