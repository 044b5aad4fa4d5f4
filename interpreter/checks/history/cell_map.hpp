// Cells by key, in one flat table: std::unordered_map spends most of its time allocating.
#pragma once

#include <utility>
#include <vector>

#include "interpreter/checks/history/cell.hpp"

namespace warpstep::checks {

/// No key is 0.
class CellMap {
 public:
  /// Erased entries count until the next erase_if().
  [[nodiscard]] std::size_t size() const { return size_; }
  /// For a key that is there.
  [[nodiscard]] Cell at(std::uint64_t key) const { return slots_[index_of(key)].cell; }
  void erase(std::uint64_t key) { slots_[index_of(key)].is_live = false; }

  void set(std::uint64_t key, Cell cell) {
    if (2 * size_ >= slots_.size()) rebuild(2 * slots_.size());
    Slot& slot = slots_[index_of(key)];
    if (slot.key == 0) ++size_;
    slot = {key, cell, true};
  }
  /// `visit(cell)` may change it.
  template <class Visit>
  void for_each(Visit visit) {
    for (Slot& slot : slots_) {
      if (slot.is_live) visit(slot.cell);
    }
  }
  template <class Test>
  void erase_if(Test test) {
    for (Slot& slot : slots_) slot.is_live = slot.is_live && !test(slot.key, slot.cell);
    rebuild(std::max(kLeastSlots, std::bit_ceil(2 * size_)));
  }

 private:
  static constexpr std::size_t kLeastSlots = 64;

  struct Slot {
    std::uint64_t key = 0;
    Cell cell = 0;
    bool is_live = false;
  };

  [[nodiscard]] std::size_t index_of(std::uint64_t key) const {
    const std::size_t mask = slots_.size() - 1;
    std::size_t index = (key * 0x9e3779b97f4a7c15) >> 32 & mask;
    while (slots_[index].key != key && slots_[index].key != 0) index = (index + 1) & mask;
    return index;
  }
  void rebuild(std::size_t slots) {
    size_ = 0;
    for (const Slot& slot : std::exchange(slots_, std::vector<Slot>(slots))) {
      if (!slot.is_live) continue;
      slots_[index_of(slot.key)] = slot;
      ++size_;
    }
  }

  std::vector<Slot> slots_ = std::vector<Slot>(kLeastSlots);
  std::size_t size_ = 0;
};

}  // namespace warpstep::checks
