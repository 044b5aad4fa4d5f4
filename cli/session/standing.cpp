#include "cli/session/standing.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "cli/report/text.hpp"
#include "interpreter/device/device.hpp"
#include "interpreter/execution/inspection.hpp"
#include "ptx/demangle.hpp"
#include "text/text.hpp"

namespace warpstep::cli {
namespace {

constexpr std::size_t kMostLines = 200;

std::string activity_of(const Warp& warp, const Path& path) {
  switch (path.wait) {
    case Wait::barrier:
      return fmt::format("waiting at barrier {}", path.barrier);
    case Wait::cluster_barrier:
      return "waiting at the cluster's barrier";
    case Wait::lanes:
      return "waiting for other lanes";
    case Wait::prerequisites:
      return "waiting for an earlier grid";
    case Wait::none:
      break;
  }
  if (&path != &warp.paths.back()) return "waiting for the warp's other lanes";
  return warp.polling ? "polling" : "running";
}

std::string place_of(const Warp& warp, unsigned lane) {
  constexpr std::size_t kMostFrames = 4;
  const std::vector<SourcePlace> frames = source_places(call_stack(warp, lane));
  std::vector<std::string> places;
  for (const SourcePlace& frame : frames) {
    if (places.size() + 1 < kMostFrames || &frame == &frames.back())
      places.push_back(to_text(frame));
  }
  return join(places, ", called from ");
}

/// One line for each path of the warp.
std::vector<std::string> standing_of(const Warp& warp) {
  std::vector<std::string> lines;
  for (LaneMask left = warp.live; left != 0;) {
    const auto first = static_cast<unsigned>(std::countr_zero(left));
    const Path* path = path_of(warp, first);
    LaneMask lanes = 0;
    for (unsigned lane = first; lane < kWarpSize; ++lane) {
      if (path_of(warp, lane) == path) lanes |= lane_bit(lane);
    }
    left &= ~lanes;
    if (path == nullptr) continue;
    lines.push_back(fmt::format("{}{} at {}",
                                lanes == warp.live ? "" : fmt::format("lanes {:#010x} ", lanes),
                                activity_of(warp, *path), place_of(warp, first)));
  }
  if (lines.empty()) lines.emplace_back("exited");
  return lines;
}

/// Each line starts with the warps that it is about.
std::vector<std::string> standing_of(const Block& block) {
  std::map<std::string, std::vector<std::uint64_t>> warps;
  for (const Warp& warp : block.warps) {
    for (const std::string& line : standing_of(warp)) warps[line].push_back(warp.index);
  }
  std::multimap<std::uint64_t, std::string> ordered;
  for (const auto& [line, numbers] : warps) {
    ordered.emplace(numbers.front(), fmt::format("warp{} {}: {}", numbers.size() == 1 ? "" : "s",
                                                 format_ranges(numbers), line));
  }
  std::vector<std::string> lines;
  lines.reserve(ordered.size());
  for (auto& entry : ordered) lines.push_back(std::move(entry.second));
  return lines;
}

std::string standing_of(const Grid& grid, const BlockTable& table) {
  const Dim3 extent = grid.launch().grid;
  std::map<std::uint64_t, std::vector<std::string>> blocks;
  for (const Block& block : table) {
    if (block.grid == grid.id) blocks[extent.place_of(block.index)] = standing_of(block);
  }
  std::string text =
      fmt::format("  kernel {}, grid {} block {}: {} of {} finished, {} resident\n",
                  ptx::brief_name(ptx::short_name(grid.program->name())), to_string(extent),
                  to_string(grid.launch().block), grid.finished_blocks,
                  counted(extent.volume(), "block"), blocks.size());
  std::size_t shown = 0;
  for (auto first = blocks.begin(); first != blocks.end();) {
    if (shown >= kMostLines) {
      return text +
             fmt::format("    and {} more\n", counted(std::distance(first, blocks.end()), "block"));
    }
    auto last = first;
    for (auto next = std::next(last);
         next != blocks.end() && next->first == last->first + 1 && next->second == first->second;) {
      last = next++;
    }
    std::string name = "block " + to_string(extent.index_at(first->first));
    if (last != first) name += " to " + to_string(extent.index_at(last->first));
    for (const std::string& line : first->second) text += fmt::format("    {} {}\n", name, line);
    shown += first->second.size();
    first = std::next(last);
  }
  return text;
}

}  // namespace

std::string where_warps_stand(const Device& device, const std::string& process) {
  if (device.grids().empty()) {
    return fmt::format("{}: no kernel is running, with {} queued\n", process,
                       counted(device.queued_work().size(), "operation"));
  }
  std::string text = process + ":\n";
  for (const auto& entry : device.grids()) text += standing_of(entry.second, device.blocks());
  return text;
}

}  // namespace warpstep::cli
