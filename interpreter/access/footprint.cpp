#include "interpreter/access/footprint.hpp"

#include <algorithm>
#include <span>

namespace warpstep {

void Footprint::add(std::uintptr_t first, std::uintptr_t end, bool is_written) {
  // Bytes further apart than this are taken to be in different arrays.
  constexpr std::uintptr_t kWidestGap = std::uintptr_t{64} << 10;
  Range* nearest = nullptr;
  std::uintptr_t gap = UINTPTR_MAX;
  for (Range& range : std::span(ranges_).first(count_)) {
    const std::uintptr_t from = std::min(end, range.end);
    const std::uintptr_t own = std::max({first, range.first, from}) - from;
    if (own >= gap) continue;
    gap = own;
    nearest = &range;
  }
  if (gap > kWidestGap && count_ < ranges_.size()) {
    ranges_[count_++] = {first, end, is_written};
    return;
  }
  nearest->first = std::min(nearest->first, first);
  nearest->end = std::max(nearest->end, end);
  nearest->is_written |= is_written;
}

bool Footprint::may_depend_on(const Footprint& earlier) const {
  for (const Range& theirs : std::span(earlier.ranges_).first(earlier.count_)) {
    for (const Range& own : std::span(ranges_).first(count_)) {
      if (theirs.is_written && own.first < theirs.end && theirs.first < own.end) return true;
    }
  }
  return false;
}

}  // namespace warpstep
