#include "interpreter/timeline/footprint.hpp"

#include <algorithm>
#include <utility>

namespace warpstep::timeline {
namespace {

void fill_gaps(std::vector<Range>& ranges, std::uint64_t widest) {
  std::size_t count = 0;
  for (const Range range : ranges) {
    Range* last = count != 0 ? &ranges[count - 1] : nullptr;
    if (last != nullptr && (range.begin <= last->end || range.begin - last->end <= widest)) {
      last->end = std::max(last->end, range.end);
    } else {
      ranges[count++] = range;
    }
  }
  ranges.resize(count);
}

}  // namespace

Footprint::Footprint(std::vector<Range> ranges, std::size_t most) {
  std::erase_if(ranges, [](Range range) { return range.is_empty(); });
  std::ranges::sort(ranges, {}, &Range::begin);
  fill_gaps(ranges, 0);
  if (ranges.size() > most) {
    std::vector<std::uint64_t> gaps;
    for (std::size_t at = 1; at < ranges.size(); ++at) {
      gaps.push_back(ranges[at].begin - ranges[at - 1].end);
    }
    const auto widest = gaps.end() - static_cast<std::ptrdiff_t>(most);
    std::ranges::nth_element(gaps, widest);
    fill_gaps(ranges, *widest);
  }
  ranges_.assign(ranges.begin(), ranges.end());
}

void Footprint::add(const Footprint& other, std::size_t most) {
  for (const Range range : other.ranges_) {
    const auto first = std::ranges::lower_bound(ranges_, range.begin, {}, &Range::end);
    auto end = first;
    while (end != ranges_.end() && end->begin <= range.end) ++end;
    if (first == end) {
      ranges_.insert(first, range);
      continue;
    }
    *first = {std::min(first->begin, range.begin), std::max(std::prev(end)->end, range.end)};
    ranges_.erase(std::next(first), end);
  }
  if (ranges_.size() > most) *this = Footprint(std::move(ranges_), most - most / 4);
}

bool Footprint::overlaps(Range range) const {
  const auto first = std::ranges::upper_bound(ranges_, range.begin, {}, &Range::end);
  return first != ranges_.end() && first->overlaps(range);
}

bool Footprint::overlaps(const Footprint& other) const {
  return std::ranges::any_of(ranges_, [&](Range range) { return other.overlaps(range); });
}

bool Footprint::covers(const Footprint& other) const {
  return std::ranges::all_of(other.ranges_, [&](Range range) {
    const auto first = std::ranges::upper_bound(ranges_, range.begin, {}, &Range::end);
    return first != ranges_.end() && first->within(range) == range;
  });
}

void FootprintBuilder::add(Range range) {
  constexpr std::size_t kMostLoose = 1 << 14;
  if (!ranges_.empty() && ranges_.back().end == range.begin) {
    ranges_.back().end = range.end;
    return;
  }
  ranges_.push_back(range);
  if (ranges_.size() == kMostLoose) ranges_ = Footprint(ranges_, kMostLoose / 8).ranges();
}

Footprint FootprintBuilder::take(std::size_t most) {
  if (has_seen_) forget_granules();
  return {std::exchange(ranges_, {}), most};
}

}  // namespace warpstep::timeline
