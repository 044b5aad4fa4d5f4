#include "interpreter/instructions/async/pending_copies.hpp"

#include <algorithm>
#include <utility>

#include "interpreter/access/general.hpp"
#include "interpreter/execution/misuse.hpp"
#include "interpreter/instructions/async/barrier_ledger.hpp"

namespace warpstep::async {
namespace {

using Kind = AsyncEvent::Kind;

/// Under a seed, each copy has one chance in this many to land when another starts.
constexpr std::uint64_t kEarlyLandingOdds = 4;

struct PendingCopy {
  /// Says which operation it is, and whose.
  AsyncEvent identity;
  std::optional<Queue> queue;
  std::uint32_t group = 0;
  std::optional<SharedPlace> barrier;
  Payload payload;
  Party party;

  LaneMask unlanded = 0;
  /// Lanes that nothing has waited for in any way.
  LaneMask unawaited = 0;
  /// Lanes that have not waited for the whole of its group.
  LaneMask unretired = 0;

  [[nodiscard]] AsyncEvent event(Kind kind, LaneMask lanes) const {
    AsyncEvent result = identity;
    result.kind = kind;
    result.lanes = lanes;
    return result;
  }
  [[nodiscard]] bool is_in(std::uint32_t warp, Queue wanted) const {
    return identity.issuer.warp == warp && queue == wanted;
  }
};

/// What cp.async.mbarrier.arrive leaves to be done.
struct Arrival {
  SharedPlace barrier;
  std::uint32_t warp = 0;
  LaneMask lanes = 0;
  /// It follows the lanes' thread copies up to this operation.
  std::uint64_t last_operation = 0;

  [[nodiscard]] bool follows(const PendingCopy& copy) const {
    return copy.is_in(warp, Queue::thread_copies) && copy.identity.operation <= last_operation;
  }
};

/// What one block has issued, oldest first.
struct PendingCopies {
  std::uint64_t last_operation = 0;
  std::vector<PendingCopy> copies;
  std::vector<Arrival> arrivals;
  /// Landed and awaited, but observers must still hear if a wait for their group comes.
  std::vector<PendingCopy> unretired;
};

struct CommittedGroups {
  std::array<Lanes<std::uint32_t>, 2> counts{};
};

Lanes<std::uint32_t>& committed(const WarpContext& warp, Queue queue) {
  return warp.warp->attachments.get<CommittedGroups>().counts[static_cast<unsigned>(queue)];
}

std::uint32_t commits_since(Block& home, const PendingCopy& copy) {
  if (!copy.queue) return 0;
  const auto& groups = home.warps[copy.identity.issuer.warp].attachments.get<CommittedGroups>();
  return groups.counts[static_cast<unsigned>(*copy.queue)][lowest_lane(copy.unawaited)] -
         copy.group;
}

void tell(WarpContext& warp, const PendingCopy& copy, Kind kind, LaneMask lanes) {
  if (warp.reports_sync) warp.notify(copy.event(kind, lanes));
}

/// The copy engine changes the mbarrier, not the warp that happens to run: no access is reported.
std::byte* bytes_of(const WarpContext& warp, SharedPlace barrier) {
  return warp.cluster_block(barrier.rank).shared.data() + barrier.offset;
}

/// Works on the pending copies of one block of the running warp's cluster.
class Engine {
 public:
  Engine(WarpContext& warp, Block& home)
      : warp_(warp), rank_(home.cluster_rank), pending_(home.attachments.get<PendingCopies>()) {}

  void start(const Instruction& in, LaneMask lanes, PendingCopy copy) {
    copy.identity = {
        .operation = ++pending_.last_operation, .issuer = warp_.ref(), .instruction = &in};
    copy.party = Party::at(warp_, in, lowest_lane(lanes));
    copy.unlanded = copy.unawaited = lanes;
    copy.unretired = copy.queue ? lanes : 0;
    PendingCopy& started = pending_.copies.emplace_back(std::move(copy));
    tell(warp_, started, Kind::issue, lanes);
    // A fault then belongs to the instruction that caused it.
    if (!is_deliverable(warp_, started.payload)) land(started, lanes);
    if (Random* random = warp_.random()) {
      for (PendingCopy& each : pending_.copies) {
        if (each.unlanded != 0 && random->one_in(kEarlyLandingOdds)) land(each, kAllLanes);
      }
      sweep();
    }
  }

