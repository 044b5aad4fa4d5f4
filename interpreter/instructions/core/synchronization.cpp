// Block barriers, cluster barriers, fences and dependencies between grids.
#include "interpreter/instructions/core/synchronization.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "interpreter/access/general.hpp"
#include "interpreter/execution/barriers.hpp"
#include "interpreter/execution/convoy.hpp"
#include "interpreter/execution/executor.hpp"
#include "interpreter/execution/paths.hpp"
#include "interpreter/instructions/core/memory_operands.hpp"
#include "interpreter/instructions/function_builder.hpp"

namespace warpstep {
namespace {

using ptx::Type;
using Reduction = BarrierMode::Reduction;
using Restriction = SyncEvent::Restriction;

constexpr Effects kFence = Effects::query(UndefinedBits::none).synchronizing(Sync::fence);

/// Operands: a reduction's result and its predicate, then the barrier and the thread count.
template <bool Reduces>
[[gnu::noinline]] const Instruction* arrive(WarpContext& warp, const Instruction& in) {
  constexpr unsigned kFirst = Reduces ? 2 : 0;
  const auto mode = in.mode<BarrierMode>();
  const unsigned lane = lowest_lane(warp.active);
  const std::uint32_t id = warp.row<std::uint32_t>(in.slots[kFirst])[lane];
  const std::uint32_t threads =
      mode.has_thread_count ? warp.row<std::uint32_t>(in.slots[kFirst + 1])[lane] : 0;
  if (id >= kBarrierCount || threads % kWarpSize != 0) {
    warp.fault(Fault::Kind::illegal_instruction, lane,
               fmt::format("barrier {} for {} threads: there are 16, and they count whole warps",
                           id, threads));
  }
  disband_convoy(warp);
  Barrier& barrier = warp.block->barriers[id];
  barrier.expected = threads;
  if constexpr (Reduces) {
    barrier.voters += lane_count(warp.active);
    barrier.ayes += lane_count(warp.active & warp.predicate(in.slots[1]));
  }
  const auto number = static_cast<std::uint8_t>(id);
  if (warp.reports_sync) {
    warp.notify(SyncEvent{.kind = SyncEvent::Kind::barrier_arrive,
                          .lanes = warp.active,
                          .barrier = number,
                          .thread_count = threads,
                          .waits = mode.waits,
                          .aligned = mode.aligned});
  }
  Warp& state = *warp.warp;
  if (mode.waits) {
    wait_at_barrier(state.paths.back(), in, number);
  } else {
    state.paths.back().next = &in + 1;
  }
  const bool whole_warp = warp.active == state.live || !mode.waits ||
                          !warp.environment->independent_threads ||
                          waiting_lanes(state, Wait::barrier, number) == state.live;
  const bool opened = whole_warp && arrive_at_barrier(warp, id);
  return warp.leave(opened ? Pause::reschedule : Pause::switch_path);
}

[[gnu::noinline]] const Instruction* open_and_pass_on(WarpContext& warp) {
  open_barrier(warp, 0);
  try_forming_convoy(warp);
  return pass_on(warp, *warp.block, warp.block->ready_warps);
}

/// The usual case of __syncthreads(): a whole warp waits at barrier 0 for all the others.
const Instruction* wait_with_whole_warp(WarpContext& warp, const Instruction& in) {
  Block& block = *warp.block;
  Barrier& barrier = block.barriers[0];
  Path& path = warp.warp->paths.front();
  const std::uint32_t own = lane_bit(warp.warp->index);
  const std::uint32_t arrived = barrier.arrived | own;
  const std::uint32_t ready = block.ready_warps & ~own;
  wait_at_barrier(path, in, 0);
  barrier.arrived = arrived;
  barrier.expected = 0;
  block.busy_barriers |= 1;
  block.ready_warps = ready;
  return (block.live_warps & ~arrived) == 0 ? open_and_pass_on(warp) : pass_on(warp, block, ready);
}

[[gnu::noinline]] const Instruction* wait_for_block(WarpContext& warp, const Instruction& in) {
  if (const Instruction* next = lead_convoy(warp, in)) return next;
  if (!may_pass_on(warp)) return arrive<false>(warp, in);
  if (warp.reports_sync) {
    warp.notify(SyncEvent{.kind = SyncEvent::Kind::barrier_arrive,
                          .lanes = warp.active,
                          .aligned = in.mode<BarrierMode>().aligned});
  }
  return wait_with_whole_warp(warp, in);
}

const Instruction* synchronize_block(WarpContext& warp, const Instruction& in) {
  return can_follow_convoy(warp, in) ? follow_convoy(warp) : wait_for_block(warp, in);
}

const Instruction* arrive_in_cluster(WarpContext& warp, const Instruction& in) {
  warp.notify(SyncEvent{.kind = SyncEvent::Kind::cluster_arrive,
                        .lanes = warp.active,
                        .order = in.mode<Order>(),
                        .scope = Scope::cluster});
  warp.warp->cluster_arrived |= warp.active;
  warp.warp->paths.back().next = &in + 1;
  return warp.leave(try_open_cluster_barrier(warp) ? Pause::reschedule : Pause::switch_path);
}

const Instruction* wait_for_cluster(WarpContext& warp, const Instruction& in) {
  if ((warp.warp->cluster_arrived & warp.active) == 0) return &in + 1;
  Path& path = warp.warp->paths.back();
  path.next = &in;
  path.wait = Wait::cluster_barrier;
  return warp.leave(Pause::switch_path);
}

void leave_cluster_barrier(WarpContext& warp, const Instruction& /*in*/) {
  warp.notify(SyncEvent{.kind = SyncEvent::Kind::cluster_leave,
                        .lanes = warp.active,
                        .order = Order::acquire,
                        .scope = Scope::cluster});
}

struct FenceMode {
  Order order = Order::acq_rel;
  Scope scope = Scope::gpu;
  Proxy proxy = Proxy::generic;
  Restriction restriction = Restriction::none;
};

/// Memory is always coherent here, so a fence matters only to the checkers. Its source, if it has
/// one, is the address of a tensor map.
void fence(WarpContext& warp, const Instruction& in) {
  const auto mode = in.mode<FenceMode>();
  const bool is_generic = mode.proxy == Proxy::generic;
  if (is_generic && mode.scope == Scope::system) require_direct_memory(warp);
  if (!warp.reports_sync) return;
  SyncEvent event{.kind = is_generic ? SyncEvent::Kind::fence : SyncEvent::Kind::proxy_fence,
                  .lanes = warp.active,
                  .order = mode.order,
                  .scope = mode.scope,
                  .proxy = mode.proxy,
                  .restriction = mode.restriction};
  if (in.info->sources().empty()) return warp.notify(event);
  for (LaneMask left = warp.active; left != 0; left &= ~event.lanes) {
    event.address = warp.get(in, 0, lowest_lane(left));
    event.lanes = 0;
    for (const unsigned lane : EachLane{left}) {
      if (warp.get(in, 0, lane) == event.address) event.lanes |= lane_bit(lane);
    }
    warp.notify(event);
  }
}

void launch_dependents(WarpContext& warp, const Instruction& /*in*/) {
  if (std::exchange(warp.block->has_triggered, true)) return;
  if (warp.reports_sync)
    warp.notify(SyncEvent{.kind = SyncEvent::Kind::trigger, .lanes = warp.active});
  // The scheduler gets the chance to start them.
  if (warp.random() != nullptr) warp.switch_wanted = true;
}

const Instruction* wait_for_prerequisites(WarpContext& warp, const Instruction& in) {
  if (!warp.grid->has_prerequisites) return &in + 1;
  disband_convoy(warp);
  Path& path = warp.warp->paths.back();
  path.next = &in;
  path.wait = Wait::prerequisites;
  return warp.leave(Pause::switch_path);
}

void leave_grid_wait(WarpContext& warp, const Instruction& /*in*/) {
  if (warp.reports_sync)
    warp.notify(SyncEvent{.kind = SyncEvent::Kind::grid_wait, .lanes = warp.active});
}

UndefinedBits undefined_bits_of(Reduction reduction) {
  if (reduction == Reduction::none) return UndefinedBits::none;
  if (reduction == Reduction::count) return UndefinedBits::vote_count;
  return reduction == Reduction::all ? UndefinedBits::vote_all : UndefinedBits::vote_any;
}

template <bool AlwaysAligned>
void decode_barrier(Decoder& decoder) {
  decoder.take("cta");
  BarrierMode mode{.waits = !decoder.take("arrive"),
                   .aligned = decoder.take("aligned") || AlwaysAligned};
  Values results;
  if (decoder.take("red")) {
    mode.reduction =
        decoder
            .take<Reduction>(
                {{"popc", Reduction::count}, {"and", Reduction::all}, {"or", Reduction::any}})
            .value_or(Reduction::none);
    if (mode.reduction == Reduction::none) decoder.reject("it names no reduction");
    results = {decoder.destination(0, decoder.take_type({Type::u32, Type::pred}))};
  } else if (mode.waits && !decoder.take("sync")) {
    decoder.reject("it has none of .sync, .arrive and .red");
  }
  const std::size_t first = results.size();
  const std::size_t least = 1 + 2 * first;
  decoder.expect_operands(least, least + 1);
  mode.has_thread_count = decoder.operand_count() > least;
  if (!mode.waits) decoder.emit_warp_convergence();
  const Value id = decoder.source(first, Type::u32);
  Values sources = {id, mode.has_thread_count ? decoder.source(first + 1, Type::u32) : id};
  if (first != 0) {
    sources.insert(sources.begin(), decoder.source(decoder.operand_count() - 1, Type::pred));
  }
  const bool is_plain =
      mode.waits && !mode.has_thread_count && id == decoder.constant(0, Width::word);
  const Handler run = first != 0 ? arrive<true> : is_plain ? synchronize_block : arrive<false>;
  const Effects effects =
      Effects::action(undefined_bits_of(mode.reduction))
          .synchronizing(mode.has_thread_count ? Sync::named_barrier : Sync::block)
          .with_roles(0, 2);
  decoder.emit(run, effects, results, sources).with_mode(mode).may_wait = true;
}

void decode_cluster_barrier(Decoder& decoder) {
  decoder.take("aligned");
  constexpr Effects kEffects = Effects::action(UndefinedBits::none).synchronizing(Sync::cluster);
  if (decoder.take("arrive")) {
    decoder.take("release");
    const Order order = decoder.take("relaxed") ? Order::relaxed : Order::release;
    decoder.emit(arrive_in_cluster, kEffects, {}, {}).with_mode(order).may_wait = true;
    return;
  }
  if (!decoder.take("wait")) decoder.reject("it has neither .arrive nor .wait");
  decoder.take("acquire");
  decoder.emit(wait_for_cluster, kEffects, {}, {}).may_wait = true;
  decoder.emit(straight<leave_cluster_barrier>, kEffects, {}, {});
}

FenceMode take_fence(Decoder& decoder, Order order) {
  AccessMode mode{.order = order};
  take_order_and_scope(decoder, mode);
  const auto restriction =
      decoder.take<Restriction>({{"mbarrier_init", Restriction::mbarrier_init},
                                 {"global", Restriction::global},
                                 {"shared::cta", Restriction::shared},
                                 {"shared::cluster", Restriction::shared},
                                 {"sync_restrict::shared::cta", Restriction::shared},
                                 {"sync_restrict::shared::cluster", Restriction::shared},
                                 {"sync_restrict::shared::cluster::read", Restriction::shared},
                                 {"sync_restrict::read", Restriction::none}});
  return {mode.order, mode.scope, Proxy::generic, restriction.value_or(Restriction::none)};
}

void decode_proxy_fence(Decoder& decoder) {
  const auto proxy = decoder.take<Proxy>({{"alias", Proxy::alias},
                                          {"async", Proxy::async},
                                          {"async::generic", Proxy::async},
                                          {"tensormap::generic", Proxy::tensormap}});
  if (!proxy) decoder.reject("it needs .alias, .async, .async::generic or .tensormap::generic");
  FenceMode mode = take_fence(decoder, Order::acq_rel);
  mode.proxy = *proxy;
  // Only the acquiring side of a tensor map's fence names the map and its size.
  const bool names_map = proxy == Proxy::tensormap && mode.order == Order::acquire;
  decoder.expect_operands(names_map ? 2 : 0);
  const Values map =
      names_map ? Values{decoder.address(decoder.operand(0), ptx::Space::generic)} : Values{};
  decoder
      .emit(straight<fence>, kFence.synchronizing(Sync::proxy_fence).with_roles(map.size()), {},
            map)
      .with_mode(mode);
}

void decode_fence(Decoder& decoder) {
  if (std::ranges::count(decoder.modifiers(), "alias") != 0) return decode_proxy_fence(decoder);
  decoder.emit(straight<fence>, kFence, {}, {}).with_mode(take_fence(decoder, Order::acq_rel));
}

void decode_membar(Decoder& decoder) {
  decoder.take("gl");
  decoder.emit(straight<fence>, kFence, {}, {}).with_mode(take_fence(decoder, Order::seq_cst));
}

void decode_griddepcontrol(Decoder& decoder) {
  constexpr Effects kEffects = Effects::action(UndefinedBits::none).synchronizing(Sync::grids);
  if (decoder.take("launch_dependents")) {
    decoder.emit(straight<launch_dependents>, kEffects, {}, {});
    return;
  }
  if (!decoder.take("wait")) decoder.reject("it has neither .launch_dependents nor .wait");
  decoder.emit(wait_for_prerequisites, kEffects, {}, {}).may_wait = true;
  decoder.emit(straight<leave_grid_wait>, kEffects, {}, {});
}

constexpr std::array kInstructions = {
    InstructionSpec{"bar", decode_barrier<true>, ".sync .arrive .red; 16 named barriers"},
    InstructionSpec{"barrier", decode_barrier<false>, "as bar, with or without .aligned"},
    InstructionSpec{"barrier.cluster", decode_cluster_barrier, ".arrive .wait"},
    InstructionSpec{"fence", decode_fence, "every order and scope; .alias"},
    InstructionSpec{"membar", decode_membar, ".cta .gl .sys"},
    InstructionSpec{"fence.proxy", decode_proxy_fence, ".async .tensormap .alias"},
    InstructionSpec{"membar.proxy", decode_proxy_fence, ".alias"},
    InstructionSpec{"griddepcontrol", decode_griddepcontrol, ".launch_dependents .wait"},
};

}  // namespace

std::span<const InstructionSpec> synchronization_instructions() { return kInstructions; }

}  // namespace warpstep
