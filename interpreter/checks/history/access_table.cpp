#include "interpreter/checks/history/access_table.hpp"

namespace warpstep::checks {
namespace {

/// Without ids for all the accesses that are held, the older ones lose their threads.
constexpr std::uint32_t kMostHeld = kAccessIdLimit / 2;

}  // namespace

AccessId AccessTable::append(const Access& access, const std::optional<std::uint64_t>& position) {
  accesses_.reach(size_);
  accesses_[size_] = access;
  accesses_[size_].warp = access.warp / kWarpsInAccess * kWarpsInAccess;
  if (position) positions_.push_back(*position);
  return first_id_ + size_++;
}

Cell AccessTable::stand_in_for(Cell cell) {
  Access access = at(cell);
  const auto [entry, is_new] = stand_ins_.try_emplace(class_of(access));
  // A later id than its accesses had only means that it is not taken to be ordered unasked.
  access.block = Access::kSomeBlock;
  if (is_new)
    entry->second =
        append(access, positions_.empty() ? std::nullopt : std::optional(position_of(cell)));
  return first_cell(entry->second);
}

const Access* AccessTable::latest_by(WorkId work) const {
  for (std::uint32_t index = size_; index-- != 0;) {
    if (accesses_[index].work == work) return &accesses_[index];
  }
  return nullptr;
}

void AccessTable::compact(Renumbering& renumbering, const IsRetired* is_retired) {
  const auto merges = [&](const Access& access) {
    return is_retired != nullptr && access.in_kernel() &&
           (!access.has_thread() || (*is_retired)(access));
  };
  std::uint32_t named = 0;
  for (std::uint32_t index = 0; size_ > kMostHeld && index < size_; ++index) {
    if (renumbering.is_held(index) && !merges(accesses_[index])) ++named;
  }

  stand_ins_.clear();
  std::uint32_t kept = 0;
  for (std::uint32_t index = 0; index < size_; ++index) {
    Access access = accesses_[index];
    const AccessId next = kept + 1;
    if (!renumbering.is_held(index)) {
      renumbering.drop(index, next);
      continue;
    }
    const bool must_merge = named > kMostHeld && !merges(access);
    if (must_merge) {
      --named;
      access.is_uncertain = true;
    }
    if (must_merge || merges(access)) {
      const auto [entry, is_new] = stand_ins_.try_emplace(class_of(access), next);
      renumbering.merge(index, entry->second, next);
      if (!is_new) continue;
      access.block = Access::kSomeBlock;
    } else {
      renumbering.move(index, next);
    }
    if (!positions_.empty()) positions_[kept] = positions_[index];
    accesses_[kept++] = access;
  }
  renumbering.drop(size_, kept + 1);
  // The rows of cells may need the memory next.
  if (is_retired != nullptr) accesses_.resize(kept);
  if (!positions_.empty()) positions_.resize(kept);
  first_id_ = 1;
  size_ = kept;
}

}  // namespace warpstep::checks