  void retire(Queue queue, std::uint32_t spared, bool reads_only) {
    for (PendingCopy& copy : pending_.copies) retire(copy, queue, spared, reads_only);
    if (!reads_only) {
      for (PendingCopy& copy : pending_.unretired) retire(copy, queue, spared, false);
      std::erase_if(pending_.unretired, [this](const PendingCopy& each) { return forget(each); });
    }
    sweep();
  }

  void land_copies_for(SharedPlace barrier, unsigned phase) {
    const auto is_wanted = [&](const std::optional<SharedPlace>& target) {
      return target == barrier && BarrierState::at(bytes_of(warp_, barrier)).phase == phase;
    };
    for (PendingCopy& copy : pending_.copies) {
      if (is_wanted(copy.barrier)) land(copy, kAllLanes);
    }
    for (Arrival& arrival : pending_.arrivals) {
      if (is_wanted(arrival.barrier)) perform(arrival);
    }
    sweep();
  }

  void drain() {
    for (const PendingCopy& copy : pending_.copies) check_outlives_block(copy);
    for (Arrival& arrival : pending_.arrivals) perform(arrival);
    for (PendingCopy& copy : pending_.copies) land(copy, kAllLanes);
    for (const auto* list : {&pending_.copies, &pending_.unretired}) {
      for (const PendingCopy& copy : *list) tell(warp_, copy, Kind::forget, 0);
    }
    pending_ = {.last_operation = pending_.last_operation};
  }

 private:
  /// A GPU waits for a thread's own copies when it ends, but not for the copy engine's. What goes
  /// to another block is for that one to wait for.
  void check_outlives_block(const PendingCopy& copy) {
    const Payload& payload = copy.payload;
    if (payload.agent != Agent::bulk_copy || payload.pieces.empty()) return;
    if (copy.barrier && copy.barrier->rank != rank_) return;
    const Piece& first = payload.pieces.front();
    report(warp_, {.kind = outliving(copy),
                   .party = copy.party,
                   .number = SharedPlace::of(warp_, copy.barrier ? first.to : first.from).offset});
  }

  /// CUTLASS's kernels for sm_100 end as soon as they have committed their last store.
  [[nodiscard]] Misuse::Kind outliving(const PendingCopy& copy) const {
    if (copy.barrier) return Misuse::Kind::load_outlives_block;
    const bool is_excused =
        warp_.grid->program->has(Sync::tensor) && commits_since(*warp_.block, copy) != 0;
    return is_excused ? Misuse::Kind::committed_store_outlives_block
                      : Misuse::Kind::store_outlives_block;
  }

  void land(PendingCopy& copy, LaneMask wanted) {
    const LaneMask lanes = copy.unlanded & wanted;
    if (lanes == 0) return;
    tell(warp_, copy, Kind::land_begin, lanes);
    deliver(warp_, copy.payload, lanes, rank_);
    tell(warp_, copy, Kind::land_end, lanes);
    copy.unlanded &= ~lanes;
    if (!copy.barrier) return;
    signal(copy, lanes, *copy.barrier);
    std::byte* bytes = bytes_of(warp_, *copy.barrier);
    BarrierState state = BarrierState::at(bytes);
    state.bytes_due -= copy.payload.bytes();
    settle(warp_, *copy.barrier, bytes, state);
  }

  void signal(PendingCopy& copy, LaneMask lanes, SharedPlace barrier) {
    AsyncEvent event = copy.event(Kind::signal, lanes);
    // Only st.async and red.async, which carry values, complete with a release.
    event.order = copy.payload.values.empty() ? Order::relaxed : Order::release;
    announce(warp_, barrier, event);
    copy.unawaited &= ~lanes;
  }

