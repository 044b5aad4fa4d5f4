#include "interpreter/access/polling.hpp"

#include "interpreter/execution/environment.hpp"
#include "interpreter/execution/executor.hpp"
#include "interpreter/memory/address_map.hpp"

namespace warpstep {
namespace {

/// Until a block has gone round some loop, none of its reads can be polling.
bool has_looped(const Block& block) { return block.quantum != kQuantum || block.quanta != 0; }

/// A sum, so that no lane's multiplication waits for the one before.
template <class Cell>
std::uint64_t with_cells(std::uint64_t digest, const Cell* cells, LaneMask lanes) {
  static constexpr Lanes<std::uint64_t> kWeights = [] {
    Lanes<std::uint64_t> weights{};
    for (unsigned lane = 0; lane < kWarpSize; ++lane) weights[lane] = mix_bits(lane + 1) | 1;
    return weights;
  }();
  digest = mix_bits(digest);
  for (const unsigned lane : EachLane{lanes}) digest += cells[lane] * kWeights[lane];
  return digest;
}

}  // namespace

const Instruction* run_polled(WarpContext& warp, const Instruction& in) {
  const Handler read = in.detail<AccessDetail>().unpolled;
  if (!has_looped(*warp.block)) return read(warp, in);
  const Lanes<Address> addresses = lane_addresses(warp, in);
  read(warp, in);
  std::uint64_t digest = with_cells(warp.active, addresses.data(), warp.active);
  for (const Register result : in.info->results()) {
    digest = result.width == Width::wide
                 ? with_cells(digest, warp.row<std::uint64_t>(result.slot), warp.active)
                 : with_cells(digest, warp.row<std::uint32_t>(result.slot), warp.active);
  }
  warp.note_poll(in, digest);
  const Address first = addresses[lowest_lane(warp.active)];
  const ptx::Space space = in.mode<Addressing>().space;
  const bool is_global = space == ptx::Space::global ||
                         (space == ptx::Space::generic && space_of(first) == ptx::Space::global);
  if (is_global && !is_in_device_arena(first)) warp.environment->polled_host_memory = true;
  return &in + 1;
}

}  // namespace warpstep
