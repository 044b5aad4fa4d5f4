// The accesses to one region that a later one could still race with.
#pragma once

#include <span>
#include <vector>

#include "interpreter/checks/history/allowance.hpp"
#include "interpreter/checks/history/conflict.hpp"
#include "interpreter/checks/history/recording.hpp"

namespace warpstep::checks {

class Checking;

/// What the caller knows about all accesses to the region by one piece of work.
struct Circumstances {
  /// Accesses with lower ids come before this one.
  AccessId ordered_below = 0;
  /// Accesses of this strength or more are atomic with each other, volatile ones apart.
  Strength universal = Strength::system;
  /// Threads can synchronise otherwise than as whole blocks, warps and grids.
  bool fine_grained = false;
  /// No other work has unordered accesses here.
  bool alone = false;
  /// A barrier is likely to make this access obsolete before anything conflicts with it.
  bool short_lived = false;
  /// Device::position(), where that is to be kept.
  std::optional<std::uint64_t> position;
};

class AccessHistory {
 public:
  /// With an allowance, the history keeps within a few times the bytes that are touched. Where it
  /// must, it then forgets which thread made a retired access.
  void reset(std::uint64_t bytes, Allowance* allowance = nullptr);
  /// Everything so far comes before everything that follows.
  void forget();

  [[nodiscard]] AccessId next_id() const { return table_.next_id(); }
  /// If so, make_room() must come before the next access.
  [[nodiscard]] bool is_crowded() const {
    return table_.size() >= access_room_ || bytes_in_use() >= byte_room_;
  }
  /// It may renumber the accesses, and then the given ids too.
  void make_room(std::span<AccessId* const> ids, const IsRetired& is_retired);
  /// Drops the accesses that no cell holds; with `is_retired`, also those accesses' threads.
  void compact(std::span<AccessId* const> ids, const IsRetired* is_retired);
  [[nodiscard]] std::uint64_t bytes_in_use() const {
    return table_.bytes_in_use() + cells_.row_bytes();
  }
  /// The latest access by this work that is still known. It names no warp.
  [[nodiscard]] const Access* latest_by(WorkId work) const { return table_.latest_by(work); }

  /// These record an access, and add what it races with to `conflicts`.
  void add(const Viewpoint& viewpoint, const Circumstances& circumstances,
           const Footprint& footprint, std::vector<Conflict>& conflicts);
  void add(const Viewpoint& viewpoint, const Circumstances& circumstances, std::uint64_t offset,
           std::uint64_t length, std::vector<Conflict>& conflicts);
  /// The same for one byte, without recording it.
  void probe(const Viewpoint& viewpoint, std::uint64_t offset, std::vector<Conflict>& conflicts);

 private:
  // An access that cannot conflict with any before it need not enter the cells until one comes that
  // could conflict with it. Most reads of shared memory, and most copies, never do.
  struct DeferredLanes {
    KeptFootprint footprint;
    Entry entry;
  };
  struct DeferredRange {
    Entry entry;
    std::uint64_t offset = 0;
    std::uint64_t length = 0;
  };

  [[nodiscard]] bool is_harmless(const Access& access, const Circumstances& circumstances) const;
  void enter(const Viewpoint& viewpoint, const Circumstances& circumstances, Entry& entry);
  void record(const Entry& entry, const Footprint& footprint, Checking* checking);
  void record(const Entry& entry, std::uint64_t offset, std::uint64_t length, Checking* checking);
  void record_deferred();
  /// Sets the next limits. False if the history is over its share and cannot borrow the rest.
  bool find_room();

  AccessTable table_;
  std::uint32_t access_room_ = 0;
  std::uint64_t byte_room_ = 0;
  AccessId newest_write_ = 0;
  /// The newest access that is not atomic with all other strong ones.
  AccessId newest_exposed_ = 0;
  ZeroedArray<DeferredLanes> deferred_lanes_;
  std::size_t deferred_lane_count_ = 0;
  std::vector<DeferredRange> deferred_ranges_;
  Cells cells_;

  std::uint64_t bytes_ = 0;
  /// The accesses that the last compaction left.
  std::uint32_t held_ = 0;
  Allowance* allowance_ = nullptr;
  Loan loan_;
  /// It has had to forget threads.
  bool is_coarse_ = false;
};

}  // namespace warpstep::checks
