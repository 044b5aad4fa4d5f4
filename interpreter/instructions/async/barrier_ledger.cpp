#include "interpreter/instructions/async/barrier_ledger.hpp"

#include <utility>

#include "interpreter/execution/inspection.hpp"
#include "interpreter/execution/misuse.hpp"

namespace warpstep::async {

void Contributions::add(const Party& party, std::uint64_t amount) {
  const auto same = std::find_if(places_.begin(), places_.end(), [&](const Contribution& each) {
    return each.party.is_at_place_of(party);
  });
  if (same != places_.end()) {
    same->amount += amount;
  } else {
    places_.push_back({party, amount});
  }
}

std::uint64_t Contributions::total() const {
  std::uint64_t sum = 0;
  for (const Contribution& each : places_) sum += each.amount;
  return sum;
}

std::uint64_t Contributions::from_place_of(const Party& party) const {
  // The compiler may have unrolled a loop, so that each phase has instructions of its own.
  const std::vector<SourcePlace> lines = source_places(party.stack());
  std::uint64_t sum = 0;
  for (const Contribution& each : places_) {
    if (source_places(each.party.stack()) == lines) sum += each.amount;
  }
  return sum;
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
