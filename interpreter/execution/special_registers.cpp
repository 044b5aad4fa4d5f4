#include "interpreter/execution/special_registers.hpp"

#include <algorithm>
#include <array>

#include "interpreter/execution/executor.hpp"
#include "interpreter/memory/address_map.hpp"

namespace warpstep {
namespace {

using Varies = SpecialRegister::Varies;
using Value = std::uint64_t;
using Thread = const ThreadView&;

constexpr Value kCyclesPerLoopTrip = 64;

const model::DeviceModel& gpu(Thread t) { return t.grid.program->gpu; }

Dim3 tid(Thread t) { return t.grid.launch().block.index_at(t.warp * kWarpSize + t.lane); }
Dim3 ntid(Thread t) { return t.grid.launch().block; }
Dim3 ctaid(Thread t) { return t.block.index; }
Dim3 nctaid(Thread t) { return t.grid.launch().grid; }
Dim3 cluster_nctaid(Thread t) { return t.grid.launch().cluster; }
Dim3 cluster_ctaid(Thread t) { return cluster_nctaid(t).index_at(t.block.cluster_rank); }

template <Dim3 (*Blocks)(Thread)>
Dim3 in_clusters(Thread t) {
  const Dim3 blocks = Blocks(t);
  const Dim3 cluster = cluster_nctaid(t);
  return {blocks.x / cluster.x, blocks.y / cluster.y, blocks.z / cluster.z};
}

template <Dim3 (*Vector)(Thread), std::uint32_t Dim3::*Part>
Value part(Thread t) {
  return Vector(t).*Part;
}

/// It counts the block's own loop trips, so it is the same in every mode and under every schedule.
Value cycles(Thread t) {
  const Value trips = t.block.quanta * kQuantum + (kQuantum - t.block.quantum);
  return t.block.clock + trips * kCyclesPerLoopTrip;
}
Value nanoseconds(Thread t) { return cycles(t) / 2; }

Value shared_bytes(Thread t) {
  return round_up(t.grid.program->static_shared_bytes + t.grid.launch().dynamic_shared_bytes,
                  gpu(t).multiprocessor.shared_granule);
}

template <Value Constant>
Value always(Thread /*t*/) {
  return Constant;
}

constexpr SpecialRegister word(std::string_view name, Varies varies, Value (*read)(Thread)) {
  return {name, varies, Width::word, read};
}

#define WARPSTEP_XYZ(name, varies, vector)             \
  word(name ".x", varies, part<vector, &Dim3::x>),     \
      word(name ".y", varies, part<vector, &Dim3::y>), \
      word(name ".z", varies, part<vector, &Dim3::z>)

// clang-format off
constexpr std::array kRegisters = {
  WARPSTEP_XYZ("%tid", Varies::by_thread, tid),
  WARPSTEP_XYZ("%ntid", Varies::by_launch, ntid),
  WARPSTEP_XYZ("%ctaid", Varies::by_block, ctaid),
  WARPSTEP_XYZ("%nctaid", Varies::by_launch, nctaid),
  WARPSTEP_XYZ("%clusterid", Varies::by_block, in_clusters<ctaid>),
  WARPSTEP_XYZ("%nclusterid", Varies::by_launch, in_clusters<nctaid>),
  WARPSTEP_XYZ("%cluster_ctaid", Varies::by_block, cluster_ctaid),
  WARPSTEP_XYZ("%cluster_nctaid", Varies::by_launch, cluster_nctaid),
  word("%cluster_ctarank", Varies::by_block, [](Thread t) -> Value { return t.block.cluster_rank; }),
  word("%cluster_nctarank", Varies::by_launch, [](Thread t) { return cluster_nctaid(t).volume(); }),
  SpecialRegister{"%is_explicit_cluster", Varies::by_launch, Width::predicate, [](Thread t) -> Value { return t.grid.launch().explicit_cluster; }},
  word("%laneid", Varies::by_thread, [](Thread t) -> Value { return t.lane; }),
  word("%lanemask_eq", Varies::by_thread, [](Thread t) -> Value { return lane_bit(t.lane); }),
  word("%lanemask_lt", Varies::by_thread, [](Thread t) -> Value { return first_lanes(t.lane); }),
  word("%lanemask_le", Varies::by_thread, [](Thread t) -> Value { return first_lanes(t.lane + 1); }),
  word("%lanemask_ge", Varies::by_thread, [](Thread t) -> Value { return ~first_lanes(t.lane); }),
  word("%lanemask_gt", Varies::by_thread, [](Thread t) -> Value { return ~first_lanes(t.lane + 1); }),
  word("%warpid", Varies::by_thread, [](Thread t) -> Value { return t.warp; }),
  word("%nwarpid", Varies::by_launch, [](Thread t) -> Value { return gpu(t).multiprocessor.threads / kWarpSize; }),
  word("%smid", Varies::by_block, [](Thread t) { return nctaid(t).place_of(ctaid(t)) % gpu(t).multiprocessors; }),
  word("%nsmid", Varies::by_launch, [](Thread t) -> Value { return gpu(t).multiprocessors; }),
  SpecialRegister{"%gridid", Varies::by_launch, Width::wide, [](Thread t) { return t.grid.number + 1; }},
  word("%dynamic_smem_size", Varies::by_launch, [](Thread t) -> Value { return t.grid.launch().dynamic_shared_bytes; }),
  word("%total_smem_size", Varies::by_launch, shared_bytes),
  word("%aggr_smem_size", Varies::by_launch, [](Thread t) { return shared_bytes(t) + kFirstSharedAddress; }),
  word("%reserved_smem_offset_end", Varies::by_launch, always<kFirstSharedAddress>),
  word("%reserved_smem_offset_cap", Varies::by_launch, always<kFirstSharedAddress>),
  // Cooperative groups find the grid's workspace here.
  word("%envreg1", Varies::by_launch, [](Thread t) { return t.grid.workspace >> 32; }),
  word("%envreg2", Varies::by_launch, [](Thread t) { return t.grid.workspace & 0xffffffff; }),
  word("%clock", Varies::by_time, [](Thread t) { return cycles(t) & 0xffffffff; }),
  word("%clock_hi", Varies::by_time, [](Thread t) { return cycles(t) >> 32; }),
  SpecialRegister{"%clock64", Varies::by_time, Width::wide, cycles},
  word("%globaltimer_lo", Varies::by_time, [](Thread t) { return nanoseconds(t) & 0xffffffff; }),
  word("%globaltimer_hi", Varies::by_time, [](Thread t) { return nanoseconds(t) >> 32; }),
  SpecialRegister{"%globaltimer", Varies::by_time, Width::wide, nanoseconds},
};
// clang-format on

#undef WARPSTEP_XYZ

constexpr SpecialRegister kZero = {"", Varies::by_launch, Width::wide, always<0>};

}  // namespace

std::span<const SpecialRegister> special_registers() { return kRegisters; }

const SpecialRegister* find_special_register(std::string_view name) {
  const auto* found = std::find_if(kRegisters.begin(), kRegisters.end(),
                                   [&](const SpecialRegister& reg) { return reg.name == name; });
  if (found != kRegisters.end()) return found;
  const bool reads_zero = name.starts_with("%envreg") || name.starts_with("%pm") ||
                          name.starts_with("%reserved_smem_offset") ||
                          name.starts_with("%locality_domain_") || name == "%current_graph_exec" ||
                          name.ends_with("id.w");
  return reads_zero ? &kZero : nullptr;
}

}  // namespace warpstep
