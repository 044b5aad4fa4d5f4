// Touches of global memory, kept until it is their turn to enter the history.
#pragma once

#include "interpreter/checks/shadow/region.hpp"

namespace warpstep::checks {

class TouchLog {
 public:
  struct Item {
    Region* region = nullptr;
    Access access;
    SyncTimes syncs;
    unsigned instruction = 0;
    LaneMask idle_lanes = 0;
    SavedPattern pattern;
  };
  /// A region that the launch has only read so far.
  struct Input {
    Region* region = nullptr;
    ReadLog reads;
  };

  /// False for a touch that needs more than an item holds, and if the log is full.
  [[nodiscard, gnu::always_inline]] bool add(const ClockedAccess& clocked, Touch& touch) {
    const bool knows_more = clocked.lanes != nullptr || !clocked.common->empty();
    if (knows_more || touch.is_host_visible || size_ == kMostItems) return false;
    for (Input& input : inputs) {
      if (input.region != touch.region) continue;
      if (!ReadLog::takes(clocked.access) || input.reads.bytes() > kMostBytesOfInput) return false;
      touch.pattern.lanes &= ~clocked.idle_lanes;
      if (touch.pattern.lanes != 0) input.reads.add(clocked, touch.pattern);
      return true;
    }
    items_.reach(size_);
    Item& item = items_[size_++];
    item.pattern.keep(touch.pattern);
    item.region = touch.region;
    item.access = clocked.access;
    item.syncs = clocked.syncs;
    item.instruction = clocked.instruction;
    item.idle_lanes = clocked.idle_lanes;
    return true;
  }
  void clear() {
    size_ = 0;
    for (Input& input : inputs) input.reads.clear();
  }
  [[nodiscard]] std::size_t size() const { return size_; }
  Item& operator[](std::size_t index) { return items_[index]; }

  /// Their touches are no items.
  std::vector<Input> inputs;

 private:
  static constexpr std::size_t kMostBytesOfInput = std::size_t{4} << 20;
  static constexpr std::size_t kMostItems = std::size_t{1} << 14;

  ZeroedArray<Item> items_;
  std::size_t size_ = 0;
};

}  // namespace warpstep::checks
