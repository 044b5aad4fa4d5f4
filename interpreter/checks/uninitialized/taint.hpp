// Undefined bits in a warp's registers.
#pragma once

#include <unordered_map>

#include "interpreter/execution/warp_context.hpp"

namespace warpstep::checks {

/// Where an undefined value came from.
struct Blame {
  /// The load, or the shuffle that read from a lane which took no part.
  std::uint32_t site = 0;
  /// In the block.
  std::uint16_t thread = 0;
  std::uint16_t size = 0;
  Address address = 0;
  /// Generic for a shuffle.
  ptx::Space space = ptx::Space::generic;
  /// The value is no longer a mere copy of the undefined bytes.
  bool computed = false;
  /// Then `address` is one there, whatever `space` says.
  bool is_in_tensor_memory = false;

  [[nodiscard]] bool is_shuffle() const { return space == ptx::Space::generic; }
};

struct Taint {
  /// The lanes that have any undefined bit. The arrays mean nothing for the others.
  LaneMask lanes = 0;
  Lanes<std::uint64_t> bits;
  Lanes<Blame> blames;

  void set(unsigned lane, std::uint64_t undefined, const Blame& blame) {
    lanes |= lane_bit(lane);
    bits[lane] = undefined;
    blames[lane] = blame;
  }
};

class RegisterTaints {
 public:
  [[nodiscard]] bool empty() const { return taints_.empty(); }
  /// Null unless one of the lanes is tainted.
  [[nodiscard]] const Taint* find(Register reg, LaneMask lanes) const {
    const auto found = taints_.find(reg.slot);
    return found != taints_.end() && (found->second.lanes & lanes) != 0 ? &found->second : nullptr;
  }
  void set(Register reg, unsigned lane, std::uint64_t bits, const Blame& blame) {
    taints_[reg.slot].set(lane, bits, blame);
  }
  void clear(Register reg, LaneMask lanes) {
    const auto found = taints_.find(reg.slot);
    if (found != taints_.end() && (found->second.lanes &= ~lanes) == 0) taints_.erase(found);
  }
  void clear(LaneMask lanes) {
    for (auto& [slot, taint] : taints_) taint.lanes &= ~lanes;
    std::erase_if(taints_, [](const auto& entry) { return entry.second.lanes == 0; });
  }

 private:
  std::unordered_map<Slot, Taint> taints_;
};

constexpr std::uint64_t all_bits(Width width) {
  if (width == Width::predicate) return 1;
  return width == Width::word ? UINT32_MAX : UINT64_MAX;
}

/// Bit n of `bytes` becomes byte n.
constexpr std::uint64_t bits_of_bytes(std::uint64_t bytes, unsigned count) {
  std::uint64_t bits = 0;
  for (unsigned n = 0; n < count; ++n) bits |= (bytes >> n & 1) * 0xff << 8 * n;
  return bits;
}

/// Bit n is set if byte n of a lane counts as undefined. A copy that is partly defined, as after
/// setting a bit-field, does not.
[[nodiscard]] inline std::uint64_t undefined_bytes(const Taint& taint, unsigned lane,
                                                   unsigned count) {
  std::uint64_t bytes = 0;
  for (unsigned n = 0; n < count && has_lane(taint.lanes, lane); ++n) {
    const std::uint64_t byte = taint.bits[lane] >> 8 * n & 0xff;
    bytes |= static_cast<std::uint64_t>(taint.blames[lane].computed ? byte != 0 : byte == 0xff)
             << n;
  }
  return bytes;
}

constexpr std::uint16_t thread_of(unsigned warp, unsigned lane) {
  return static_cast<std::uint16_t>(warp * kWarpSize + lane);
}

}  // namespace warpstep::checks
