#include "gdbstub/commands/text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "interpreter/execution/inspection.hpp"
#include "text/text.hpp"

namespace warpstep::gdb {

std::string tabulate(const std::vector<Row>& rows) {
  std::vector<std::size_t> widths;
  for (const Row& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t column = 0; column < row.size(); ++column) {
      widths[column] = std::max(widths[column], row[column].size());
    }
  }
  std::string text;
  for (const Row& row : rows) {
    for (std::size_t column = 0; column < row.size(); ++column) {
      text += fmt::format("{:<{}}  ", row[column], widths[column]);
    }
    text.erase(text.find_last_not_of(' ') + 1);
    text += '\n';
  }
  return text;
}

std::string cut_short(std::vector<Row> rows, std::string_view hint) {
  constexpr std::size_t kMostRows = 200;
  if (rows.size() <= kMostRows) return tabulate(rows);
  const std::size_t more = rows.size() - kMostRows;
  rows.resize(kMostRows);
  return tabulate(rows) + fmt::format("... and {} more rows; {}.\n", more, hint);
}

std::string place_text(const Instruction& in) {
  const std::vector<SourcePlace> places = source_places(in.info->origin);
  if (places.empty()) return "?";
  const SourcePlace& place = places.front();
  return fmt::format("{}:{}", base_name(place.file), place.line);
}

std::string place_text(const Party& party) {
  const std::vector<SourcePlace> frames = source_places(party.stack());
  const auto text = [](const SourcePlace& place) {
    return fmt::format("{}:{}", base_name(place.file), place.line);
  };
  const SourcePlace& user = frames[user_frame(frames)];
  return &user == &frames.back() ? text(user) : text(user) + " from " + text(frames.back());
}

std::string mask_text(LaneMask lanes) { return fmt::format("0x{:08x}", lanes); }

std::string state_text(const WarpView& view, unsigned lane) {
  switch (view.state(lane)) {
    case LaneState::active:
      return "active";
    case LaneState::diverged:
    case LaneState::rejoining:
      return "diverged";
    case LaneState::exited:
      return "exited";
    case LaneState::waiting:
      break;
  }
  const Path& path = *path_of(*view.warp, lane);
  if (path.wait == Wait::barrier) return fmt::format("waiting at barrier {}", path.barrier);
  if (path.wait == Wait::prerequisites) return "waiting for an earlier grid";
  return path.wait == Wait::lanes ? "waiting for lanes" : "waiting at the cluster barrier";
}

std::string value_text(std::uint64_t bits, ptx::Type type) {
  const auto word = static_cast<std::uint32_t>(bits);
  switch (type) {
    case ptx::Type::f32:
      return fmt::format("{:#}", std::bit_cast<float>(word));
    case ptx::Type::f64:
      return fmt::format("{:#}", std::bit_cast<double>(bits));
    case ptx::Type::b32:
    case ptx::Type::s32:
      return std::to_string(static_cast<std::int32_t>(word));
    case ptx::Type::s16:
      return std::to_string(static_cast<std::int16_t>(word));
    case ptx::Type::s64:
      return std::to_string(static_cast<std::int64_t>(bits));
    default:
      if (ptx::size_of(type) > sizeof word) return fmt::format("{:#x}", bits);
      return std::to_string(bits & ((std::uint64_t{1} << ptx::size_of(type) * 8) - 1));
  }
}

}  // namespace warpstep::gdb
