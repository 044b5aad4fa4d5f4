// Whether the bytes that an access touches are defined, and who is to blame, in any space.
#pragma once

#include "interpreter/checks/shadow/region.hpp"
#include "interpreter/checks/uninitialized/taint.hpp"

namespace warpstep::checks {

/// Where the undefined values in a block's shared memory, or in a warp's local memory, came from.
class Blames {
 public:
  static constexpr std::uint64_t kGranule = 4;

  /// So many lanes have a byte of their own at each address.
  explicit Blames(unsigned owners) : owners_(owners) {}

  void clear() {
    places_.clear();
    blames_.clear();
  }

  [[nodiscard]] bool empty() const { return blames_.empty(); }

  // In shared memory, the lane is always 0.
  [[nodiscard]] const Blame* find(Address address, unsigned lane) const {
    const std::uint64_t at = key(address, lane);
    return at < places_.size() && places_[at] > 0 ? &blames_[places_[at] - 1] : nullptr;
  }
  void set(Address address, unsigned lane, Blame blame) {
    const std::uint64_t at = key(address, lane);
    if (at >= places_.size()) places_.resize(at + 1);
    std::int32_t& place = places_[at];
    place = std::abs(place);
    if (place != 0) {
      blames_[place - 1] = blame;
    } else {
      blames_.push_back(blame);
      place = static_cast<std::int32_t>(blames_.size());
    }
  }
  void erase(Address address, unsigned lane) {
    const std::uint64_t at = key(address, lane);
    if (at < places_.size()) places_[at] = -std::abs(places_[at]);
  }

 private:
  [[nodiscard]] std::uint64_t key(Address address, unsigned lane) const {
    return address / kGranule * owners_ + lane;
  }

  unsigned owners_;
  /// By key: 1 + the index of its blame, negated once that is erased; or 0.
  std::vector<std::int32_t> places_;
  std::vector<Blame> blames_;
};

class TouchedBytes {
 public:
  /// For local memory, `local` has for each byte the lanes in which it is defined. Global memory
  /// keeps no blames: only copies get there, and their next load is named.
  TouchedBytes(const Touch& touch, LaneMask* local, Blames* blames)
      : region_(touch.region), pattern_(touch.pattern), local_(local), blames_(blames) {}

  /// A quick test, which may say no though they are.
  [[nodiscard, gnu::always_inline]] bool all_defined() const {
    if (region_ != nullptr) return region_->defined.all(pattern_);
    if (!pattern_.is_uniform()) return false;
    const LaneMask* bytes = local_ + pattern_.first_offset();
    LaneMask defined = kAllLanes;
    for (unsigned n = 0; n < pattern_.size; ++n) defined &= bytes[n];
    return (pattern_.lanes & ~defined) == 0;
  }
  void define_all() const;
  /// Of a lane's first bytes, as many as fit in a mask.
  [[nodiscard]] std::uint64_t undefined(unsigned lane) const;
  void assign(unsigned lane, std::uint64_t undefined) const;

  /// Global memory only: see Region::withheld.
  void withhold(unsigned lane, unsigned byte, const std::function<void()>& report) const {
    region_->withheld[pattern_.offset(lane) + byte] = report;
  }
  /// Nothing can read it unseen.
  [[nodiscard]] bool can_withhold() const {
    return region_->sees_all_writes && !region_->object->is_host_visible();
  }

  void blame(unsigned lane, unsigned byte, const Blame& blame) const {
    if (blames_ != nullptr) blames_->set(address(lane) + byte, owner(lane), blame);
  }
  [[nodiscard]] const Blame* blame(unsigned lane, unsigned byte) const {
    return blames_ != nullptr ? blames_->find(address(lane) + byte, owner(lane)) : nullptr;
  }

 private:
  [[nodiscard]] Address address(unsigned lane) const {
    return pattern_.offset(lane) + (region_ != nullptr ? region_->object->address : 0);
  }
  [[nodiscard]] unsigned owner(unsigned lane) const { return region_ != nullptr ? 0 : lane; }
  void define_local(std::uint64_t offset, LaneMask lanes) const;

  Region* region_;
  const AccessPattern& pattern_;
  LaneMask* local_;
  Blames* blames_;
};

}  // namespace warpstep::checks
