#include "interpreter/checks/uninitialized/touched_bytes.hpp"

namespace warpstep::checks {

void TouchedBytes::define_local(std::uint64_t offset, LaneMask lanes) const {
  for (unsigned n = 0, size = pattern_.size; n < size; ++n) local_[offset + n] |= lanes;
}

void TouchedBytes::define_all() const {
  if (region_ != nullptr) return region_->defined.define(pattern_);
  if (pattern_.is_uniform()) return define_local(pattern_.first_offset(), pattern_.lanes);
  for (const unsigned lane : EachLane{pattern_.lanes}) {
    define_local(pattern_.offset(lane), lane_bit(lane));
  }
}

std::uint64_t TouchedBytes::undefined(unsigned lane) const {
  const std::uint64_t offset = pattern_.offset(lane);
  const unsigned count = std::min(pattern_.size, DefinedBytes::kMaskBytes);
  if (region_ != nullptr) return region_->defined.undefined(offset, count);
  std::uint64_t bytes = 0;
  for (unsigned n = 0; n < count; ++n) {
    bytes |= static_cast<std::uint64_t>(!has_lane(local_[offset + n], lane)) << n;
  }
  return bytes;
}

void TouchedBytes::assign(unsigned lane, std::uint64_t undefined) const {
  const std::uint64_t offset = pattern_.offset(lane);
  if (region_ != nullptr) {
    return region_->defined.assign(offset, pattern_.size, region_->sees_all_writes ? undefined : 0);
  }
  for (unsigned n = 0; n < pattern_.size; ++n) {
    LaneMask& defined = local_[offset + n];
    defined = (undefined >> n & 1) != 0 ? defined & ~lane_bit(lane) : defined | lane_bit(lane);
  }
}

}  // namespace warpstep::checks
