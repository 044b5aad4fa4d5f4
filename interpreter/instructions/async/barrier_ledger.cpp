#include "interpreter/instructions/async/barrier_ledger.hpp"

#include <utility>

#include "interpreter/execution/inspection.hpp"
#include "interpreter/execution/misuse.hpp"

namespace warpstep::async {
namespace {

/// The compiler may have unrolled a loop, so that each phase has instructions of its own.
std::map<std::pair<std::vector<SourcePlace>, std::string>, Contribution> by_block_and_line(
    const std::vector<Contribution>& places) {
  std::map<std::pair<std::vector<SourcePlace>, std::string>, Contribution> sums;
  for (const Contribution& each : places) {
    const auto key = std::pair(source_places(each.party.stack()), to_string(each.party.block));
    Contribution& sum = sums.try_emplace(key, Contribution{each.party}).first->second;
    sum.amount += each.amount;
    for (unsigned warp = 0; warp < kWarpSize; ++warp) sum.threads[warp] |= each.threads[warp];
  }
  return sums;
}

}  // namespace

void Contributions::add(const Party& party, std::uint64_t amount) {
  auto same = std::find_if(places_.begin(), places_.end(), [&](const Contribution& each) {
    return each.party.is_at_place_of(party) && each.party.block == party.block;
  });
  if (same == places_.end()) same = places_.insert(same, {party});
  same->amount += amount;
  same->threads[party.thread / kWarpSize] |= lane_bit(party.thread % kWarpSize);
}

std::uint64_t Contributions::total() const {
  std::uint64_t sum = 0;
  for (const Contribution& each : places_) sum += each.amount;
  return sum;
}

std::vector<Contribution> Contributions::shortfalls_from(const Contributions& before) const {
  std::vector<Contribution> shortfalls;
  auto present = by_block_and_line(places_);
  for (auto& [key, then] : by_block_and_line(before.places_)) {
    const Contribution& now = present[key];
    if (now.amount >= then.amount) continue;
    then.amount -= now.amount;
    for (unsigned warp = kWarpSize; warp-- > 0;) {
      then.threads[warp] &= ~now.threads[warp];
      if (then.threads[warp] != 0)
        then.party.thread = warp * kWarpSize + lowest_lane(then.threads[warp]);
    }
    shortfalls.push_back(std::move(then));
  }
  return shortfalls;
}

void BarrierRecord::begin_next_phase() {
  ++phase;
  std::swap(arrivals, previous_arrivals);
  arrivals.clear();
  announced.clear();
}

BarrierRecord* record_of(const WarpContext& warp, SharedPlace barrier, const std::byte* bytes) {
  if (!barrier.holds(warp, sizeof(BarrierState))) return nullptr;
  Block& owner = warp.cluster_block(barrier.rank);
  if (bytes != &owner.shared[barrier.offset]) return nullptr;
  return &owner.attachments.get<BarrierLedger>()[barrier.offset];
}

void check_is_live(WarpContext& warp, const Instruction& in, unsigned lane, SharedPlace barrier,
                   const std::byte* bytes) {
  using Status = BarrierRecord::Status;
  BarrierRecord* record = record_of(warp, barrier, bytes);
  if (record == nullptr) return;
  const bool is_intact = BarrierState::at(bytes).bits() == record->state.bits();
  if (record->status == Status::live && is_intact) return;
  if (std::exchange(record->misuse_is_reported, true)) return;
  Misuse misuse{.party = Party::at(warp, in, lane), .number = barrier.offset};
  if (record->status != Status::uninitialized) {
    misuse.kind = record->status == Status::live ? Misuse::Kind::mbarrier_overwritten
                                                 : Misuse::Kind::mbarrier_invalidated;
    misuse.other = record->setter;
  }
  report(warp, misuse);
}

}  // namespace warpstep::async
