#include "interpreter/checks/uninitialized/touched_bytes.hpp"

namespace warpstep::checks {

bool TouchedBytes::all_defined() const {
  if (region_ != nullptr) return region_->defined.all(footprint_);
  if (!footprint_.is_uniform()) return false;
  const LaneMask* bytes = local_ + footprint_.first_offset();
  LaneMask defined = kAllLanes;
  for (unsigned n = 0; n < footprint_.size; ++n) defined &= bytes[n];
  return (footprint_.lanes & ~defined) == 0;
}

void TouchedBytes::define_local(std::uint64_t offset, LaneMask lanes) const {
  for (unsigned n = 0, size = footprint_.size; n < size; ++n) local_[offset + n] |= lanes;
}

void TouchedBytes::define_all() const {
  if (region_ != nullptr) return region_->defined.define(footprint_);
  if (footprint_.is_uniform()) return define_local(footprint_.first_offset(), footprint_.lanes);
  for (const unsigned lane : EachLane{footprint_.lanes}) {
    define_local(footprint_.offset(lane), lane_bit(lane));
  }
}

std::uint64_t TouchedBytes::undefined(unsigned lane) const {
  const std::uint64_t offset = footprint_.offset(lane);
  const unsigned count = std::min(footprint_.size, DefinedBytes::kMaskBytes);
  if (region_ != nullptr) return region_->defined.undefined(offset, count);
  std::uint64_t bytes = 0;
  for (unsigned n = 0; n < count; ++n) {
    bytes |= static_cast<std::uint64_t>(!has_lane(local_[offset + n], lane)) << n;
  }
  return bytes;
}

void TouchedBytes::assign(unsigned lane, std::uint64_t undefined) const {
  const std::uint64_t offset = footprint_.offset(lane);
  if (region_ != nullptr) {
    if (region_->sees_all_writes) region_->defined.assign(offset, footprint_.size, undefined);
    return;
  }
  for (unsigned n = 0; n < footprint_.size; ++n) {
    LaneMask& defined = local_[offset + n];
    defined = (undefined >> n & 1) != 0 ? defined & ~lane_bit(lane) : defined | lane_bit(lane);
  }
}

}  // namespace warpstep::checks
