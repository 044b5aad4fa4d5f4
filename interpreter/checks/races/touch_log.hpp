// Touches of global memory, kept until it is their turn to enter the history.
#pragma once

#include "interpreter/checks/shadow/region.hpp"

namespace warpstep::checks {

class TouchLog {
 public:
  /// All but the pattern's offsets lie in one cache line.
  struct Item {
    Region* region = nullptr;
    Access access;
    SyncTimes syncs;
    LaneMask idle_lanes = 0;
    SavedPattern pattern;
  };
  /// A region whose accesses are pending: the launch has only read it so far, or only written it.
  struct Logged {
    Region* region = nullptr;
    bool writes = false;
    const FirstReads* folded = nullptr;
    AccessLog log;
  };

  /// False for a touch that needs more than an item holds, and if the log is full.
  [[nodiscard, gnu::always_inline]] bool add(const ClockedAccess& clocked, Touch& touch) {
    const bool knows_more = clocked.lanes != nullptr || !clocked.common->empty();
    if (knows_more || touch.is_host_visible || size_ == kMostItems) return false;
    for (auto& [region, writes, folded, log] : logged) {
      if (region != touch.region) continue;
      if (!AccessLog::takes(clocked.access, writes) || log.bytes() > kMostBytesOfLog) return false;
      AccessPattern& pattern = touch.pattern;
      pattern.lanes &= ~clocked.idle_lanes;
      if (pattern.lanes != 0 && folded != nullptr) pattern.lanes = folded->new_lanes(pattern);
      if (pattern.lanes != 0) log.add(clocked, pattern);
      return true;
    }
    // ThreadSanitizer cannot follow a mapping that grows, and unused pages cost nothing.
    if (items_.empty()) items_.resize(kMostItems);
    Item& item = items_[size_++];
    item.pattern.keep(touch.pattern);
    item.region = touch.region;
    item.access = clocked.access;
    item.syncs = clocked.syncs;
    item.idle_lanes = clocked.idle_lanes;
    return true;
  }
  /// False unless the row only goes on from the last access in a region's log.
  [[nodiscard, gnu::always_inline]] bool extend(const Region& region, const AccessLog::Row& row) {
    for (Logged& each : logged) {
      if (each.region != &region) continue;
      const bool extends = each.folded == nullptr && each.log.leads_to(row);
      if (extends) each.log.extend();
      return extends;
    }
    return false;
  }
  void clear() {
    size_ = 0;
    for (Logged& each : logged) each.log.clear();
  }
  [[nodiscard]] std::size_t size() const { return size_; }
  Item& operator[](std::size_t index) { return items_[index]; }

  /// Their touches are no items.
  std::vector<Logged> logged;

 private:
  static constexpr std::size_t kMostBytesOfLog = std::size_t{4} << 20;
  static constexpr std::size_t kMostItems = std::size_t{1} << 14;

  ZeroedArray<Item> items_;
  std::size_t size_ = 0;
};

}  // namespace warpstep::checks
