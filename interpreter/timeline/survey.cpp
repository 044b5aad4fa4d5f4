// Replays only what some bytes depend on.
#include <algorithm>
#include <utility>

#include "interpreter/device/residency.hpp"
#include "interpreter/timeline/replayer.hpp"

namespace warpstep::timeline {

void Replayer::take(const Route::Leap& leap) {
  DeviceState& state = machine_.state;
  machine_.environment.position = leap.after.position;
  skip_blocks(machine_, state.grids.at(leap.grid), leap.blocks);
  state.milestones = leap.after.milestones;
  if (machine_.environment.random_schedule != nullptr) state.random_schedule = leap.schedule;
}

void Replayer::take(const Route::Division& division) {
  Shape& shape = *division.piece.shape;
  if (!Divider::can_divide(shape) || log_.index.bytes() > log_.memory_budget / 8) return;
  divider_.emplace(machine_, division.piece, machine_.state.grids.begin()->first);
  machine_.observers.refresh();
  run_through(next_entry_, division.piece.after());
  std::vector<Shape> parts = std::move(*divider_).parts();
  divider_.reset();
  machine_.observers.refresh();
  shape.is_indivisible = parts.size() < 2;
  if (!shape.is_indivisible) log_.index.divide(shape, std::move(parts));
}

void Replayer::take(const Route::Halt& halt) {
  constexpr std::uint64_t kBytesInStatementsTime = 32;
  const std::uint64_t room = log_.memory_budget / 4;
  const std::uint64_t copied = pages_.unsaved_bytes(halt.bytes);
  if (copied > std::min(room, halt.effort * kBytesInStatementsTime)) return;
  if (!layout_) layout_ = layout_of(machine_.memory);
  Checkpoint made = checkpoint_of(machine_, next_entry_, layout_, pages_.snapshot(halt.bytes));
  made.bytes += copied;
  partials_.insert_or_assign(made.at.position, PartialCheckpoint{made, halt.bytes});
  std::uint64_t bytes = 0;
  for (const auto& [position, partial] : partials_) bytes += partial.checkpoint.bytes;
  for (; bytes > room; partials_.erase(partials_.begin())) {
    bytes -= partials_.begin()->second.checkpoint.bytes;
  }
}

std::optional<std::uint64_t> Replayer::survey(std::uint64_t end, Footprint needed) {
  partials_.erase(partials_.lower_bound(end), partials_.end());
  Route route = plan_route(log_, end, std::move(needed), partials_);
  const std::uint64_t start = route.start->at.position;
  restore(*route.start, &route.needed);
  idle_stretches_ = std::move(route.idle_stretches);
  for (const Route::Leg& leg : route.legs) {
    const auto* leap = std::get_if<Route::Leap>(&leg.action);
    if (!run_through(leg.entry, leg.at) || !machine_.state.resident.empty() ||
        machine_.state.grids.empty() ||
        (leap != nullptr && !machine_.state.grids.contains(leap->grid))) {
      return std::nullopt;
    }
    std::visit([&](const auto& action) { take(action); }, leg.action);
  }
  const auto later =
      std::partition_point(log_.entries.begin(), log_.entries.end(),
                           [&](const Entry& each) { return each.at.position < end; });
  if (!run_through(log_.first_entry + (later - log_.entries.begin()), {end})) return std::nullopt;
  return start;
}

}  // namespace warpstep::timeline
