// What becomes of each access when those that no cell holds are dropped.
#pragma once

#include <vector>

#include "interpreter/checks/history/cell.hpp"

namespace warpstep::checks {

class Renumbering {
 public:
  Renumbering(AccessId first_id, std::size_t count) : first_id_(first_id), fates_(count + 1) {}

  // First, the cells say which accesses they hold.
  void hold(Cell cell) {
    if (id_of(cell) >= first_id_) fates_[id_of(cell) - first_id_].kept_bits = kThreadBits;
  }
  [[nodiscard]] bool is_held(std::size_t index) const { return fates_[index].kept_bits != 0; }

  // Then each access gets its fate, in order.
  /// `next` is the new id of the first access from this one on that stays.
  void drop(std::size_t index, AccessId next) { fates_[index] = {0, 0, next}; }
  void move(std::size_t index, AccessId to) { fates_[index] = {first_cell(to), kThreadBits, to}; }
  /// Its cells lose their threads.
  void merge(std::size_t index, AccessId into, AccessId next) {
    fates_[index] = {first_cell(into), 0, next};
  }

  [[nodiscard]] Cell operator()(Cell cell) const {
    if (id_of(cell) < first_id_) return 0;
    const Fate& fate = fates_[id_of(cell) - first_id_];
    return fate.first | (cell & fate.kept_bits);
  }
  /// For an id that parts earlier accesses from later ones.
  [[nodiscard]] AccessId boundary(AccessId id) const {
    return id < first_id_ ? 0 : fates_[id - first_id_].next;
  }

  static constexpr std::size_t kBytesForEachAccess = 12;

 private:
  static constexpr Cell kThreadBits = kThreadsInAccess - 1;

  struct Fate {
    Cell first = 0;
    Cell kept_bits = 0;
    AccessId next = 0;
  };

  AccessId first_id_;
  std::vector<Fate> fates_;
};

}  // namespace warpstep::checks