  void retire(PendingCopy& copy, Queue queue, std::uint32_t spared, bool reads_only) {
    if (!copy.is_in(warp_.warp->index, queue)) return;
    const Lanes<std::uint32_t>& counts = committed(warp_, queue);
    LaneMask lanes = 0;
    for (const unsigned lane : EachLane{copy.unretired & warp_.active}) {
      if (counts[lane] - copy.group > spared) lanes |= lane_bit(lane);
    }
    if (lanes == 0) return;
    land(copy, lanes);
    // It may be forgotten by the time that the arrivals which follow it are made.
    for (const Arrival& arrival : pending_.arrivals) {
      if (arrival.follows(copy) && (lanes & arrival.lanes) != 0)
        signal(copy, lanes & arrival.lanes, arrival.barrier);
    }
    AsyncEvent event = copy.event(Kind::retire, lanes);
    event.reads_only = reads_only;
    if (warp_.reports_sync) warp_.notify(event);
    copy.unawaited &= ~lanes;
    if (!reads_only) copy.unretired &= ~lanes;
  }

  void perform(Arrival& arrival) {
    for (PendingCopy& copy : pending_.copies) {
      const LaneMask lanes = (copy.unretired | copy.unawaited) & arrival.lanes;
      if (lanes != 0 && arrival.follows(copy)) {
        land(copy, lanes);
        signal(copy, lanes, arrival.barrier);
      }
    }
    std::byte* bytes = bytes_of(warp_, arrival.barrier);
    for (const unsigned lane : EachLane{std::exchange(arrival.lanes, 0)}) {
      BarrierState state = BarrierState::at(bytes);
      if (state.pending == 0) {
        warp_.fault(Fault::Kind::trap, lane,
                    "cp.async.mbarrier.arrive makes more arrivals than the mbarrier expects");
      }
      --state.pending;
      settle(warp_, arrival.barrier, bytes, state);
    }
  }

  bool forget(const PendingCopy& copy) {
    if (copy.unretired != 0) return false;
    tell(warp_, copy, Kind::forget, 0);
    return true;
  }

  void sweep() {
    std::erase_if(pending_.arrivals, [](const Arrival& arrival) { return arrival.lanes == 0; });
    std::erase_if(pending_.copies, [this](const PendingCopy& copy) {
      if (copy.unawaited != 0) return false;
      if (warp_.reports_sync && !forget(copy)) {
        pending_.unretired.push_back({.identity = copy.identity,
                                      .queue = copy.queue,
                                      .group = copy.group,
                                      .unretired = copy.unretired});
      }
      return true;
    });
  }

