#include "interpreter/checks/tensor/tensor_use.hpp"

namespace warpstep::checks {
namespace {

using Hazard = TensorHazard;
using Kind = TensorUse::Kind;

/// Whether a clock covers what the use's thread, or any of its warp, did at this time.
bool covers(const VectorClock& clock, const TensorUse& use, Time time) {
  const LaneMask lanes = use.is_task() ? lane_bit(use.party.thread % kWarpSize) : kAllLanes;
  const LaneMask known =
      clock.lanes_at(use.block, time) | clock.lanes_at(warp_key(use.block, use.warp()), time);
  return time != 0 && (known & lanes) != 0;
}

bool knows_end(const VectorClock& clock, const TensorUse& task) {
  for (const TensorUse* each = &task; each != nullptr; each = each->successor.get()) {
    const TimelineId key = product_key(each->block, each->warp());
    if (each->commit != 0 && clock.lanes_at(key, each->commit) != 0) return true;
  }
  return false;
}

/// The pairs that the manual lists.
bool is_pipelined(const TensorUse& earlier, const TensorUse& later) {
  if (later.kind == Kind::product)
    return earlier.kind != Kind::product || earlier.accumulator == later.accumulator;
  if (later.kind == Kind::row_copy) return earlier.kind == Kind::shift;
  return later.kind == Kind::shift && earlier.kind == Kind::product;
}

Hazard missing_fence(const TensorUse& earlier, const TensorUse& later, const TensorClocks& clocks) {
  if (!covers(clocks.now, earlier, earlier.fenced)) return Hazard::no_fence_before;
  const bool is_fenced = later.kind == Kind::free || covers(clocks.fenced, earlier, earlier.fenced);
  return is_fenced ? Hazard::none : Hazard::no_fence_after;
}

Hazard after_task(const TensorUse& task, const TensorUse& later, const TensorClocks& clocks,
                  bool is_strict) {
  const bool has_ended = knows_end(clocks.now, task);
  const bool is_queued_behind = later.is_task() && covers(clocks.now, task, task.issued);
  if (!has_ended && !is_queued_behind) {
    if (later.is_task()) return Hazard::unsynchronized;
    return task.commit == 0 ? Hazard::uncommitted : Hazard::unawaited_task;
  }
  if (!is_strict || later.kind == Kind::free || knows_end(clocks.fenced, task)) return Hazard::none;
  if (!is_queued_behind || !is_pipelined(task, later))
    return has_ended ? Hazard::no_fence_after : Hazard::unpipelined;
  const bool is_own = task.block == later.block && task.party.thread == later.party.thread;
  return is_own ? Hazard::none : missing_fence(task, later, clocks);
}

Hazard after_transfer(const TensorUse& transfer, const TensorUse& later, const TensorClocks& clocks,
                      bool is_strict) {
  const bool is_own = transfer.block == later.block && transfer.warp() == later.warp();
  const auto is_past = [&](Time time) {
    return time != 0 && (is_own || covers(clocks.now, transfer, time));
  };
  if (!is_past(transfer.issued)) return Hazard::unsynchronized;
  if (is_past(transfer.awaited))
    return is_strict && !is_own ? missing_fence(transfer, later, clocks) : Hazard::none;
  const bool is_harmless = is_past(transfer.used) || later.kind == Kind::free ||
                           (is_own && transfer.kind == Kind::store && later.kind == Kind::store);
  if (is_harmless && !is_strict) return Hazard::none;
  return transfer.kind == Kind::load ? Hazard::unawaited_load : Hazard::unawaited_store;
}

}  // namespace

TensorHazard hazard_between(const TensorUse& earlier, const TensorUse& later,
                            const TensorClocks& clocks, bool is_strict) {
  return earlier.is_task() ? after_task(earlier, later, clocks, is_strict)
                           : after_transfer(earlier, later, clocks, is_strict);
}

}  // namespace warpstep::checks
