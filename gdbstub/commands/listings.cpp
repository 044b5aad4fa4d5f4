// Who is where. Neighbours that are alike share a row.
#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <map>
#include <set>

#include "gdbstub/commands/call.hpp"
#include "gdbstub/commands/text.hpp"
#include "interpreter/execution/inspection.hpp"
#include "ptx/demangle.hpp"
#include "text/text.hpp"

namespace warpstep::gdb {
namespace {

/// Past this many blocks, those that are not resident are counted and not told apart.
constexpr std::uint64_t kMostBlocksListed = 1 << 24;

std::string star(bool is_in_focus) { return is_in_focus ? "*" : ""; }

std::string range_text(Dim3 extent, std::uint64_t first, std::uint64_t last) {
  const std::string start = to_string(extent.index_at(first));
  return first == last ? start : start + "-" + to_string(extent.index_at(last));
}

/// Calls `emit(first, last, value)` for each run of equal values among those of 0 to count - 1.
template <class Describe, class Emit>
void for_each_run(std::uint64_t count, Describe describe, Emit emit) {
  for (std::uint64_t first = 0, end = 0; first < count; first = end) {
    const auto value = describe(first);
    for (end = first + 1; end < count && describe(end) == value;) ++end;
    emit(first, end - 1, value);
  }
}

/// Groups the numbers 0 to count - 1 by their description, in order of first appearance.
std::vector<std::pair<Row, std::vector<std::uint64_t>>> group(
    std::uint64_t count, const std::function<Row(std::uint64_t)>& describe) {
  std::vector<std::pair<Row, std::vector<std::uint64_t>>> groups;
  for (std::uint64_t number = 0; number < count; ++number) {
    const Row row = describe(number);
    auto found =
        std::find_if(groups.begin(), groups.end(), [&](const auto& g) { return g.first == row; });
    if (found == groups.end()) found = groups.insert(found, {row, {}});
    found->second.push_back(number);
  }
  return groups;
}

/// A thread's state and place.
Row describe_thread(const Grid& grid, Block& block, std::uint64_t thread) {
  const WarpView view{&grid, &block, &block.warps[thread / kWarpSize]};
  const Path* path = path_of(*view.warp, thread % kWarpSize);
  return {state_text(view, thread % kWarpSize), path == nullptr ? "" : place_text(*path->next)};
}

Row joined(Row left, const Row& right) {
  left.insert(left.end(), right.begin(), right.end());
  return left;
}

bool is_among(std::uint64_t number, const std::vector<std::uint64_t>& numbers) {
  return std::binary_search(numbers.begin(), numbers.end(), number);
}

}  // namespace

std::map<std::uint64_t, Block*> resident_blocks(Device& device, const Grid& grid) {
  std::map<std::uint64_t, Block*> blocks;
  for (Block& block : device.blocks()) {
    if (block.grid == grid.id) blocks[grid.launch().grid.place_of(block.index)] = &block;
  }
  return blocks;
}

std::string kernels_command(const Call& call) {
  const Device& device = call.target().device;
  const LaneId focus = call.controller().focus().value_or(LaneId{});
  std::vector<Row> rows{
      {"", "Kernel", "State", "Device", "Stream", "GridDim", "BlockDim", "Launched at", "Name"}};
  const auto queue = device.queued_work();
  std::set<WorkId> parents;
  for (const auto& [id, work] : queue) parents.insert(work->parent);
  for (const auto& [id, work] : queue) {
    const auto* launch = std::get_if<Launch>(&work->action);
    if (launch == nullptr) continue;
    const char* idle_state = parents.contains(id) ? "waiting for its children" : "queued";
    const bool is_nested = work->parent != 0;
    rows.push_back({star(id == focus.grid), to_string(work->number),
                    device.grids().contains(id) ? "running" : idle_state,
                    std::to_string(launch->kernel.module->ordinal),
                    is_nested ? "-" : std::to_string(work->stream), to_string(launch->grid),
                    to_string(launch->block),
                    is_nested ? "kernel " + to_string(queue.at(work->parent)->number)
                              : host_line(call.target().host_frames, work->site),
                    ptx::demangle(launch->kernel.entry.function().name)});
  }
  return rows.size() == 1 ? "No kernel is running.\n" : cut_short(rows);
}

std::string blocks_command(const Call& call) {
  Device& device = call.target().device;
  const LaneId focus = call.focus();
  std::vector<Row> rows{{"", "Kernel", "Blocks", "Count", "State"}};
  for (const auto& entry : device.grids()) {
    const Grid& grid = entry.second;
    const Dim3 extent = grid.launch().grid;
    const auto resident = resident_blocks(device, grid);
    const auto emit = [&](std::uint64_t first, std::uint64_t last, std::string_view state) {
      rows.push_back({star(grid.id == focus.grid && focus.block >= first && focus.block <= last),
                      to_string(grid.work->number), range_text(extent, first, last),
                      std::to_string(last - first + 1), std::string(state)});
    };
    if (extent.volume() > kMostBlocksListed) {
      for (const auto& [place, block] : resident) emit(place, place, "running");
      const std::uint64_t waiting = extent.volume() - grid.finished_blocks - resident.size();
      rows.push_back({"", to_string(grid.work->number), "others",
                      std::to_string(grid.finished_blocks), "finished"});
      rows.push_back(
          {"", to_string(grid.work->number), "others", std::to_string(waiting), "not started"});
      continue;
    }
    const auto describe = [&](std::uint64_t block) -> std::string_view {
      if (resident.contains(block)) return "running";
      return grid.has_started(extent.index_at(block)) ? "finished" : "not started";
    };
    for_each_run(extent.volume(), describe, emit);
  }
  return cut_short(rows);
}

std::string warps_command(const Call& call) {
  const WarpView focus = call.focused_warp();
  const auto describe = [&](std::uint64_t index) -> Row {
    const WarpView view{focus.grid, focus.block, &focus.block->warps[index]};
    if (view.warp->paths.empty()) return {"exited"};
    const Path& path = view.warp->paths.back();
    return {state_text(view, view.leading_lane()), mask_text(path.lanes),
            mask_text(view.warp->live & ~path.lanes), place_text(*path.next)};
  };
  std::vector<Row> rows{{"", "Warps", "State", "Lanes", "Diverged", "Place"}};
  for (const auto& [row, warps] : group(focus.block->warps.size(), describe)) {
    rows.push_back(joined({star(is_among(focus.warp->index, warps)), format_ranges(warps)}, row));
  }
  return fmt::format("Block {}:\n{}", to_string(focus.block->index), tabulate(rows));
}

std::string lanes_command(const Call& call) {
  const WarpView view = call.focused_warp();
  const std::uint64_t first = view.id(0).thread;
  const std::uint64_t count =
      std::min<std::uint64_t>(kWarpSize, view.grid->launch().block.volume() - first);
  const auto describe = [&](std::uint64_t lane) {
    return describe_thread(*view.grid, *view.block, first + lane);
  };
  std::vector<Row> rows{{"", "State", "Place", "Lanes"}};
  for (const auto& [row, lanes] : group(count, describe)) {
    rows.push_back(
        joined(joined({star(is_among(call.focus().lane(), lanes))}, row), {format_ranges(lanes)}));
  }
  return fmt::format(
      "Block {} warp {}, threads {}:\n{}", to_string(view.block->index), view.warp->index,
      range_text(view.grid->launch().block, first, first + count - 1), tabulate(rows));
}

std::string threads_command(const Call& call) {
  Device& device = call.target().device;
  const LaneId focus = call.focus();
  std::vector<Row> rows{{"", "Kernel", "Block", "Threads", "Count", "State", "Place"}};
  for (const auto& entry : device.grids()) {
    const Grid& grid = entry.second;
    const Dim3 extent = grid.launch().block;
    for (const auto& resident : resident_blocks(device, grid)) {
      Block& block = *resident.second;
      const bool has_focus = grid.id == focus.grid && resident.first == focus.block;
      for_each_run(
          extent.volume(),
          [&](std::uint64_t thread) { return describe_thread(grid, block, thread); },
          [&](std::uint64_t first, std::uint64_t last, const Row& row) {
            rows.push_back(
                joined({star(has_focus && focus.thread >= first && focus.thread <= last),
                        to_string(grid.work->number), to_string(block.index),
                        range_text(extent, first, last), std::to_string(last - first + 1)},
                       row));
          });
    }
  }
  return cut_short(rows);
}

std::string barriers_command(const Call& call) {
  Device& device = call.target().device;
  std::vector<Row> rows{{"Kernel", "Block", "State", "Place", "Threads"}};
  for (const auto& entry : device.grids()) {
    const Grid& grid = entry.second;
    for (const auto& resident : resident_blocks(device, grid)) {
      Block& block = *resident.second;
      const auto describe = [&](std::uint64_t thread) {
        return describe_thread(grid, block, thread);
      };
      const auto groups = group(grid.launch().block.volume(), describe);
      const auto waits = [](const auto& group) { return group.first[0].starts_with("waiting"); };
      if (std::none_of(groups.begin(), groups.end(), waits)) continue;
      for (const auto& each : groups) {
        const bool is_awaited = !waits(each) && each.first[0] != "exited";
        rows.push_back({to_string(grid.work->number), to_string(block.index),
                        is_awaited ? "not arrived" : each.first[0], each.first[1],
                        format_ranges(each.second)});
      }
    }
  }
  const std::string mbarriers = mbarrier_table(call);
  if (rows.size() != 1) return cut_short(rows) + (mbarriers.empty() ? "" : "\n") + mbarriers;
  return mbarriers.empty() ? "No thread waits at a barrier.\n" : mbarriers;
}

std::string stack_command(const Call& call) {
  const WarpView view = call.focused_warp();
  std::vector<Row> rows{{"", "Lanes", "Place", "Reconverges at", "Function", "State"}};
  LaneMask ahead = 0;
  for (auto path = view.warp->paths.rbegin(); path != view.warp->paths.rend(); ++path) {
    const FunctionRef function = path->next->info->origin.function->definition;
    rows.push_back({fmt::format("#{}", rows.size() - 1), mask_text(path->lanes),
                    place_text(*path->next),
                    path->reconvergence != nullptr ? place_text(*path->reconvergence)
                                                   : (path->depth == 0 ? "exit" : "return"),
                    ptx::short_name(function.function().name),
                    (path->lanes & ahead) != 0 ? "waiting for the entries above"
                                               : state_text(view, lowest_lane(path->lanes))});
    ahead |= path->lanes;
  }
  return tabulate(rows);
}

}  // namespace warpstep::gdb
