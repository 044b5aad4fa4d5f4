#include "gdbstub/target/stepper.hpp"

#include <algorithm>
#include <utility>

#include "interpreter/execution/inspection.hpp"

namespace warpstep::gdb {
namespace {

/// A helper makes way for the next after this many statements, in case it waits by plain loads.
constexpr std::uint64_t kStatementsInTurn = 100'000;
/// A lane that is still on its way after so many may be waiting by plain loads.
constexpr std::uint64_t kStatementsAlone = 5'000'000;
/// Past this many resident blocks, the scheduler is the better judge of which to start.
constexpr std::uint32_t kMostBlocksStarted = 16;
/// Polling with nobody to help is given this many turns before the host must be the cause.
constexpr std::uint64_t kPatience = 64;

/// One lane of each path that can move. Those that wait to reconverge count only if no other does.
void add_movable(const WarpView& view, LaneMask lanes, std::vector<LaneId>& found) {
  for (const bool releasing : {false, true}) {
    const std::size_t before = found.size();
    for (auto path = view.warp->paths.rbegin(); path != view.warp->paths.rend(); ++path) {
      if ((path->lanes & lanes) == 0) continue;
      const unsigned lane = lowest_lane(path->lanes & lanes);
      const LaneState state = view.state(lane);
      if (state == LaneState::waiting || (state == LaneState::rejoining && !releasing)) continue;
      if (std::find(found.begin() + before, found.end(), view.id(lane)) == found.end()) {
        found.push_back(view.id(lane));
      }
    }
    if (found.size() != before) return;
  }
}

}  // namespace

Stepper::Outcome Stepper::tick() {
  const auto view = find_live(device_, lane_);
  if (!view) return Outcome::exited;
  const LaneState state = view->state(lane_.lane());
  const bool waits = state == LaneState::waiting;
  if (waits || owes_turn_ || (state == LaneState::rejoining && !alone_)) {
    if (help(*view, !owes_turn_ && !waits)) return Outcome::helped;
    owes_turn_ = false;
    if (waits || futile_turns_ > kPatience) return give_up();
  }
  if (std::exchange(has_moved_, false)) {
    wait_.futile_turns = futile_turns_;
    wait_.rotation = rotation_;
    return Outcome::moved;
  }
  return ++own_statements_ > kStatementsAlone ? give_up() : move_own(*view);
}

Stepper::Outcome Stepper::give_up() {
  wait_ = {};
  return Outcome::stuck;
}

StepResult Stepper::step(const WarpView& view, unsigned lane, bool alone) {
  const LaneId id = view.id(lane);
  observer_.note_moved(id, alone ? lane_bit(lane) : view.companions(lane));
  const StepResult result = timeline_.step(view.ref(), lane, alone);
  if (const auto after = find_warp(device_, id)) observer_.check_registers(*after);
  observer_.check_nans();
  return result;
}

Stepper::Outcome Stepper::move_own(const WarpView& view) {
  const ptx::Instruction* place = path_of(*view.warp, lane_.lane())->next->info->origin.statement;
  const std::size_t paths = view.warp->paths.size();
  const StepResult result = step(view, lane_.lane(), alone_);
  if (result == StepResult::blocked) return give_up();
  if (result == StepResult::exited) return Outcome::exited;
  // Some instructions wait by running again.
  const Path* path = path_of(*view.warp, lane_.lane());
  const bool stays = result != StepResult::faulted && path != nullptr && path->wait == Wait::none &&
                     path->next->info->origin.statement == place &&
                     view.warp->paths.size() == paths && path->next->info->targets.empty();
  if (result != StepResult::polling) return stays ? Outcome::helped : Outcome::moved;
  if (wait_.lane != lane_ || wait_.place != place) wait_ = {lane_, place};
  futile_turns_ = std::max(futile_turns_, wait_.futile_turns) + 1;
  rotation_ = std::max(rotation_, wait_.rotation);
  owes_turn_ = true;
  has_moved_ = !stays;
  return Outcome::helped;
}

std::vector<LaneId> Stepper::possible_helpers(const WarpView& own, bool within_block) const {
  std::vector<LaneId> found;
  const auto add_block = [&](const Block& block) {
    for (const unsigned index : EachLane{block.live_warps}) {
      const auto view = find_warp(device_, WarpRef{block.slot, index});
      if (view && view->warp != own.warp) add_movable(*view, kAllLanes, found);
    }
  };
  // The circle widens when those in it cannot move, or only poll.
  add_movable(own, ~own.companions(lane_.lane()), found);
  if (found.size() > futile_turns_) return found;
  add_block(*own.block);
  if (found.size() > futile_turns_ || within_block) return found;
  for (const Block& block : device_.blocks()) {
    const auto& cluster = own.block->cluster;
    const bool is_kin = std::find(cluster.begin(), cluster.end(), block.slot) != cluster.end();
    if (block.grid != 0 && &block != own.block && (is_kin || futile_turns_ > 0)) add_block(block);
  }
  return found;
}

bool Stepper::start_another_block(const WarpView& own) {
  if (futile_turns_ == 0 || own.grid->resident_blocks >= kMostBlocksStarted) return false;
  const auto block = unstarted_block(*own.grid, 0);
  if (block) timeline_.start_block(lane_.grid, own.grid->launch().grid.index_at(*block));
  return block.has_value();
}

bool Stepper::help(const WarpView& own, bool within_block) {
  auto view = helper_ ? find_live(device_, *helper_) : std::nullopt;
  const auto is_free = [&] {
    const LaneState state = view->state(helper_->lane());
    return state == LaneState::active || state == LaneState::diverged;
  };
  if (!view || !is_free() ||
      has_lane(view->warp == own.warp ? own.companions(lane_.lane()) : 0, helper_->lane())) {
    if (helper_) owes_turn_ = false;
    helper_.reset();
    const std::vector<LaneId> helpers = possible_helpers(own, within_block);
    if (helpers.size() < futile_turns_ && !within_block && start_another_block(own)) {
      futile_turns_ = helpers.size();
      rotation_ = helpers.size();
      return true;
    }
    if (helpers.empty() || futile_turns_ > helpers.size() + (within_block ? 0 : kPatience))
      return false;
    helper_ = helpers[rotation_ % helpers.size()];
    helper_statements_ = 0;
    view = find_live(device_, *helper_);
  }

  const unsigned lane = helper_->lane();
  const std::size_t stops = observer_.stops.size();
  observer_.check_arrival(*view, view->companions(lane));
  if (observer_.stops.size() != stops) return true;
  const StepResult result = step(*view, lane, false);
  const bool is_futile = result == StepResult::polling || result == StepResult::blocked;
  if (is_futile || ++helper_statements_ == kStatementsInTurn) {
    futile_turns_ += is_futile ? 1 : 0;
    ++rotation_;
    helper_.reset();
    owes_turn_ = false;
  }
  return true;
}

}  // namespace warpstep::gdb
