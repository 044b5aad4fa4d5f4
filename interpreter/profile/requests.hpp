// What the probes of accesses share: where they count, and how one request is counted.
#pragma once

#include "interpreter/execution/environment.hpp"
#include "interpreter/execution/warp_context.hpp"
#include "interpreter/instructions/operation.hpp"
#include "interpreter/profile/costs.hpp"

namespace warpstep::profile {

/// The counters of one line, in the order of kCostCounters.
class CostCounters {
 public:
  /// `number` is the slot of the probe's last source.
  CostCounters(const WarpContext& warp, Slot number) {
    const Counters& all = warp.environment->counters;
    const std::uint32_t first = warp.row<std::uint32_t>(number)[lowest_lane(warp.active)];
    if (all.values != nullptr) values_ = all.values + (first - all.first);
  }
  CostCounters(const WarpContext& warp, const Instruction& probe)
      : CostCounters(warp, probe.info->operands.back().slot) {}

  void add_global(unsigned sectors, unsigned bytes) const { add(0, sectors, bytes, kSectorBytes); }
  void add_shared(unsigned wavefronts, unsigned bytes) const {
    add(3, wavefronts, bytes, kWavefrontBytes);
  }

 private:
  void add(unsigned first, unsigned cost, unsigned bytes, unsigned bytes_in_each) const {
    if (values_ == nullptr) return;
    ++values_[first];
    values_[first + 1] += cost;
    const unsigned least = (bytes + bytes_in_each - 1) / bytes_in_each;
    if (cost > least) values_[first + 2] += cost - least;
  }

  std::uint64_t* values_ = nullptr;
};

struct Request {
  ptx::Space space = ptx::Space::generic;
  /// For each lane.
  unsigned size = 0;
  Banking banking = Banking::broadcast;
  /// Those that give an address, if they are active.
  LaneMask lanes = kAllLanes;
};

/// A generic access may be one request of global memory and one of shared memory.
void count_request(const CostCounters& counters, const Request& request,
                   const Lanes<Address>& addresses, LaneMask active);

/// A probe with the access's guard and its first so many sources.
[[nodiscard]] Operation probe_of(const Operation& access, Handler run, std::size_t sources);

/// Whether the access's statement has the modifier, such as "cas".
[[nodiscard]] bool has_modifier(const Operation& access, std::string_view modifier);

/// For cp.async, and for wmma.load and wmma.store.
[[nodiscard]] Operation copy_probe(const Operation& access);
[[nodiscard]] Operation fragment_probe(const Operation& access);

}  // namespace warpstep::profile
