// Block barriers, cluster barriers and fences.
#include "interpreter/instructions/core/synchronization.hpp"

#include <fmt/core.h>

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
  if (!warp.reports_sync && !warp.reports_writes) try_forming_convoy(warp);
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

/// Memory is always coherent here, so a fence matters only to the checkers.
void fence(WarpContext& warp, const Instruction& in) {
  const auto mode = in.mode<AccessMode>();
  if (mode.scope == Scope::system) require_direct_memory(warp);
  if (!warp.reports_sync) return;
  warp.notify(SyncEvent{.lanes = warp.active, .order = mode.order, .scope = mode.scope});
}

struct ProxyFence {
  Proxy proxy;
  Order order;
  Scope scope;
};

/// All proxies see one memory here, so this too matters only to observers.
void fence_proxy(WarpContext& warp, const Instruction& in) {
  const auto mode = in.mode<ProxyFence>();
  if (!warp.reports_sync) return;
  warp.notify(SyncEvent{.kind = SyncEvent::Kind::proxy_fence,
                        .lanes = warp.active,
                        .order = mode.order,
                        .scope = mode.scope,
                        .proxy = mode.proxy});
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

void decode_proxy_fence(Decoder& decoder) {
  const auto proxy = decoder.take<Proxy>({{"alias", Proxy::alias},
                                          {"async", Proxy::async},
                                          {"async::generic", Proxy::async},
                                          {"tensormap::generic", Proxy::tensormap}});
  if (!proxy) decoder.reject("it needs .alias, .async, .async::generic or .tensormap::generic");
  for (const char* restriction : {"global", "shared::cta", "shared::cluster",
                                  "sync_restrict::shared::cta", "sync_restrict::shared::cluster"}) {
    if (proxy == Proxy::async) decoder.take(restriction);
  }
  AccessMode mode{.order = Order::acq_rel};
  take_order_and_scope(decoder, mode);
  // Only the acquiring side of a tensor map's fence names the map and its size.
  decoder.expect_operands(proxy == Proxy::tensormap && mode.order == Order::acquire ? 2 : 0);
  decoder.emit(straight<fence_proxy>, kFence.synchronizing(Sync::proxy_fence), {}, {})
      .with_mode(ProxyFence{*proxy, mode.order, mode.scope});
}

void decode_fence(Decoder& decoder) {
  for (const char* restriction :
       {"mbarrier_init", "sync_restrict::shared::cta", "sync_restrict::shared::cluster"}) {
    decoder.take(restriction);
  }
  AccessMode mode{.order = Order::acq_rel};
  take_order_and_scope(decoder, mode);
  decoder.emit(straight<fence>, kFence, {}, {}).with_mode(mode);
}

void decode_membar(Decoder& decoder) {
  decoder.take("gl");
  AccessMode mode{.order = Order::seq_cst};
  take_order_and_scope(decoder, mode);
  decoder.emit(straight<fence>, kFence, {}, {}).with_mode(mode);
}

constexpr std::array kInstructions = {
    InstructionSpec{"bar", decode_barrier<true>, ".sync .arrive .red; 16 named barriers"},
    InstructionSpec{"barrier", decode_barrier<false>, "as bar, with or without .aligned"},
    InstructionSpec{"barrier.cluster", decode_cluster_barrier, ".arrive .wait"},
    InstructionSpec{"fence", decode_fence, "every order and scope"},
    InstructionSpec{"membar", decode_membar, ".cta .gl .sys"},
    InstructionSpec{"fence.proxy", decode_proxy_fence, "no effect: all proxies see one memory"},
    InstructionSpec{"membar.proxy", decode_proxy_fence, "no effect: all proxies see one memory"},
};

}  // namespace

std::span<const InstructionSpec> synchronization_instructions() { return kInstructions; }

}  // namespace warpstep
