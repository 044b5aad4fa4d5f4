#include "interpreter/checks/races/diagnosis.hpp"

#include "interpreter/checks/races/causes.hpp"

namespace warpstep::checks {
namespace {

using Reach = RaceTraits::Reach;

constexpr std::string_view kByLane = " by another lane of the warp";
constexpr std::string_view kByWarp = " by another warp of the block";
constexpr std::string_view kNoBarrier = "no barrier";
constexpr std::string_view kNoWait = "no wait";

/// What makes an access in a kernel, which decides how it is waited for.
enum class Unit : std::uint8_t {
  thread,
  thread_copy,
  bulk_load,
  bulk_store,
  tensor_core,
  tensor_task
};

Unit unit_of(const Access& access, const Object& object, const CodeSites& sites) {
  if (access.actor != Actor::async_copy) return Unit::thread;
  const Effects& effects = sites[access.site].effects();
  if (effects.sync == Sync::tensor) return Unit::tensor_task;
  if (effects.undefined == UndefinedBits::multiplied) return Unit::tensor_core;
  if (effects.proxy != Proxy::async) return Unit::thread_copy;
  const bool is_shared = object.space == ptx::Space::shared;
  return access.writes() == is_shared ? Unit::bulk_load : Unit::bulk_store;
}

/// For an operation that something else has overtaken.
std::string_view how_to_wait_for(Unit unit, const Access& access) {
  if (unit == Unit::tensor_task) {
    return "Have the thread that issues tcgen05.mma or tcgen05.cp run tcgen05.commit, and wait on "
           "that mbarrier before the stage is written again.";
  }
  if (unit == Unit::tensor_core) {
    return "Wait for the product with wgmma.wait_group before its stage is released, and for that "
           "release before the stage is written again.";
  }
  if (unit == Unit::thread_copy) {
    return "Wait for the copy with cp.async.wait_group, or on its mbarrier, and then "
           "__syncthreads() if other threads touch its bytes.";
  }
  if (unit == Unit::bulk_load) {
    return "Wait on the copy's mbarrier, for this phase's parity and with expect_tx counting all "
           "its bytes, before touching them.";
  }
  return access.writes()
             ? "Commit the store and wait with cp.async.bulk.wait_group, without .read, "
               "then synchronise, before touching what it writes."
             : "Commit the store and wait with cp.async.bulk.wait_group.read, then "
               "synchronise, before its source is written again.";
}

/// For an operation that lands after the other access. It may have been issued before that.
std::string_view how_to_order(Unit unit) {
  if (unit == Unit::thread_copy) {
    return "Wait for the copy with cp.async.wait_group and __syncthreads() before its bytes are "
           "used, and put __syncthreads() between their last use and the next copy.";
  }
  if (unit == Unit::bulk_load) {
    return "Wait on the copy's mbarrier before its bytes are used. Before issuing it, wait until "
           "their last users are done: on the stage's empty mbarrier, or at __syncthreads().";
  }
  if (unit == Unit::bulk_store) {
    return "Put __syncthreads() or a named barrier between the writes and the store, and wait for "
           "it with cp.async.bulk.wait_group before its bytes are touched again.";
  }
  if (unit == Unit::tensor_task) {
    return "Put __syncthreads(), or a wait on the stage's mbarrier, between the writes of a matrix "
           "and the tcgen05.mma or tcgen05.cp that reads it. Wait on the mbarrier of its "
           "tcgen05.commit before the next writes.";
  }
  return "Put __syncthreads(), or a wait on the stage's mbarrier, between the writes of a matrix "
         "and the wgmma that reads it.";
}

Diagnosis diagnose_operation(const Access& later, const Access& earlier, const Object& object,
                             const CodeSites& sites) {
  const Unit later_unit = unit_of(later, object, sites);
  const Unit earlier_unit = unit_of(earlier, object, sites);
  // A block numbers its operations as it issues them.
  const bool was_overtaken = later_unit != Unit::thread && earlier_unit != Unit::thread &&
                             earlier.in_block_of(later) && later.time < earlier.time;
  if (was_overtaken) {
    return {" that was issued while it was in flight", how_to_wait_for(later_unit, later), kNoWait};
  }
  if (earlier_unit != Unit::thread) {
    return {" that may still be in flight", how_to_wait_for(earlier_unit, earlier), kNoWait};
  }
  return {earlier.in_block_of(later) ? " in the same block" : " in another block",
          how_to_order(later_unit), kNoWait};
}

/// How its kernel synchronises elsewhere tells what it most likely meant to do here.
bool uses(const Access& access, const CodeSites& sites, Sync sync) {
  return access.in_kernel() && sites[access.site].program->has(sync);
}

bool may_use_flags(const Access& access, const CodeSites& sites) {
  return uses(access, sites, Sync::strong_access) || uses(access, sites, Sync::acquire) ||
         uses(access, sites, Sync::release);
}

std::string_view fix_for_host(const Access& earlier, const CodeSites& sites) {
  if (may_use_flags(earlier, sites)) {
    return "Synchronise with the stream, or with an event, before the host touches the memory. If "
           "it polls a flag instead, put __threadfence_system() between the data and the flag.";
  }
  return "Synchronise with the stream, or with an event, before the host touches the memory.";
}

std::string_view fix_for_streams(const Access& later, const Access& earlier,
                                 const CodeSites& sites) {
  if (may_use_flags(later, sites) && may_use_flags(earlier, sites)) {
    return "Record an event after one and make the other's stream wait for it; or, around a flag, "
           "put __threadfence() between the data and the flag on both sides.";
  }
  return "Record an event after one and make the other's stream wait for it (in a graph, add an "
         "edge), or use one stream.";
}

std::string_view fix_for_blocks(const Access& later, const Access& earlier,
                                const MemoryPlace& where, const CodeSites& sites) {
  if (std::min(later.strength, earlier.strength) != Strength::weak) {
    return "Give both atomics a scope that includes both threads.";
  }
  if (where.object->space == ptx::Space::shared) {
    return "Put the cluster's barrier, cluster.sync(), between the two.";
  }
  if (where.launch != nullptr && where.launch->cooperative) {
    return "Put grid.sync() between the two, or make both atomic.";
  }
  if (later.strength != earlier.strength) {
    return "Make both accesses atomic, or move the plain one to an earlier launch or a later one: "
           "__syncthreads() does not reach other blocks.";
  }
  if (may_use_flags(later, sites)) {
    return "Around a flag or lock, put __threadfence() between the data and the flag on both "
           "sides, or use release and acquire at device scope. Else use atomics or separate "
           "buffers.";
  }
  return "Blocks run in no order: use atomics such as atomicAdd, separate buffers for input and "
         "output, or two launches.";
}

std::string_view fix_for_warps(const Access& later, const CodeSites& sites) {
  if (uses(later, sites, Sync::mbarrier)) {
    return "Put one access before the arrival at an mbarrier and the other after the wait for that "
           "phase, or a named barrier or __syncthreads() between the two.";
  }
  if (uses(later, sites, Sync::named_barrier)) {
    return "Put __syncthreads() between the two, or a named barrier that the first thread arrives "
           "at and the second waits at.";
  }
  return "Put __syncthreads() between the two, or make both atomic.";
}

}  // namespace

Diagnosis diagnose(const Access& later, const Conflict& conflict, const MemoryPlace& where,
                   const CodeSites& sites) {
  if (const std::optional<Explanation> known = explain(later, conflict)) {
    return {known->circumstance, known->fix};
  }
  const Access& earlier = conflict.earlier;
  if (later.actor == Actor::host) {
    return {" that the host has not waited for", fix_for_host(earlier, sites)};
  }
  if (later.work != earlier.work) {
    return {" in another stream", fix_for_streams(later, earlier, sites)};
  }
  if (earlier.actor == Actor::async_copy || later.actor == Actor::async_copy) {
    return diagnose_operation(later, earlier, *where.object, sites);
  }
  if (!earlier.in_block_of(later)) {
    return {" in another block", fix_for_blocks(later, earlier, where, sites), {}, Reach::blocks};
  }
  if (earlier.warp != later.warp && earlier.site == later.site && later.writes()) {
    return {kByWarp,
            "Give each thread its own element, let one thread write, or use an atomic such as "
            "atomicAdd. If they are different turns of a loop, put __syncthreads() between them.",
            kNoBarrier, Reach::warps};
  }
  if (earlier.warp != later.warp) {
    return {kByWarp, fix_for_warps(later, sites), kNoBarrier, Reach::warps};
  }
  if (conflict.simultaneous) {
    return {kByLane,
            "No barrier can part the lanes of one store: give each thread its own element, let "
            "one thread write, or use an atomic such as atomicAdd.",
            kNoBarrier, Reach::statement};
  }
  return {kByLane,
          "Lanes need not run in lockstep: put __syncwarp() between the two, or make both atomic.",
          kNoBarrier, Reach::lanes};
}

}  // namespace warpstep::checks
