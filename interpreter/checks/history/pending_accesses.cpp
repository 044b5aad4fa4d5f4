#include "interpreter/checks/history/pending_accesses.hpp"

#include <algorithm>

namespace warpstep::checks {
namespace {

using Part = PendingAccesses::Part;

/// Filled memory may never have been touched, so its size alone is no bound.
constexpr std::uint64_t kLargestShare = std::uint64_t{512} << 20;
constexpr std::uint64_t kNever = ~std::uint64_t{0};
constexpr std::uint32_t kLargestGranule = 4;
constexpr std::size_t kMostRows = 16;

bool stands_for(const Part& later, const Part& earlier) {
  if (later.writes != earlier.writes || !earlier.rows.empty()) return false;
  if (!earlier.folded) return !later.folded && later.log.repeats(earlier.log);
  return later.folded && earlier.log.bytes() == 0 && later.folded->includes(*earlier.folded);
}

}  // namespace

std::uint64_t PendingAccesses::bytes() const {
  std::uint64_t all = 0;
  for (const Part& part : parts_)
    all += part.log.bytes() + (part.folded ? part.folded->bytes() : 0);
  return all;
}

bool PendingAccesses::has_writes() const { return std::ranges::any_of(parts_, &Part::writes); }

void PendingAccesses::open(const Access& first, const AccessPattern& pattern, Grain grain,
                           std::uint64_t written_bytes) {
  // A log of stores grows only with the bytes that they write.
  share_ = std::min((first.writes() ? region_bytes_ : written_bytes) / 2 * 5, kLargestShare);
  const std::uint64_t held = bytes();
  // The whole room is settled now, so that it does not matter in which order logs grow.
  const std::uint64_t needed = loan_.resize(held - std::min(held, share_));
  const std::uint64_t all = share_ + loan_.resize(needed + budget_.spare_bytes / 2);
  room_ = all - std::min(all, held);
  fold_at_ = first.writes() || grain == Grain::threads ? kNever : room_ / 2;
  if (first.writes()) {
    written_ = {region_bytes_, 1U << std::countr_zero(pattern.alignment_bits | kLargestGranule)};
  }
  open_ = &parts_.emplace_back(Part{first.work, grain, first.writes()});
}

void PendingAccesses::add_new_lanes(const ClockedAccess& clocked, AccessPattern pattern) {
  pattern.lanes = open_->folded->new_lanes(pattern);
  if (pattern.lanes != 0) open_->log.add(clocked, pattern);
}

bool PendingAccesses::add(const Row& row) {
  if (parts_.empty() || parts_.back().work != row.access.work)
    parts_.push_back({.work = row.access.work, .writes = row.access.writes()});
  Part& part = parts_.back();
  if (part.writes != row.access.writes() || part.rows.size() == kMostRows) return false;
  part.rows.push_back(row);
  return true;
}

bool PendingAccesses::can_fold(std::uint32_t element) const {
  return element >= FirstReads::kLeastElement &&
         (!open_->folded || open_->folded->element() == element);
}

bool PendingAccesses::has_room_for(const AccessLog& later) const {
  if (open_with_room(later.bytes()) == nullptr) return false;
  const AccessLog& log = open_->log;
  if (log.bytes() + later.bytes() <= fold_at_) return true;
  // In their turns, the first of these blocks might be folded where the others cannot be.
  if (log.bytes() != 0 && !can_fold(log.element())) return true;
  return can_fold(later.element()) && (log.bytes() == 0 || log.element() == later.element());
}

bool PendingAccesses::claim(const AccessLog& later) {
  bool is_new = true;
  later.for_each_range([&](std::uint64_t offset, std::uint64_t length) {
    is_new = is_new && ((offset | length) & (written_.granule() - 1)) == 0 && claim(offset, length);
  });
  return is_new;
}

void PendingAccesses::fold() {
  if (!is_fold_due()) return;
  AccessLog& log = open_->log;
  if (!can_fold(log.element())) {
    fold_at_ = kNever;
    return;
  }
  if (!open_->folded) open_->folded = std::make_unique<FirstReads>(region_bytes_, log.element());
  open_->folded->add(log);
  log.clear();
  fold_at_ = 0;
}

void PendingAccesses::close() {
  const bool is_empty = !has_own_accesses();
  const Part* last = std::exchange(open_, nullptr);
  if (last == nullptr) return;
  written_ = {};
  const auto needless =
      is_empty ? parts_.end() - 1 : std::ranges::find_if(parts_, [&](const Part& earlier) {
        return &earlier != last && stands_for(*last, earlier);
      });
  if (needless != parts_.end()) parts_.erase(needless);
  const std::uint64_t held = bytes();
  loan_.resize(held - std::min(held, share_));
}

void PendingAccesses::drop_settled(const WorkOrder& works) {
  std::erase_if(parts_, [&](const Part& each) { return works.find(each.work) == nullptr; });
}

}  // namespace warpstep::checks
