#include "interpreter/device/scheduler.hpp"

#include <chrono>
#include <utility>

#include "interpreter/device/explain.hpp"
#include "interpreter/device/residency.hpp"
#include "interpreter/device/transfers.hpp"
#include "interpreter/execution/executor.hpp"

namespace warpstep {
namespace {

using Clock = std::chrono::steady_clock;

constexpr auto kSlice = std::chrono::milliseconds(1);
constexpr unsigned kMovesBetweenClockReads = 32;
/// A loop that rereads a volatile value may be getting work done, so the host is not waited for
/// at once.
constexpr unsigned kIdleRoundsBeforeWaiting = 256;

}  // namespace

bool Scheduler::has_reached(WorkId goal) const {
  const auto& entries = state_.queue.entries();
  if (entries.empty()) return true;
  // The host mostly waits for its latest work, and this is asked for each block.
  return goal != kAllWork && entries.rbegin()->first != goal && !entries.contains(goal);
}

bool Scheduler::has_reached_pause() const {
  const std::optional<Instant>& pause = machine_.pause;
  return pause && state_.milestones >= pause->milestones &&
         machine_.environment.position >= pause->position;
}

Progress Scheduler::advance(WorkId goal, bool host_waits) {
  if (state_.fault) drop_all_work(machine_);
  std::optional<Clock::time_point> deadline;
  moves_left_ = kMovesBetweenClockReads;
  std::optional<Progress> progress;
  try {
    while (!progress && !has_reached(goal)) {
      progress = has_reached_pause() ? Progress::stopped : move(host_waits);
      if (machine_.witness != nullptr) machine_.witness->after_move();
      if (progress || --moves_left_ != 0) continue;
      moves_left_ = kMovesBetweenClockReads;
      const Clock::time_point now = Clock::now();
      if (!deadline) deadline = now + kSlice;
      if (now > *deadline) return Progress::running;
    }
  } catch (FaultRaised& raised) {
    record(std::move(raised.fault));
    if (!machine_.context.stop_wanted) drop_all_work(machine_);
  }
  if (std::exchange(machine_.context.stop_wanted, false)) return Progress::stopped;
  return progress.value_or(Progress::done);
}

std::optional<Progress> Scheduler::move(bool host_waits) {
  if (state_.is_deadlocked) return Progress::deadlock;
  if (machine_.environment.random_schedule == nullptr) {
    if (Block* block = next_block()) return run_turn(*block, nullptr);
  } else {
    // Work does not begin while a stop is wanted, and the seed must not choose among the rest.
    const bool may_start = !state_.is_mid_turn && state_.resident.size() < state_.wanted_blocks;
    if (machine_.context.stop_wanted && (may_start || !highest_priority()))
      return Progress::stopped;
    if (may_start && start_something()) return std::nullopt;
    if (may_start && machine_.context.stop_wanted) return Progress::stopped;
    if (const std::optional<WarpRef> ref = highest_priority()) {
      Block& block = state_.blocks[ref->block];
      return run_turn(block, &block.warps[ref->warp]);
    }
  }
  if (start_something()) return std::nullopt;
  if (machine_.context.stop_wanted) return Progress::stopped;
  return end_round(host_waits);
}

std::optional<Progress> Scheduler::run_turn(Block& block, Warp* only) {
  WarpContext& context = machine_.context;
  Grid& grid = state_.grids.at(block.grid);
  if (only != nullptr) context.enter(grid, block, *only);
  state_.is_mid_turn = true;
  const TurnEnd end = only != nullptr ? run_warp(context) : run_block(context, grid, block);
  state_.is_mid_turn = end == TurnEnd::stopped;
  state_.current = context.ref();
  if (end == TurnEnd::stopped) return Progress::stopped;
  if (end == TurnEnd::quantum) moves_left_ = 1;
  if (end == TurnEnd::preempted)
    context.warp->priority = kInitialPriority - 1 - state_.random_schedule.switch_points;
  if (block.live_warps == 0) {
    idle_rounds_ = 0;
    if (run_ahead_.is_due(grid) || !replace_by_next_block(machine_, grid, block))
      retire(machine_, block);
  }
  return std::nullopt;
}

Block* Scheduler::next_block() {
  for (; state_.turn < state_.resident.size(); ++state_.turn) {
    // A cluster's blocks wake each other, so they take their turns together.
    Block& block = state_.blocks[state_.resident[state_.turn]];
    if (runnable_warps(block) != 0) return &block;
    if (block.cluster_rank + 1 != block.cluster.size()) continue;
    for (const std::uint32_t slot : block.cluster) {
      Block& peer = state_.blocks[slot];
      if (runnable_warps(peer) == 0) continue;
      state_.turn -= block.cluster_rank - peer.cluster_rank;
      return &peer;
    }
  }
  return nullptr;
}

std::optional<WarpRef> Scheduler::highest_priority() {
  std::optional<WarpRef> best;
  std::uint64_t highest = 0;
  for (const std::uint32_t slot : state_.resident) {
    Block& block = state_.blocks[slot];
    for (const unsigned index : EachLane{runnable_warps(block)}) {
      if (best && block.warps[index].priority <= highest) continue;
      best = {slot, index};
      highest = block.warps[index].priority;
    }
  }
  return best;
}

bool Scheduler::start_something() {
  // Under a seed, among the oldest few; else the oldest.
  constexpr std::size_t kMostChoices = 16;
  Random* random = machine_.context.random();
  const std::size_t wanted = random != nullptr ? kMostChoices : 1;
  std::array<std::pair<WorkId, Grid*>, kMostChoices> choices;
  std::size_t count = 0;
  for (auto entry = state_.grids.begin(); entry != state_.grids.end() && count < wanted; ++entry) {
    if (can_start_cluster(machine_, entry->second))
      choices[count++] = {entry->first, &entry->second};
  }
  const std::set<WorkId>& ready = state_.queue.ready();
  for (auto id = ready.begin();
       id != ready.end() && count < wanted && !machine_.context.stop_wanted; ++id) {
    if (can_begin(machine_, *id)) choices[count++] = {*id, nullptr};
  }
  if (count == 0) return false;
  const Random before = state_.random_schedule.random;
  const auto [id, grid] = choices[count > 1 ? random->below(count) : 0];
  // A transfer counts as a statement, in front of which the device can stop.
  Environment& environment = machine_.environment;
  if (grid == nullptr && environment.position == environment.stop_position &&
      is_transfer(*state_.queue.entries().at(id).work)) {
    state_.random_schedule.random = before;
    machine_.context.stop_wanted = true;
    return false;
  }
  grid != nullptr ? start_blocks(*grid) : begin_work(machine_, id);
  return true;
}

void Scheduler::start_blocks(Grid& grid) {
  const std::uint64_t blocks_left = grid.launch().grid.volume() - grid.finished_blocks;
  const bool pauses_first =
      machine_.pause && machine_.pause->milestones <= state_.milestones + blocks_left;
  const bool may_run_ahead = machine_.environment.random_schedule == nullptr && !pauses_first &&
                             state_.resident.empty() && run_ahead_.is_due(grid);
  const std::uint64_t count = may_run_ahead ? run_ahead_.try_blocks(grid) : 0;
  if (count == 0) return start_next_cluster(machine_, grid);
  idle_rounds_ = 0;
  moves_left_ = 1;
  skip_blocks(machine_, grid, count);
}

std::optional<Progress> Scheduler::end_round(bool host_waits) {
  bool any_yielded = false;
  bool all_polling = true;
  for (const std::uint32_t slot : state_.resident) {
    Block& block = state_.blocks[slot];
    for (const unsigned index : EachLane{std::exchange(block.yielded_warps, 0)}) {
      any_yielded = true;
      all_polling &= block.warps[index].polling;
    }
    // A debugger's step may have woken a block whose turn was over.
    any_yielded |= block.ready_warps != 0;
  }
  state_.turn = 0;
  const auto& entries = state_.queue.entries();
  const auto is_with_host = [](const auto& entry) {
    return entry.second.blockers == 0 &&
           std::holds_alternative<HostCall>(entry.second.work->action);
  };
  if (!any_yielded) {
    const bool needs_host =
        state_.resident.empty() || std::any_of(entries.begin(), entries.end(), is_with_host);
    return needs_host ? Progress::waiting_for_host : report_deadlock();
  }
  ++state_.milestones;
  idle_rounds_ = all_polling ? idle_rounds_ + 1 : 0;
  if (host_waits) machine_.observers.tell(&Observer::on_stall);
  if (state_.is_deadlocked) return report_deadlock();
  if (!all_polling && !host_waits) return Progress::round_ended;
  if (idle_rounds_ < kIdleRoundsBeforeWaiting) return std::nullopt;
  idle_rounds_ = 0;
  const bool needs_host = std::exchange(machine_.environment.polled_host_memory, false) ||
                          !host_waits || std::any_of(entries.begin(), entries.end(), is_with_host);
  return needs_host ? std::optional(Progress::waiting_for_host) : std::nullopt;
}

Progress Scheduler::report_deadlock() {
  state_.is_deadlocked = true;
  machine_.observers.tell(&Observer::on_deadlock);
  return Progress::deadlock;
}

void Scheduler::record(Fault fault) {
  if (fault.instruction != nullptr) state_.current = fault.warp;
  fault.explanation = explain(fault, state_);
  state_.fault = std::move(fault);
  state_.is_mid_turn = false;
  machine_.context.switch_wanted = machine_.context.giving_up = false;
  machine_.observers.tell(&Observer::on_fault, *state_.fault);
}

StepResult Scheduler::step(WarpRef ref, unsigned lane, bool alone) {
  if (state_.fault) return StepResult::faulted;
  Block& block = state_.blocks.at(ref.block);
  if (block.grid == 0 || !has_lane(block.warps.at(ref.warp).live, lane)) return StepResult::exited;
  Warp& warp = block.warps[ref.warp];
  WarpContext& context = machine_.context;
  context.enter(state_.grids.at(block.grid), block, warp);
  state_.current = ref;
  try {
    const std::optional<bool> polling = step_lane(context, lane, alone);
    state_.is_mid_turn = false;
    if (!polling) return StepResult::blocked;
    const bool has_exited = !has_lane(warp.live, lane);
    if (block.live_warps == 0) retire(machine_, block);
    state_.turn = 0;
    context.stop_wanted = false;
    return has_exited ? StepResult::exited : *polling ? StepResult::polling : StepResult::moved;
  } catch (FaultRaised& raised) {
    record(std::move(raised.fault));
    context.stop_wanted = false;
    return StepResult::faulted;
  }
}

}  // namespace warpstep
