#include "gdbstub/target/target.hpp"

#include <spdlog/spdlog.h>

#include <utility>

#include "gdbstub/image/image.hpp"
#include "gdbstub/target/location.hpp"

namespace warpstep::gdb {

Target::Target(SharedDevice& shared, const Options& options, std::function<void()> wake)
    : device(shared.freeze()),
      timeline(device.timeline() != nullptr ? *device.timeline() : Timeline::start(device)),
      observer(device, code, memory, points, host_frames, [this] { halt(); }),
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
  // Whoever serves the program must never find the past.
  timeline.head_for(timeline.end());
  held_ = false;
  observer.stops.empty() ? shared_.thaw() : wake_();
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
  timeline.listen(&observer);
  timeline.settle();
}

void Target::detach() {
  if (!std::exchange(attached_, false)) return;
  points.clear();
  observer.stops_at_nans = false;
  timeline.head_for(timeline.end());
  timeline.listen(nullptr);
  observer.arm(StopObserver::Mode::deaf);
  observer.stops.clear();
  device.remove_observer(observer);
}

std::string Target::add_modules(const std::vector<std::shared_ptr<const LinkedModule>>& modules) {
  std::vector<ModuleCode*> added;
  added.reserve(modules.size());
  for (const auto& module : modules) added.push_back(&code.add(module));
  std::string image = build_image(code, added, options_.source, folder);
  for (const UnitCode* unit : units_of(added)) {
    for (const FunctionCode* function : unit->functions) {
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
  // Its lanes are still there in the past.
  if (!timeline.goes_back()) code.remove(module);
}

void Target::seek(std::uint64_t position) {
  observer.arm(StopObserver::Mode::deaf);
  timeline.head_for(position);
  while (!timeline.replay(position)) {
  }
}

void Target::warn_if_future_is_lost() const {
  if (!timeline.is_in_past() || !options_.has_checkers) return;
  spdlog::warn(
      "the past has been changed, but the checkers remember the old future: findings in "
      "the rest of this launch may be wrong");
}

bool Target::reach_block(const LaneId& lane) {
  const auto grid = device.grids().find(lane.grid);
  if (grid == device.grids().end()) return false;
  const Dim3 index = grid->second.launch().grid.index_at(lane.block);
  const auto is_to_come = [&] {
    const auto running = device.grids().find(lane.grid);
    return running != device.grids().end() && !running->second.has_started(index);
  };
  if (is_to_come() && !timeline.can_branch()) {
    // Whether it has started changes only once.
    const timeline::LaunchRecord& launch = timeline.log().launches.at(lane.grid);
    std::uint64_t late = launch.end.value_or(timeline.end());
    for (std::uint64_t early = device.position(); late - early > 1;) {
      const std::uint64_t middle = early + (late - early) / 2;
      seek(middle);
      (is_to_come() ? early : late) = middle;
    }
    seek(late);
  }
  if (is_to_come() && timeline.can_branch()) {
    warn_if_future_is_lost();
    timeline.start_block(lane.grid, index);
  }
  return find_warp(device, lane).has_value();
}

bool Target::write(const MemoryWrite& request, const std::optional<LaneId>& looking) {
  if (!memory.is_writable({request.address, request.bytes.size()}, memory.viewer(looking))) {
    return false;
  }
  if (!timeline.can_branch()) {
    spdlog::warn("nothing can be changed this far back, since the host has seen what came of it");
    return false;
  }
  warn_if_future_is_lost();
  timeline.assign({request.address, request.bytes.size(),
                   [this, request, looking] {
                     memory.write(request.address, request.bytes, memory.viewer(looking));
                   },
                   parts_of(*this, request, looking)});
  if (unwritten) unwritten->forget({request.address, request.bytes.size()}, memory.viewer(looking));
  return true;
}

}  // namespace warpstep::gdb
