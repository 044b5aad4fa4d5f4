#include "gdbstub/target/history.hpp"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <utility>

namespace warpstep::gdb {
namespace {

/// A step backwards replays about two of these, which a user does not notice.
constexpr auto kMarkInterval = std::chrono::milliseconds(40);
/// Checkpoints of a big device come more rarely, and take this small a share of the time.
constexpr int kTimePerCheckpointTime = 20;
/// With gaps that grow with age, this many span a day's run.
constexpr std::size_t kMaxMarks = 48;
/// Besides room for two copies of the device memory in use.
constexpr std::uint64_t kSpareBytes = 256 << 20;
/// Past these, history starts afresh.
constexpr std::size_t kMaxActions = 1 << 20;
constexpr std::size_t kMaxNarrowed = 1 << 20;

}  // namespace

std::uint64_t History::start() const {
  return is_recording() ? marks_.front().position : device_.position();
}

void History::forget() {
  if (is_in_past()) discard_future();
  marks_.clear();
  actions_.clear();
  actions_done_ = 0;
  narrowed_.clear();
}

void History::note_interference(MemoryAccess& access, LaneMask active) {
  if (!is_recording()) return;
  const std::uint64_t position = device_.position();
  last_access_ = {position, last_access_.first == position ? last_access_.second + 1 : 0};
  if (is_in_past()) {
    const auto found = narrowed_.find(last_access_);
    if (found != narrowed_.end()) access.lanes &= found->second;
  } else if (access.lanes != active) {
    narrowed_[last_access_] = access.lanes;
  }
}

void History::note_access(const MemoryAccess& access) {
  if (is_recording()) marks_.back().journal.save(device_.memory(), access);
}

void History::tend() {
  if (!is_in_past() && (actions_.size() > kMaxActions || narrowed_.size() > kMaxNarrowed)) forget();
  if (device_.grids().empty()) return;
  if (!is_recording() || Clock::now() >= next_mark_) checkpoint();
}

void History::checkpoint() {
  const Clock::time_point began = Clock::now();
  if (!is_recording() || marks_.back().position != device_.position()) {
    marks_.push_back({device_.position(), actions_done_, scheduled_, device_.checkpoint(),
                      device_.checkpoint_bytes()});
    thin_out();
  }
  const Clock::time_point now = Clock::now();
  next_mark_ =
      now + std::max<Clock::duration>(kMarkInterval, (now - began) * kTimePerCheckpointTime);
}

void History::thin_out() {
  std::uint64_t budget = kSpareBytes;
  for (const auto& [address, allocation] : device_.memory().allocations())
    budget += 2 * allocation.size;
  const auto is_too_much = [&] {
    std::uint64_t bytes = 0;
    for (const Mark& mark : marks_) bytes += mark.state_bytes + mark.journal.bytes();
    return marks_.size() > kMaxMarks || bytes > budget;
  };
  while (marks_.size() > 2 && is_too_much()) {
    // The mark to lose is the one that leaves the smallest gap for its age.
    const auto loss = [&](std::size_t index) {
      const std::uint64_t from = marks_[index - 1].position;
      return static_cast<double>(marks_[index + 1].position - from) /
             static_cast<double>(marks_.back().position - from);
    };
    std::size_t lost = 1;
    for (std::size_t index = 2; index + 1 < marks_.size(); ++index) {
      if (loss(index) < loss(lost)) lost = index;
    }
    marks_[lost - 1].journal.absorb(std::move(marks_[lost].journal));
    marks_.erase(marks_.begin() + static_cast<std::ptrdiff_t>(lost));
  }
}

void History::settle() {
  scheduled_ = true;
  if (device_.grids().empty() || device_.fault()) return;
  device_.stop_at(device_.position());
  while (device_.advance() == Progress::running && !device_.grids().empty()) {
  }
  device_.stop_at(std::nullopt);
}

void History::log(Deed what, std::uint64_t position) {
  const bool settled = std::exchange(scheduled_, false);
  if (!is_recording()) return;
  const auto* more = std::get_if<Steps>(&what);
  Steps* last = actions_.empty() ? nullptr : std::get_if<Steps>(&actions_.back().what);
  if (more != nullptr && last != nullptr && !settled && last->warp == more->warp &&
      last->lane == more->lane && last->alone == more->alone) {
    ++last->count;
  } else {
    actions_.push_back({position, settled, std::move(what)});
  }
  // A run of steps can still grow, so a checkpoint must not count it as done.
  actions_done_ = actions_.size() - (std::holds_alternative<Steps>(actions_.back().what) ? 1 : 0);
}

void History::discard_future() {
  const std::uint64_t now = device_.position();
  const bool is_amid_steps =
      actions_done_ < actions_.size() && actions_[actions_done_].position < now;
  if (is_amid_steps) {
    std::get<Steps>(actions_[actions_done_].what).count = now - actions_[actions_done_].position;
  }
  while (actions_.size() > actions_done_ + (is_amid_steps ? 1 : 0)) actions_.pop_back();
  narrowed_.erase(narrowed_.lower_bound({now + 1, 0}), narrowed_.end());
  present_.reset();
  device_.mute_all_but(nullptr);
}

StepResult History::step(WarpRef warp, unsigned lane, bool alone) {
  if (is_in_past()) discard_future();
  const std::uint64_t position = device_.position();
  const StepResult result = device_.step(warp, lane, alone);
  const bool has_moved = device_.position() != position;
  log(has_moved ? Deed(Steps{warp, lane, alone}) : Nudge{warp, lane, alone}, position);
  return result;
}

void History::start_block(WorkId grid, Dim3 index) {
  if (is_in_past()) discard_future();
  device_.start_block(grid, index);
  log(BlockStart{grid, index}, device_.position());
}

void History::perform(const Assignment& assignment) {
  if (is_recording()) {
    marks_.back().journal.save(device_.memory(), assignment.address, assignment.bytes.size());
  }
  memory_.write(assignment.address, assignment.bytes, memory_.viewer(assignment.looking));
}

void History::write(Address address, std::string bytes, const std::optional<LaneId>& looking) {
  if (is_in_past()) discard_future();
  Assignment assignment{address, std::move(bytes), looking};
  perform(assignment);
  log(std::move(assignment), device_.position());
}

void History::give_up_replay() {
  spdlog::warn("the launch did not repeat itself, so its history starts afresh here");
  forget();
}

void History::rewind(std::uint64_t position) {
  if (!is_recording()) return;
  if (!is_in_past()) {
    present_ = device_.checkpoint();
    end_ = device_.position();
    present_scheduled_ = scheduled_;
    device_.mute_all_but(&replayer_);
  }
  for (;; marks_.pop_back()) {
    marks_.back().journal.undo(device_.memory());
    if (marks_.back().position <= position || marks_.size() == 1) break;
  }
  const Mark& mark = marks_.back();
  device_.restore(*mark.state);
  actions_done_ = mark.actions_done;
  scheduled_ = mark.scheduled;
  last_access_ = {};
  next_mark_ = Clock::now() + kMarkInterval;
  // The statement that a warp stood in front of must be heard again.
  for (Block& block : device_.blocks()) {
    for (Warp& warp : block.warps) warp.announced = false;
  }
  on_restore_(true);
}

bool History::repeat_action(std::uint64_t limit) {
  const std::uint64_t now = device_.position();
  if (actions_done_ == actions_.size() || actions_[actions_done_].position > now) return false;
  const Action& action = actions_[actions_done_];
  const auto* steps = std::get_if<Steps>(&action.what);
  if (steps != nullptr && now >= action.position + steps->count) {
    ++actions_done_;
    return true;
  }
  if (steps != nullptr && now >= limit) return false;
  if (action.settled && now == action.position) settle();
  scheduled_ = false;
  if (steps != nullptr) {
    device_.step(steps->warp, steps->lane, steps->alone);
    // Only a replay that has gone astray fails to move.
    if (device_.position() == now) give_up_replay();
    return true;
  }
  if (const auto* nudge = std::get_if<Nudge>(&action.what)) {
    device_.step(nudge->warp, nudge->lane, nudge->alone);
  } else if (const auto* block = std::get_if<BlockStart>(&action.what)) {
    device_.start_block(block->grid, block->index);
  } else {
    perform(std::get<Assignment>(action.what));
  }
  ++actions_done_;
  return true;
}

bool History::replay(std::uint64_t position) {
  if (!is_in_past()) return true;
  const std::uint64_t goal = std::min(position, end_);
  if (repeat_action(goal)) return false;
  const std::uint64_t now = device_.position();
  if (now >= goal) {
    if (now >= end_) return_to_present();
    return true;
  }
  const bool acts_later = actions_done_ < actions_.size();
  device_.stop_at(acts_later ? std::min(goal, actions_[actions_done_].position) : goal);
  const Progress progress = device_.advance();
  device_.stop_at(std::nullopt);
  scheduled_ = true;
  const bool is_stuck = progress != Progress::running && progress != Progress::stopped;
  if (is_stuck && device_.position() < goal) give_up_replay();
  if (is_recording() && device_.position() < end_) tend();
  return false;
}

void History::return_to_present() {
  device_.restore(*present_);
  scheduled_ = present_scheduled_;
  const bool ends_in_steps =
      !actions_.empty() && std::holds_alternative<Steps>(actions_.back().what);
  actions_done_ = actions_.size() - (ends_in_steps ? 1 : 0);
  present_.reset();
  device_.mute_all_but(nullptr);
  on_restore_(false);
}

}  // namespace warpstep::gdb
