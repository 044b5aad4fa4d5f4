#include "cli/capture/reachable.hpp"

#include <algorithm>
#include <cstring>

namespace warpstep::cli {

void TouchedAllocations::note(const GlobalMemory& memory, const MemoryAccess& access) {
  if (access.mode.space != ptx::Space::global || access.lanes == 0) return;
  const auto is_noted = [&](Range range) {
    return std::ranges::any_of(
        recent_, [&](Range known) { return known.begin <= range.begin && range.end <= known.end; });
  };
  if (is_noted(timeline::hull_of(access))) return;
  for (const unsigned lane : EachLane{access.lanes}) {
    const Address address = access.address(lane);
    const Allocation* allocation = is_noted(Range::of(address, 1)) ? nullptr : memory.find(address);
    if (allocation == nullptr) continue;
    last_periods_[allocation->address] = period_;
    recent_[oldest_++ % recent_.size()] = Range::of(allocation->address, allocation->size);
  }
}

void TouchedAllocations::take(TouchedAllocations& other) {
  for (const auto& entry : other.last_periods_) last_periods_[entry.first] = period_;
  other = {};
}

std::uint64_t TouchedAllocations::begin_period() {
  recent_ = {};
  return ++period_;
}

std::vector<Address> TouchedAllocations::since(std::uint64_t period) const {
  std::vector<Address> addresses;
  for (const auto& [address, last] : last_periods_) {
    if (last >= period) addresses.push_back(address);
  }
  return addresses;
}

Reachable::Reachable(std::vector<Range> allocations) {
  std::ranges::sort(allocations, {}, &Range::begin);
  for (const Range range : allocations) {
    if (allocations_.empty() || range.begin >= allocations_.back().end)
      allocations_.push_back(range);
    allocations_.back().end = std::max(allocations_.back().end, range.end);
  }
  is_reached_.resize(allocations_.size());
}

void Reachable::add(Address address) {
  // A pointer to an array's end leads back into it.
  for (auto each = std::ranges::lower_bound(allocations_, address, {}, &Range::end);
       each != allocations_.end() && each->begin <= address; ++each) {
    const auto index = static_cast<std::size_t>(each - allocations_.begin());
    if (!is_reached_[index]) unvisited_.push_back(index);
    is_reached_[index] = true;
  }
}

void Reachable::add_pointers_in(std::span<const std::byte> bytes) {
  constexpr std::size_t kLeastAlignment = 4;
  if (allocations_.empty()) return;
  const Range all{allocations_.front().begin, allocations_.back().end};
  for (std::size_t at = 0; at + sizeof(Address) <= bytes.size(); at += kLeastAlignment) {
    Address word = 0;
    std::memcpy(&word, &bytes[at], sizeof word);
    if (word - all.begin <= all.size()) add(word);
  }
}

void Reachable::close(const std::function<void(Range)>& visit) {
  while (!unvisited_.empty()) {
    const Range next = allocations_[unvisited_.back()];
    unvisited_.pop_back();
    visit(next);
  }
}

bool Reachable::overlaps(Range range) const {
  for (auto each = std::ranges::upper_bound(allocations_, range.begin, {}, &Range::end);
       each != allocations_.end() && each->begin < range.end; ++each) {
    if (is_reached_[each - allocations_.begin()]) return true;
  }
  return false;
}

}  // namespace warpstep::cli
