// The accesses that a region's cells name.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <tuple>

#include "interpreter/checks/base/zeroed_array.hpp"
#include "interpreter/checks/history/renumbering.hpp"
#include "interpreter/checks/ordering/clocked_access.hpp"

namespace warpstep::checks {

/// Whether an access's block has ended, and nothing can come after it but by coming after all of
/// its grid. Such accesses of one site differ only in how a finding names them.
using IsRetired = std::function<bool(const Access&)>;

class AccessTable {
 public:
  [[nodiscard]] AccessId first_id() const { return first_id_; }
  [[nodiscard]] AccessId next_id() const { return first_id_ + size_; }
  [[nodiscard]] std::uint32_t size() const { return size_; }
  /// With what it takes to compact them.
  [[nodiscard]] std::uint64_t bytes_in_use() const {
    return size_ * (sizeof(Access) + Renumbering::kBytesForEachAccess);
  }

  /// Returns the cell of the access's lane 0. An access with a position shares its id with none,
  /// and the id is above `after`.
  [[gnu::always_inline]] Cell enter(const ClockedAccess& clocked, AccessId after = 0) {
    const Access& access = clocked.access;
    AccessId& recent = recent_[clocked.instruction % recent_.size()];
    if (recent - first_id_ >= size_ || !stands_for(accesses_[recent - first_id_], access) ||
        clocked.position || recent <= after) {
      recent = append(access, clocked.position);
    }
    return first_cell(recent) + access.warp % kWarpsInAccess * kWarpSize;
  }
  [[nodiscard, gnu::always_inline]] Access at(Cell cell) const {
    // Word by word, since a copy of an Access waits for a byte that was just stored in it.
    using Words = std::array<std::uint64_t, 3>;
    static_assert(offsetof(Access, warp) == 2 * sizeof(std::uint64_t));
    const auto words = std::bit_cast<Words>(accesses_[id_of(cell) - first_id_]);
    return std::bit_cast<Access>(Words{words[0], words[1], words[2] + warp_of(cell)});
  }
  [[nodiscard]] std::uint64_t position_of(Cell cell) const {
    return positions_.empty() ? 0 : positions_[id_of(cell) - first_id_];
  }
  /// It names no warp.
  [[nodiscard]] const Access* latest_by(WorkId work) const;

  /// A cell that names no thread, and is otherwise like this one, whose access is retired.
  [[nodiscard]] Cell stand_in_for(Cell cell);

  /// Drops every access. Ids go on from where they were. There must be no stand-ins.
  void forget() {
    first_id_ = next_id();
    size_ = 0;
    positions_.clear();
  }
  /// Drops the accesses that are not held, merges the retired ones if that test is given, and
  /// numbers the rest from 1.
  void compact(Renumbering& renumbering, const IsRetired* is_retired);

 private:
  using Class = std::tuple<std::uint32_t, std::uint32_t, AccessKind, Strength, Actor, bool>;

  static Class class_of(const Access& access) {
    return {access.work,     access.site,  access.kind,
            access.strength, access.actor, access.is_uncertain};
  }
  [[gnu::always_inline]] static bool stands_for(const Access& entry, const Access& access) {
    return entry.site == access.site && entry.time == access.time && entry.in_block_of(access) &&
           entry.warp == access.warp / kWarpsInAccess * kWarpsInAccess &&
           entry.kind == access.kind && entry.strength == access.strength &&
           entry.actor == access.actor && entry.via == access.via &&
           entry.observes == access.observes;
  }
  AccessId append(const Access& access, const std::optional<std::uint64_t>& position);

  /// Each has the first of its warps.
  ZeroedArray<Access> accesses_;
  std::vector<std::uint64_t> positions_;
  AccessId first_id_ = 1;
  std::uint32_t size_ = 0;
  std::map<Class, AccessId> stand_ins_;
  /// By ClockedAccess::instruction.
  std::array<AccessId, 64> recent_{};
};

}  // namespace warpstep::checks
