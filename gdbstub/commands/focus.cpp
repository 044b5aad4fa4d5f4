#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>

#include "gdbstub/commands/call.hpp"

namespace warpstep::gdb {
namespace {

/// Each keyword's value. A value may be spread over several words, as "(1, 0, 0)" is.
std::map<std::string_view, std::string> read_choices(const Call& call) {
  constexpr std::array<std::string_view, 5> kKeywords{"kernel", "block", "thread", "warp", "lane"};
  std::map<std::string_view, std::string> choices;
  std::string* value = nullptr;
  for (const std::string_view word : call.words) {
    if (std::find(kKeywords.begin(), kKeywords.end(), word) != kKeywords.end()) {
      if (choices.contains(word)) throw BadUsage{};
      value = &choices[word];
    } else if (value == nullptr ||
               (!value->empty() && !value->ends_with(',') && !word.starts_with(','))) {
      throw BadUsage{};
    } else {
      *value += word;
    }
  }
  if (choices.contains("thread") && (choices.contains("warp") || choices.contains("lane")))
    throw BadUsage{};
  return choices;
}

/// The place within `extent` of "X", "X,Y", "X,Y,Z", or one of those in brackets.
std::uint64_t read_index(std::string_view text, Dim3 extent, std::string_view what) {
  if (text.starts_with('(') && text.ends_with(')')) text = text.substr(1, text.size() - 2);
  std::array<std::uint64_t, 3> axes{};
  Scanner scanner(text);
  for (std::size_t axis = 0; axis == 0 || (axis < axes.size() && !scanner.at_end()); ++axis) {
    axes.at(axis) = read_number(scanner.field(','));
  }
  if (!scanner.at_end()) throw BadUsage{};
  if (axes[0] >= extent.x || axes[1] >= extent.y || axes[2] >= extent.z) {
    throw CommandError(
        fmt::format("There is no {0} {1}: the {0}s span {2}.", what, text, to_string(extent)));
  }
  return (axes[2] * extent.y + axes[1]) * extent.x + axes[0];
}

const Grid& find_grid(const Call& call, std::string_view number) {
  const auto& grids = call.target().device.grids();
  if (number.empty()) {
    const auto focus = call.controller().focus();
    if (grids.empty()) throw CommandError("No kernel is running.");
    return focus ? grids.at(focus->grid) : grids.begin()->second;
  }
  for (const auto& [id, grid] : grids) {
    if (to_string(grid.work->number) == number) return grid;
  }
  throw CommandError(
      fmt::format("Kernel {} is not running; `monitor kernels` lists those that are.", number));
}

/// What is not chosen stays as it is, within the same kernel.
LaneId choose_lane(const Call& call, const Grid& grid,
                   std::map<std::string_view, std::string>& choices) {
  const Launch& launch = grid.launch();
  LaneId lane = call.controller().focus().value_or(LaneId{});
  if (lane.grid != grid.id) {
    const auto& blocks = call.target().device.blocks();
    const auto resident = std::find_if(blocks.begin(), blocks.end(), [&](const Block& block) {
      return block.grid == grid.id && block.live_warps != 0;
    });
    lane = resident == blocks.end() ? LaneId{grid.id, unstarted_block(grid, 0).value_or(0)}
                                    : LaneId{grid.id, launch.grid.place_of(resident->index),
                                             lowest_lane(resident->live_warps) * kWarpSize};
  }
  const auto threads = static_cast<std::uint32_t>(launch.block.volume());
  if (choices.contains("block")) lane.block = read_index(choices["block"], launch.grid, "block");
  if (choices.contains("thread"))
    lane.thread = read_index(choices["thread"], launch.block, "thread");
  if (choices.contains("warp")) {
    const std::uint64_t warp =
        read_index(choices["warp"], {(threads + kWarpSize - 1) / kWarpSize}, "warp");
    lane.thread = std::min<std::uint32_t>(warp * kWarpSize + lane.lane(), threads - 1);
  }
  if (choices.contains("lane")) {
    const std::uint32_t lanes = std::min(kWarpSize, threads - lane.with_lane(0).thread);
    lane = lane.with_lane(read_index(choices["lane"], {lanes}, "lane"));
  }
  return lane;
}

}  // namespace

std::string focus_command(const Call& call) {
  auto choices = read_choices(call);
  if (choices.contains("kernel") && choices["kernel"].empty()) throw BadUsage{};
  Target& target = call.target();
  const Grid& grid = find_grid(call, choices["kernel"]);
  const LaneId lane = call.words.empty() ? call.focus() : choose_lane(call, grid, choices);
  const std::string name = lane_name(grid.launch(), lane);
  if (!target.reach_block(lane) || !find_live(target.device, lane)) {
    throw CommandError(
        fmt::format("{} has already ended; `reverse-continue` goes back to before that.", name));
  }
  if (!call.words.empty()) call.controller().set_focus(lane);
  const std::int64_t id = kFirstThreadId + target.numbers.number_of(target.device, lane);
  std::string text = fmt::format("The focus is on {}, target id {}.\n", name, id);
  if (lane == call.controller().selected()) return text;
  return text + fmt::format("To select it in gdb: `thread find {}`, then `thread N`.\n", id);
}

}  // namespace warpstep::gdb
