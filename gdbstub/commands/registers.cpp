// A warp's PTX registers.
#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "gdbstub/commands/call.hpp"
#include "gdbstub/commands/text.hpp"
#include "interpreter/execution/inspection.hpp"
#include "text/text.hpp"

namespace warpstep::gdb {
namespace {

constexpr std::size_t kTableWidth = 80;
constexpr std::size_t kTableHeight = 36;
constexpr std::string_view kUnwritten = "-";

/// One call of a function, in one lane.
struct FrameRegisters {
  const Viewer& viewer;
  /// Counted from the innermost.
  std::size_t outwards = 0;
  const Instruction* at = nullptr;

  [[nodiscard]] const FunctionInfo& function() const { return *at->info->origin.function; }
  [[nodiscard]] std::uint32_t statement() const {
    const ptx::Instruction* own = at->info->origin.statement;
    return own == nullptr ? 0
                          : static_cast<std::uint32_t>(own - function().body->instructions.data());
  }
  [[nodiscard]] std::uint64_t read(Register reg) const {
    return read_register(*viewer.view.warp, viewer.lane, outwards, reg);
  }
  [[nodiscard]] std::string hex(std::uint32_t index) const {
    const Register reg = function().registers[index];
    const unsigned size = ptx::size_of(function().body->registers[index].type);
    if (size > sizeof(std::uint64_t))
      return fmt::format("{:#018x}{:016x}", read(upper_half(reg)), read(reg));
    return fmt::format("{:#x}", read(reg) & ~std::uint64_t{0} >> (64 - 8 * size));
  }
  [[nodiscard]] std::string text(std::uint32_t index) const {
    const ptx::Type type = function().body->registers[index].type;
    return type == ptx::Type::b128 ? hex(index)
                                   : value_text(read(function().registers[index]), type);
  }
};

FrameRegisters frame_of(const Viewer& viewer, std::size_t outwards) {
  return {viewer, outwards, call_stack(*viewer.view.warp, viewer.lane).at(outwards)};
}

RegisterFlow flow_of(const FunctionInfo& function) {
  return {*function.definition.unit->ptx, function.definition.index};
}

std::string with_percent(std::string_view name) {
  name.remove_prefix(name.starts_with('$') ? 1 : 0);
  return (name.starts_with('%') ? "" : "%") + std::string(name);
}

std::optional<std::uint32_t> find_register(const RegisterFlow& flow, std::string_view name) {
  const auto index = flow.find(name);
  return index ? index : flow.find(with_percent(name));
}

/// Until the lane has written a register, it holds what another thread or function left there. One
/// that may be read before then starts as zero.
bool holds_value(const RegisterFlow& flow, std::uint32_t index, std::uint32_t statement) {
  return flow.is_written(index, statement) || flow.is_live(index, statement);
}

std::uint64_t special_value(const Viewer& viewer, std::string_view name) {
  const WarpView& view = viewer.view;
  const auto value =
      special_register(with_percent(name), *view.grid, *view.block, view.warp->index, viewer.lane);
  if (!value) throw CommandError(fmt::format("This function has no register {}.", name));
  return *value;
}

/// In the lane's innermost call of the function.
std::string named_text(const Viewer& viewer, const RegisterFlow& flow, std::string_view name) {
  const auto index = find_register(flow, name);
  if (!index) {
    const std::uint64_t value = special_value(viewer, name);
    return with_percent(name).starts_with("%lanemask") ? mask_text(value) : std::to_string(value);
  }
  for (std::size_t outwards = 0; outwards <= viewer.depth; ++outwards) {
    const FrameRegisters frame = frame_of(viewer, outwards);
    if (frame.function().body != &flow.body) continue;
    return holds_value(flow, *index, frame.statement()) ? frame.text(*index)
                                                        : std::string(kUnwritten);
  }
  return std::string(kUnwritten);
}

/// Those that later code may read or that hold a source variable, each with the variables' names.
std::map<std::uint32_t, std::vector<std::string>> live_registers(const CodeMap& code,
                                                                 const FrameRegisters& frame,
                                                                 const RegisterFlow& flow) {
  std::map<std::uint32_t, std::vector<std::string>> live;
  for (std::uint32_t index = 0; index < flow.body.registers.size(); ++index) {
    if (flow.is_live(index, frame.statement())) live.try_emplace(index);
  }
  const FunctionCode* function = code.function_of(*frame.at);
  if (function == nullptr) return live;
  for (const auto& [entry, roving] : function->variables.index_of) {
    const LocationTrack& track = function->variables.roving[roving].track;
    const Stay* stay = track.stay_at(frame.statement());
    if (stay == nullptr || !stay->is_certain()) continue;
    const Home& home = track.homes[stay->home.value_or(0)];
    if (home.kind == Home::Kind::reg) live[home.index].emplace_back(function->tree->name(entry));
  }
  return live;
}

/// "16", "0, 1, 2, ..., 31", or as many as fit.
std::string summary_of(const std::vector<std::string>& texts,
                       const std::vector<std::uint64_t>& bits, std::size_t width) {
  if (std::ranges::count(texts, texts.front()) == std::ssize(texts)) return "the same";
  bool is_progression = bits.size() > 4;
  for (std::size_t at = 2; at < bits.size(); ++at)
    is_progression &= bits[at] - bits[at - 1] == bits[1] - bits[0];
  std::string text = is_progression
                         ? fmt::format("{}, {}, ..., {}", texts[0], texts[1], texts.back())
                         : join(texts, " ");
  constexpr std::string_view kMore = " ...";
  if (text.size() > width)
    text = text.substr(0, text.rfind(' ', width - kMore.size())).append(kMore);
  return text;
}

std::string live_table(const Call& call, const Viewer& viewer) {
  constexpr std::size_t kSummaryWidth = 38;
  const FrameRegisters frame = frame_of(viewer, 0);
  const RegisterFlow flow = flow_of(frame.function());
  const LaneMask lanes = viewer.view.companions(viewer.lane);
  const auto live = live_registers(call.target().code, frame, flow);
  std::vector<Row> rows{
      {"Register", "Holds", fmt::format("Lane {}", viewer.lane), "Lanes " + mask_text(lanes)}};
  for (const auto& [index, names] : live) {
    if (rows.size() > kTableHeight) break;
    std::vector<std::string> texts;
    std::vector<std::uint64_t> bits;
    for (const unsigned lane : EachLane{lanes}) {
      Viewer other = viewer;
      other.lane = lane;
      const FrameRegisters its{other, 0, frame.at};
      texts.push_back(its.text(index));
      bits.push_back(its.read(frame.function().registers[index]));
    }
    rows.push_back({flow.body.registers[index].name, join(names, ", "), frame.text(index),
                    summary_of(texts, bits, kSummaryWidth)});
  }
  const std::size_t left_out = live.size() - (rows.size() - 1);
  return tabulate(rows) +
         (left_out == 0
              ? ""
              : fmt::format("{} more are live; `info registers` lists them.\n", left_out)) +
         "Name registers, special ones too, to get a row for each lane.\n";
}

/// As many tables as it takes to keep the lines short. Each column starts with its heading.
std::string lay_out(LaneMask lanes, const std::vector<Row>& columns) {
  std::string text;
  for (auto column = columns.begin(); column != columns.end();) {
    std::vector<Row> rows{{"Lane"}};
    for (const unsigned lane : EachLane{lanes}) rows.push_back({fmt::format("{:4}", lane)});
    for (std::size_t width = 0; column != columns.end() && width < kTableWidth; ++column) {
      std::size_t widest = 0;
      for (std::size_t row = 0; row < rows.size(); ++row) {
        rows[row].push_back((*column)[row]);
        widest = std::max(widest, (*column)[row].size());
      }
      width += widest + 2;
    }
    text += (text.empty() ? "" : "\n") + tabulate(rows);
  }
  return text;
}

}  // namespace

std::string registers_command(const Call& call) {
  const WarpView view = call.focused_warp();
  const auto viewer_of = [&](unsigned lane) {
    return Viewer::of(view, lane, 0).value_or(Viewer{});
  };
  const Viewer focus = viewer_of(call.focus().lane());
  if (call.words.empty()) return live_table(call, focus);
  const RegisterFlow flow = flow_of(frame_of(focus, 0).function());
  std::vector<Row> columns;
  for (const std::string_view name : call.words) {
    Row& column = columns.emplace_back(Row{std::string(name)});
    for (const unsigned lane : EachLane{view.warp->live})
      column.push_back(named_text(viewer_of(lane), flow, name));
  }
  return lay_out(view.warp->live, columns);
}

std::string register_query(const Call& call) {
  if (call.words.size() != 2) throw BadUsage{};
  const auto [viewer, outwards] = frame_at(call);
  const FrameRegisters frame = frame_of(viewer, outwards);
  const RegisterFlow flow = flow_of(frame.function());
  const auto index = find_register(flow, call.words[1]);
  if (!index) throw CommandError(fmt::format("This function has no register {}.", call.words[1]));
  const ptx::Type type = flow.body.registers[*index].type;
  const Address slots = viewer.frame_address(viewer.depth - outwards) + frame_layout::kSlots;
  return fmt::format(
      "{:#x} {} {}", slots + *index * frame_layout::kSlotSize,
      std::max<unsigned>(ptx::size_of(type), 1),
      type == ptx::Type::pred || type == ptx::Type::b128 ? "u8" : ptx::name_of(type));
}

std::string frame_registers_query(const Call& call) {
  const auto [viewer, outwards] = frame_at(call);
  const FrameRegisters frame = frame_of(viewer, outwards);
  const RegisterFlow flow = flow_of(frame.function());
  const auto line = [](std::string_view name, std::string_view hex, std::string_view rest) {
    return std::string(trimmed(fmt::format("{:<14} {:<19} {}", name, hex, rest))) + "\n";
  };
  std::string text;
  if (call.words.size() == 1) {
    for (const auto& [index, names] : live_registers(call.target().code, frame, flow)) {
      const std::string holds = names.empty() ? "" : "  (" + join(names, ", ") + ")";
      text += line(flow.body.registers[index].name, frame.hex(index), frame.text(index) + holds);
    }
  }
  for (const std::string_view name : std::span(call.words).subspan(1)) {
    if (const auto index = find_register(flow, name); !index) {
      const std::uint64_t value = special_value(viewer, name);
      text += line(with_percent(name), fmt::format("{:#x}", value), std::to_string(value));
    } else if (holds_value(flow, *index, frame.statement())) {
      text += line(flow.body.registers[*index].name, frame.hex(*index), frame.text(*index));
    } else {
      text += line(flow.body.registers[*index].name, "<optimized out>", "");
    }
  }
  return text;
}

}  // namespace warpstep::gdb
