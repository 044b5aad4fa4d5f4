// Whether the bytes that an access touches are defined, and who is to blame, in any space.
#pragma once

#include "interpreter/checks/shadow/region.hpp"
#include "interpreter/checks/uninitialized/taint.hpp"

namespace warpstep::checks {

/// Where the undefined values in a block's shared memory, or in a warp's local memory, came from.
class Blames {
 public:
  static constexpr std::uint64_t kGranule = 4;

  [[nodiscard]] bool empty() const { return blames_.empty(); }
  // In shared memory, the lane is always 0.
  [[nodiscard]] const Blame* find(Address address, unsigned lane) const {
    const auto found = blames_.find(key(address, lane));
    return found != blames_.end() ? &found->second : nullptr;
  }
  void set(Address address, unsigned lane, const Blame& blame) {
    blames_[key(address, lane)] = blame;
  }
  void erase(Address address, unsigned lane) { blames_.erase(key(address, lane)); }

 private:
  static std::uint64_t key(Address address, unsigned lane) {
    return address / kGranule * kWarpSize + lane;
  }

  std::unordered_map<std::uint64_t, Blame> blames_;
};

class TouchedBytes {
 public:
  /// For local memory, `local` has for each byte the lanes in which it is defined. Global memory
  /// keeps no blames: only copies get there, and their next load is named.
  TouchedBytes(const Touch& touch, LaneMask* local, Blames* blames)
      : region_(touch.region), pattern_(touch.pattern), local_(local), blames_(blames) {}

  /// A quick test, which may say no though they are.
  [[nodiscard]] bool all_defined() const;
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