  WarpContext& warp_;
  std::uint32_t rank_;
  PendingCopies& pending_;
};

bool heads_for(Block& block, SharedPlace barrier) {
  const PendingCopies* pending = block.attachments.find<PendingCopies>();
  if (pending == nullptr) return false;
  return std::any_of(pending->copies.begin(), pending->copies.end(),
                     [&](const PendingCopy& each) { return each.barrier == barrier; }) ||
         std::any_of(pending->arrivals.begin(), pending->arrivals.end(),
                     [&](const Arrival& each) { return each.barrier == barrier; });
}

ArrivingUnit* unit_heading_for(Block& block, SharedPlace barrier) {
  auto* unit = block.attachments.find<ArrivingUnit>();
  return unit != nullptr && unit->heads_for(block, barrier) ? unit : nullptr;
}

}  // namespace

void issue(WarpContext& warp, const Instruction& in, LaneMask lanes, Payload payload, Queue queue) {
  const Lanes<std::uint32_t>& counts = committed(warp, queue);
  while (lanes != 0) {
    PendingCopy copy{.queue = queue, .group = counts[lowest_lane(lanes)]};
    LaneMask same = 0;
    for (const unsigned lane : EachLane{lanes}) {
      if (counts[lane] == copy.group) same |= lane_bit(lane);
    }
    lanes &= ~same;
    if (lanes == 0) {
      std::swap(copy.payload, payload);
    } else {
      copy.payload = payload;
    }
    Engine(warp, *warp.block).start(in, same, std::move(copy));
  }
}

void issue(WarpContext& warp, const Instruction& in, unsigned lane, Payload payload,
           SharedPlace barrier) {
  const std::byte* bytes = access_lane(warp, kBarrierAccess, lane, barrier.address());
  if (warp.reports_sync) check_is_live(warp, in, lane, barrier, bytes);
  if (!barrier.holds(warp, sizeof(BarrierState))) return;  // an observer has taken the lane out
  Engine(warp, *warp.block)
      .start(in, lane_bit(lane), {.barrier = barrier, .payload = std::move(payload)});
}

void arrive_after_copies(WarpContext& warp, unsigned lane, SharedPlace barrier) {
  if (!barrier.holds(warp, sizeof(BarrierState))) return;
  announce(warp, barrier, {.kind = Kind::arrive_later, .lanes = lane_bit(lane)});
  auto& pending = warp.block->attachments.get<PendingCopies>();
  Arrival* last = pending.arrivals.empty() ? nullptr : &pending.arrivals.back();
  if (last != nullptr && last->barrier == barrier && last->warp == warp.warp->index &&
      last->last_operation == pending.last_operation && !has_lane(last->lanes, lane)) {
    last->lanes |= lane_bit(lane);
  } else {
    pending.arrivals.push_back({barrier, warp.warp->index, lane_bit(lane), pending.last_operation});
  }
}

void commit_group(WarpContext& warp, Queue queue) {
  Lanes<std::uint32_t>& counts = committed(warp, queue);
  for (const unsigned lane : EachLane{warp.active}) ++counts[lane];
}

void wait_for_groups(WarpContext& warp, Queue queue, std::uint32_t spared, bool reads_only) {
  Engine(warp, *warp.block).retire(queue, spared, reads_only);
  if (queue == Queue::bulk_copies && warp.reports_sync)
    warp.notify(SyncEvent{.kind = SyncEvent::Kind::bulk_wait, .lanes = warp.active});
}

void land_copies_for(WarpContext& warp, SharedPlace barrier) {
  if (!barrier.holds(warp, sizeof(BarrierState))) return;
  const unsigned phase = BarrierState::at(bytes_of(warp, barrier)).phase;
  for (std::uint32_t rank = 0; rank < warp.block->cluster.size(); ++rank) {
    Block& block = warp.cluster_block(rank);
    if (heads_for(block, barrier)) Engine(warp, block).land_copies_for(barrier, phase);
  }
  for (std::uint32_t rank = 0; rank < warp.block->cluster.size(); ++rank) {
    Block& block = warp.cluster_block(rank);
    while (const ArrivingUnit* unit = unit_heading_for(block, barrier)) {
      if (BarrierState::at(bytes_of(warp, barrier)).phase != phase) return;
      unit->advance(warp, block);
    }
  }
}

bool has_pending_copies(const WarpContext& warp, SharedPlace barrier) {
  for (std::uint32_t rank = 0; rank < warp.block->cluster.size(); ++rank) {
    Block& block = warp.cluster_block(rank);
    if (heads_for(block, barrier) || unit_heading_for(block, barrier) != nullptr) return true;
  }
  return false;
}

bool gives_unit_time(WarpContext& warp, SharedPlace barrier) {
  bool is_needed = false;
  for (std::uint32_t rank = 0; rank < warp.block->cluster.size(); ++rank) {
    ArrivingUnit* unit = unit_heading_for(warp.cluster_block(rank), barrier);
    is_needed |= unit != nullptr && std::exchange(unit->needs_time, false);
  }
  if (is_needed) warp.warp->polls.repeats = 1;
  return is_needed;
}

void land_everything(WarpContext& warp) { Engine(warp, *warp.block).drain(); }

std::vector<CopyUnderWay> copies_under_way(Block& block) {
  std::vector<CopyUnderWay> list;
  const PendingCopies* pending = block.attachments.find<PendingCopies>();
  if (pending == nullptr) return list;
  for (const PendingCopy& copy : pending->copies) {
    CopyUnderWay& entry =
        list.emplace_back(CopyUnderWay{copy.party, copy.unawaited, 0, copy.barrier});
    for (const Piece& piece : copy.payload.pieces) {
      if (has_lane(copy.unawaited, piece.lane)) entry.bytes += piece.size;
    }
    entry.commits_since = commits_since(block, copy);
  }
  return list;
}

std::uint64_t new_operation(Block& block) {
  return ++block.attachments.get<PendingCopies>().last_operation;
}

}  // namespace warpstep::async
