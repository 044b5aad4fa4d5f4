#include "gdbstub/target/stop_observer.hpp"

#include <algorithm>
#include <utility>

#include "interpreter/execution/inspection.hpp"
#include "interpreter/execution/warp_context.hpp"
#include "interpreter/timeline/transfers.hpp"
#include "ptx/demangle.hpp"

namespace warpstep::gdb {
namespace {

/// A search keeps this many of its last stops. A checkpoint in front of them makes the next steps
/// backwards cheap.
constexpr std::size_t kStopsKeptInSearch = 256;

Signal signal_for(Fault::Kind kind) {
  switch (kind) {
    case Fault::Kind::failed_assert:
      return Signal::abort;
    case Fault::Kind::illegal_instruction:
    case Fault::Kind::trap:
    case Fault::Kind::unsupported:
      return Signal::illegal;
    default:
      return Signal::segv;
  }
}

}  // namespace

Interest StopObserver::interest() const {
  const auto& watchpoints = points_.watchpoints();
  const bool watches_more =
      std::any_of(watchpoints.begin(), watchpoints.end(), [](const auto& point) {
        return point.space != ptx::Space::global || point.kind != PointKind::write;
      });
  return {.sync = !traced_.empty() || stops_at_nans,
          .memory = watches_more || stops_at_nans,
          .global_writes = !watchpoints.empty(),
          .instructions = true};
}

void StopObserver::arm(Mode mode, std::optional<Follow> follow) {
  mode_ = mode;
  follow_ = follow;
  traced_.clear();
  if (follow) traced_.push_back(follow->lane);
  for (const Watchpoint& point : points_.watchpoints()) {
    if (point.is_in_registers()) traced_.push_back(point.owner);
  }
  device_.add_observer(*this);
  trace();
  read_watched_registers();
  if (mode == Mode::deaf || !stops_at_nans) nans_.forget();

  std::erase_if(passed_,
                [&](const auto& entry) { return !points_.has_breakpoint(entry.first.second); });
  if (mode != Mode::forward) return;
  // Lanes whose statement has been announced run it without being heard again.
  for (auto& [place, lanes] : passed_) {
    const auto view = find_warp(device_, place.first);
    if (view && view->warp->announced) lanes &= ~view->warp->paths.back().lanes;
  }
}

void StopObserver::trace() {
  for (Block& block : device_.blocks()) {
    for (Warp& warp : block.warps) stops_at_nans ? trace_bit().set(warp) : trace_bit().clear(warp);
  }
  for (const LaneId& lane : traced_) {
    if (const auto view = find_warp(device_, lane)) trace_bit().set(*view->warp);
  }
}

void StopObserver::on_restore(bool has_jumped) {
  trace();
  if (!has_jumped) return;
  nans_.forget();
  read_watched_registers();
}

void StopObserver::read_watched_registers() {
  for (Watchpoint& point : points_.watchpoints()) {
    if (!point.is_in_registers()) continue;
    point.value = memory_.read(point.shown, std::nullopt);
    point.moved_at = device_.position();
  }
}

void StopObserver::on_block_begin(const Grid& grid, Block& block) {
  for (Warp& warp : block.warps) {
    if (stops_at_nans) trace_bit().set(warp);
  }
  for (const LaneId& lane : traced_) {
    if (lane.grid == grid.id && lane.block == grid.launch().grid.place_of(block.index)) {
      trace_bit().set(block.warps[lane.thread / kWarpSize]);
    }
  }
}

void StopObserver::reserve(std::set<Address> breakpoints, const LaneId& lane) {
  reserved_ = std::move(breakpoints);
  reserved_for_ = lane;
}

void StopObserver::add(Stop stop) {
  if (mode_ == Mode::deaf) return;
  stops.push_back(std::move(stop));
  if (mode_ != Mode::search) {
    halt_();
  } else if (stops.size() > kStopsKeptInSearch) {
    stops.pop_front();
  }
}

void StopObserver::add(std::optional<NanWatch::Made> made) {
  const auto view = made ? find_warp(device_, made->warp) : std::nullopt;
  if (!view) return;
  const bool is_searching = mode_ == Mode::search;
  add({.reason = Stop::Reason::signal,
       .lane = view->id(made->lane),
       .message = std::move(made->message),
       .signal = Signal::none,
       .position = is_searching ? made->position - 1 : device_.position(),
       .address = code_.address_of(*made->in),
       .looks_back = !is_searching});
}

bool StopObserver::may_stop_in(WorkId grid, bool goes_forwards) const {
  const auto is_in_grid = [&](const Watchpoint& point) {
    return point.space != ptx::Space::global && point.owner.grid == grid;
  };
  return stops_at_nans || (goes_forwards && stops_at_launches) ||
         (follow_ && follow_->lane.grid == grid) ||
         std::ranges::any_of(points_.watchpoints(), is_in_grid);
}

std::uint64_t StopObserver::moment_of_effect() const {
  return device_.position() - (mode_ == Mode::search ? 1 : 0);
}

void StopObserver::mark_passed(const LaneId& warp, Address address, LaneMask lanes) {
  passed_[{warp.with_lane(0), address}] |= lanes;
}

void StopObserver::note_moved(const LaneId& warp, LaneMask lanes) {
  auto entry = passed_.lower_bound({warp.with_lane(0), 0});
  while (entry != passed_.end() && entry->first.first.in_warp_of(warp)) {
    entry->second &= ~lanes;
    entry = entry->second == 0 ? passed_.erase(entry) : std::next(entry);
  }
}

void StopObserver::check_arrival(const WarpView& view, LaneMask lanes, const Instruction* running) {
  const auto viewer = Viewer::of(view, lowest_lane(lanes), 0, running);
  if (!viewer || !viewer->at->watched) return;
  const Address address = code_.address_of(*viewer->at);
  const LaneId lane = view.id(viewer->lane);
  if (mode_ != Mode::search && points_.take_launch(lane.grid, address)) {
    const Launch& launch = view.grid->launch();
    add({Stop::Reason::signal, lane,
         "Launch of " + ptx::short_name(view.grid->program->name()) + "<<<" +
             to_string(launch.grid) + ", " + to_string(launch.block) + ">>>\n",
         Signal::none, device_.position(), address});
  }
  if (ignores_breakpoints_) return;
  if (reserved_.contains(address) && !lane.in_warp_of(reserved_for_)) return;
  const auto passed = passed_.find({lane.with_lane(0), address});
  const LaneMask fresh = passed == passed_.end() ? lanes : lanes & ~passed->second;
  LaneMask matched = fresh == 0 ? 0 : points_.stopping_lanes(address, *viewer, fresh);
  // gdb may have a breakpoint of its own there too, for the lane that it steers.
  if (points_.is_steering() && points_.is_filtered(address) && lane.in_warp_of(reserved_for_)) {
    matched |= fresh & lane_bit(reserved_for_.lane());
  }
  if (matched == 0) return;
  add({.reason = Stop::Reason::breakpoint,
       .lane = lane.with_lane(lowest_lane(matched)),
       .position = device_.position(),
       .address = address,
       .arrived = lanes,
       .matched = matched});
}

void StopObserver::check_registers(const WarpView& view, const Instruction* running) {
  for (Watchpoint& point : points_.watchpoints()) {
    if (!point.is_in_registers() || !point.owner.in_warp_of(view.id(0))) continue;
    const std::uint32_t number = PrivateAddress::of(point.shown.address).number;
    const auto viewer = Viewer::of(view, point.owner.lane(), number, running);
    if (!viewer || (running != nullptr && viewer->at != running)) continue;
    std::string value = memory_.read(point.shown, viewer);
    const std::uint64_t before = std::exchange(point.moved_at, device_.position());
    if (value.empty() || value == point.value) continue;
    point.value = std::move(value);
    add({.reason = Stop::Reason::watchpoint,
         .lane = point.owner,
         .position = mode_ == Mode::search ? before : device_.position(),
         .address = point.shown.address});
  }
}

void StopObserver::before_instruction(WarpContext& warp, const Instruction& in) {
  if (stops_at_nans && mode_ != Mode::deaf) add(nans_.before_instruction(device_, warp, in));
  if (!in.starts_statement || mode_ == Mode::by_hand || mode_ == Mode::deaf) return;
  const WarpView view = WarpView::of(warp);
  if (!traced_.empty()) check_registers(view, &in);
  if (in.watched) {
    check_arrival(view, warp.active, &in);
    if (!passed_.empty()) note_moved(view.id(0), warp.active);
  }
  if (!follow_ || !has_lane(warp.active, follow_->lane.lane())) return;
  if (follow_->lane.in_warp_of(view.id(0)) && !follow_->range.holds(code_.address_of(in))) {
    add({.lane = follow_->lane, .position = device_.position() + (follow_->afterwards ? 1 : 0)});
    if (mode_ == Mode::forward) follow_.reset();
  }
}

void StopObserver::check_watchpoint(const Watchpoint& point, const WarpContext& warp,
                                    const MemoryAccess& access) {
  if (point.space != access.mode.space || !point.is_triggered_by(access.mode.kind)) return;
  const WarpView view = WarpView::of(warp);
  LaneMask lanes = access.lanes;
  std::uint64_t address_mask = ~std::uint64_t{0};
  if (point.space == ptx::Space::shared) {
    const Block& block = device_.blocks()[access.block];
    const std::uint64_t place = warp.launch().grid.place_of(block.index);
    if (block.grid != point.owner.grid || place != point.owner.block) return;
    address_mask = (std::uint64_t{1} << kClusterRankShift) - 1;
  } else if (point.space != ptx::Space::global) {
    lanes &= point.owner.in_warp_of(view.id(0)) ? lane_bit(point.owner.lane()) : 0;
  }
  for (const unsigned lane : EachLane{lanes}) {
    if (!point.range.overlaps({access.address(lane) & address_mask, access.mode.size})) continue;
    add({.reason = Stop::Reason::watchpoint,
         .lane = view.id(lane),
         .position = moment_of_effect(),
         .address = point.shown.address,
         .watch = point.kind});
    return;
  }
}

void StopObserver::on_access(WarpContext& warp, MemoryAccess& access) {
  if (stops_at_nans) nans_.on_access(warp, access);
  for (const Watchpoint& point : points_.watchpoints()) check_watchpoint(point, warp, access);
}

void StopObserver::await_launch(WorkId grid, const Program& program) {
  const FunctionCode* kernel = code_.function_of(program.code.front());
  if (kernel != nullptr) points_.await_launch(grid, kernel->prologue_end);
}

void StopObserver::on_grid_begin(const Grid& grid) {
  if (mode_ != Mode::forward && mode_ != Mode::by_hand) return;
  if (std::exchange(stops_at_next_launch, false) || stops_at_launches) {
    await_launch(grid.id, *grid.program);
  }
}

void StopObserver::alert(Alert alert) {
  const auto view = alert.warp ? find_warp(device_, *alert.warp) : std::nullopt;
  add({.reason = Stop::Reason::signal,
       .lane = view ? std::optional(view->id(alert.lane)) : std::nullopt,
       .message = std::move(alert.text),
       .signal = Signal::finding,
       .position = device_.position(),
       .other_access = alert.other});
}

void StopObserver::add_fatal(Stop stop) {
  // Unless we halt, the next slice drops the work, even if nobody wants to hear of it now.
  halt_();
  if (mode_ == Mode::search) return;
  std::string findings;
  for (; !stops.empty() && stops.back().signal == Signal::finding; stops.pop_back()) {
    findings.insert(0, stops.back().message);
    if (stop.signal == Signal::deadlock && stops.back().lane) stop.lane = stops.back().lane;
  }
  if (!findings.empty()) stop.message = findings;
  stop.reason = Stop::Reason::signal;
  stop.position = device_.position();
  add(std::move(stop));
}

void StopObserver::on_fault(const Fault& fault) {
  const auto view = fault.instruction == nullptr ? std::nullopt : find_warp(device_, fault.warp);
  add_fatal({.lane = view ? std::optional(view->id(fault.lane)) : std::nullopt,
             .message = fault.explanation,
             .signal = signal_for(fault.kind)});
}

void StopObserver::on_deadlock() {
  const auto view = some_live_warp(device_);
  add_fatal({.lane = view ? std::optional(view->id(view->leading_lane())) : std::nullopt,
             .message = "Deadlock: every live thread waits. `monitor barriers` says for what.\n",
             .signal = Signal::deadlock});
}

void StopObserver::check_watchpoints(AccessKind kind,
                                     const std::function<bool(timeline::Range)>& touches,
                                     const std::function<std::string()>& describe) {
  for (const Watchpoint& point : points_.watchpoints()) {
    if (point.space != ptx::Space::global || !point.is_triggered_by(kind) ||
        !touches(timeline::Range::of(point.range.address, point.range.size))) {
      continue;
    }
    add({.reason = Stop::Reason::watchpoint,
         .message = describe(),
         .position = moment_of_effect(),
         .address = point.shown.address,
         .watch = point.kind});
  }
}

void StopObserver::on_work_end(WorkId /*id*/, const Work& work) {
  if (points_.watchpoints().empty()) return;
  for (const AccessKind kind : {AccessKind::load, AccessKind::store}) {
    const auto touches = [&](timeline::Range watched) {
      return !timeline::parts_touched(work, kind, watched).empty();
    };
    check_watchpoints(kind, touches, [&] {
      return std::string(kind == AccessKind::load ? "Read" : "Written") + " by " +
             transfer_text(host_frames_, work) + ".";
    });
  }
}

void StopObserver::on_write(timeline::Range range) {
  check_watchpoints(
      AccessKind::store, [&](timeline::Range watched) { return watched.overlaps(range); },
      [] { return "Written by the host or another process, directly."; });
}

}  // namespace warpstep::gdb
