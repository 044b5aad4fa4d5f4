#include "gdbstub/target/target.hpp"

#include <spdlog/spdlog.h>

#include <utility>

#include "gdbstub/image/image.hpp"

namespace warpstep::gdb {

Target::Target(SharedDevice& shared, const Options& options, std::function<void()> wake)
    : device(shared.freeze()),
      history(device, memory, observer, [this](bool has_jumped) { observer.restored(has_jumped); }),
      observer(device, code, memory, points, history, options.has_checkers, [this] { halt(); }),
      shared_(shared),
      options_(options),
      wake_(std::move(wake)) {}

Target::~Target() {
  hold();
  detach();
  shared_.thaw();
}

void Target::hold() {
  if (held_) return;
  shared_.freeze();
  held_ = true;
}

void Target::release() {
  if (!held_) return;
  history.note_scheduled();
  held_ = false;
  observer.stops.empty() && observer.new_grids.empty() ? shared_.thaw() : wake_();
}

void Target::halt() {
  device.request_stop();
  if (held_) return;
  shared_.request_freeze();
  wake_();
}

void Target::attach() {
  attached_ = true;
  observer.arm(StopObserver::Mode::forward);
  history.settle();
  history.tend();
}

void Target::detach() {
  if (!std::exchange(attached_, false)) return;
  points.clear();
  seek(history.end());
  history.forget();
  observer.arm(StopObserver::Mode::deaf);
  observer.stops.clear();
  observer.new_grids.clear();
  device.remove_observer(observer);
}

std::string Target::add_module(std::shared_ptr<const LinkedModule> module) {
  ModuleCode& added = code.add(std::move(module));
  std::string image = build_image(code, added, options_.source, folder);
  for (const UnitCode& unit : added.units) {
    for (const FunctionCode* function : unit.functions) {
      const Waypoints& waypoints = function->variables.waypoints;
      if (waypoints.marker_count != 0) device.set_waypoints(function->definition, waypoints);
    }
  }
  return image;
}

void Target::remove_module(const LinkedModule& module) {
  const auto [begin, end] = code.range_of(module);
  for (const Address address : points.breakpoint_addresses()) {
    if (address >= begin && address < end) points.remove_breakpoint(address);
  }
  code.remove(module);
}

void Target::seek(std::uint64_t position) {
  observer.arm(StopObserver::Mode::deaf);
  if (position < device.position()) history.rewind(position);
  while (!history.replay(position)) {
  }
}

void Target::warn_if_future_is_lost() const {
  if (!history.is_in_past() || !options_.has_checkers) return;
  spdlog::warn(
      "the past has been changed, but the checkers remember the old future: findings in "
      "the rest of this launch may be wrong");
}

bool Target::reach_block(const LaneId& lane) {
  const auto grid = device.grids().find(lane.grid);
  if (grid == device.grids().end()) return false;
  const Dim3 index = grid->second.launch().grid.index_at(lane.block);
  if (!grid->second.has_started(index)) {
    warn_if_future_is_lost();
    history.start_block(lane.grid, index);
  }
  return find_warp(device, lane).has_value();
}

bool Target::write(const MemoryWrite& request, const std::optional<LaneId>& looking) {
  if (!memory.is_writable({request.address, request.bytes.size()}, memory.viewer(looking))) {
    return false;
  }
  warn_if_future_is_lost();
  history.write(request.address, request.bytes, looking);
  if (unwritten) unwritten->forget({request.address, request.bytes.size()}, memory.viewer(looking));
  return true;
}

}  // namespace warpstep::gdb
