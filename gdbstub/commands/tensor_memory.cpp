// Tensor memory, and the descriptors of the instructions that work on it.
#include "gdbstub/commands/tensor_memory.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "gdbstub/commands/text.hpp"
#include "interpreter/checks/reporting/memory_place.hpp"
#include "interpreter/execution/inspection.hpp"
#include "interpreter/instructions/tensor_memory/pipeline.hpp"
#include "interpreter/numeric/narrow_float.hpp"
#include "text/text.hpp"

namespace warpstep::gdb {
namespace {

using tmem::InstructionDescriptor;
using tmem::Place;
using tmem::ProductKind;
using tmem::TensorMemory;

constexpr std::uint64_t kUsualExtent = 8;

/// A way to show a word.
struct View {
  std::string_view name;
  std::string (*text)(std::uint32_t word);
};

/// The lowest first.
template <unsigned Bits>
std::string floats_text(std::uint32_t word, numeric::Format format) {
  std::vector<std::string> values;
  for (unsigned bit = 0; bit < 32; bit += Bits) {
    values.push_back(fmt::format("{}", numeric::widen(format, word >> bit & ((1U << Bits) - 1))));
  }
  return join(values, ",");
}

// clang-format off
constexpr auto kViews = std::to_array<View>({
    {"f32", [](std::uint32_t word) { return fmt::format("{}", numeric::float_of(word)); }},
    {"f16", [](std::uint32_t word) { return fmt::format("{}", numeric::widen(numeric::kF16, word & 0xffff)); }},
    {"f16x2", [](std::uint32_t word) { return floats_text<16>(word, numeric::kF16); }},
    {"bf16x2", [](std::uint32_t word) { return floats_text<16>(word, numeric::kBf16); }},
    {"e4m3x4", [](std::uint32_t word) { return floats_text<8>(word, numeric::kE4m3); }},
    {"e5m2x4", [](std::uint32_t word) { return floats_text<8>(word, numeric::kE5m2); }},
    {"s32", [](std::uint32_t word) { return std::to_string(static_cast<std::int32_t>(word)); }},
    {"hex", [](std::uint32_t word) { return fmt::format("{:#010x}", word); }},
});
// clang-format on

std::string allocation_table(const TensorMemory& memory) {
  using Status = TensorMemory::Unit::Status;
  std::vector<Row> rows{{"Columns", "State", "Thread", "Place"}};
  for (unsigned first = 0, end = 1; first < memory.units.size(); first = end++) {
    const TensorMemory::Unit& unit = memory.units[first];
    while (end < memory.units.size() && memory.units[end].status == unit.status &&
           memory.units[end].first_column == unit.first_column) {
      ++end;
    }
    const bool is_used = unit.status != Status::unused;
    rows.push_back({fmt::format("{}-{}", first * tmem::kUnitColumns, end * tmem::kUnitColumns - 1),
                    unit.status == Status::allocated ? "allocated"
                    : is_used                        ? "freed"
                                                     : "unused",
                    is_used ? std::to_string(unit.setter.thread) : "-",
                    is_used ? place_text(unit.setter) : "-"});
  }
  return tabulate(rows) + (memory.may_allocate ? "" : "The block has given up its permit.\n");
}

std::string word_table(const TensorMemory& memory, std::span<const std::string_view> words) {
  const auto* view = std::ranges::find(kViews, words.back(), &View::name);
  if (view != kViews.end()) words = words.first(words.size() - 1);
  if (view == kViews.end()) view = kViews.begin();
  if (words.empty() || words.size() > 3) throw BadUsage{};
  const Place start = Place::of(read_number(words[0]));
  if (start.lane >= tmem::kLanes || start.column >= tmem::kColumns) {
    throw CommandError(fmt::format("Tensor memory has {} lanes of {} columns, and so no {}.",
                                   tmem::kLanes, tmem::kColumns, to_string(start)));
  }
  const auto extent = [&](std::size_t word, std::uint64_t room) {
    return static_cast<unsigned>(
        std::min(word < words.size() ? read_number(words[word]) : kUsualExtent, room));
  };
  const unsigned end_lane = start.lane + extent(1, tmem::kLanes - start.lane);
  const unsigned end_column = start.column + extent(2, tmem::kColumns - start.column);
  std::vector<Row> rows{{"Lane"}};
  for (unsigned column = start.column; column < end_column; ++column) {
    rows.front().push_back(fmt::format("[{}]", column));
  }
  for (unsigned lane = start.lane; lane < end_lane; ++lane) {
    Row& row = rows.emplace_back(Row{std::to_string(lane)});
    for (unsigned column = start.column; column < end_column; ++column) {
      row.push_back(view->text(memory.cells.at(lane, column)));
    }
  }
  return tabulate(rows);
}

std::string shared_text(const Grid* grid, std::uint64_t bits) {
  const auto descriptor = tmem::SharedDescriptor::decode(bits);
  const matrix::SharedLayout& layout = descriptor.layout;
  std::string swizzle =
      layout.swizzle == textures::Swizzle::none
          ? "no swizzle"
          : fmt::format("{}-byte swizzle", 16U << static_cast<unsigned>(layout.swizzle));
  if (layout.has_wide_atoms()) swizzle += " with 32-byte atoms";
  std::string text = fmt::format("start {:#x}", layout.start);
  if (grid != nullptr)
    text += fmt::format(" ({})", checks::SharedLocation(*grid, layout.start, 0).text());
  text += fmt::format(", leading {} {}, stride {}, {}",
                      descriptor.has_absolute_leading ? "address" : "offset", layout.leading,
                      layout.stride, descriptor.has_valid_swizzle ? swizzle : "an invalid swizzle");
  if (layout.pattern_start != 0) text += fmt::format(", base offset {}", layout.pattern_start >> 7);
  if (descriptor.version != 1) text += fmt::format(", version {} instead of 1", descriptor.version);
  return text;
}

std::string_view name_of(std::optional<matrix::Element> element) {
  using enum matrix::Element;
  constexpr auto kNames =
      std::to_array<std::pair<matrix::Element, std::string_view>>({{f16, "f16"},
                                                                   {bf16, "bf16"},
                                                                   {tf32, "tf32"},
                                                                   {e4m3, "e4m3"},
                                                                   {e5m2, "e5m2"},
                                                                   {e3m2, "e3m2"},
                                                                   {e2m3, "e2m3"},
                                                                   {e2m1, "e2m1"},
                                                                   {packed_e2m1, "packed e2m1"},
                                                                   {f32, "f32"},
                                                                   {s32, "s32"},
                                                                   {s8, "s8"},
                                                                   {u8, "u8"}});
  for (const auto& [each, name] : kNames) {
    if (each == element) return name;
  }
  return "an invalid type";
}

std::string instruction_text(ProductKind kind, const InstructionDescriptor& shape) {
  const auto factor_text = [&](const InstructionDescriptor::Factor& factor, char dimension) {
    std::string text = fmt::format("{}, {}-major", name_of(factor.element),
                                   factor.is_transposed ? dimension : 'K');
    if (factor.is_negated) text += ", negated";
    if (is_scaled(kind)) text += fmt::format(", scale id {}", factor.scale_byte);
    return text;
  };
  std::string text =
      fmt::format("M {}, N {}, K {}; A {}; B {}; D {}", shape.m, shape.n, shape.k(),
                  factor_text(shape.a, 'M'), factor_text(shape.b, 'N'), name_of(shape.d));
  if (shape.saturates) text += ", saturating";
  if (is_scaled(kind))
    text += shape.scale == numeric::Scale::ue8m0 ? "; scales ue8m0" : "; scales ue4m3";
  if (shape.is_sparse) text += fmt::format("; sparse, selector {}", shape.selector);
  if (shape.most_shift != 0) text += fmt::format("; B shifts by up to {}", shape.most_shift);
  return text;
}

std::string operands_text(const Grid& grid, const tmem::Task& task) {
  std::string text;
  const auto add = [&](std::string_view name, const std::string& value) {
    text += fmt::format("  {:<9} {}\n", name, value);
  };
  if (const auto* product = std::get_if<tmem::Product>(&task.action)) {
    add("Product", instruction_text(product->form.kind, product->shape));
    add("D", to_string(product->d) + (product->accumulates ? ", added to" : ", overwritten"));
    const auto* a = std::get_if<tmem::SharedRows>(&product->a);
    add("A",
        a != nullptr ? shared_text(&grid, a->descriptor) : to_string(std::get<Place>(product->a)));
    add("B", shared_text(&grid, product->b.descriptor));
    if (product->form.is_sparse) add("Metadata", to_string(product->metadata));
    if (product->form.scales != 0) {
      add("A scales", to_string(product->a_scales));
      add("B scales", to_string(product->b_scales));
    }
  } else if (const auto* copy = std::get_if<tmem::Copy>(&task.action)) {
    add("From", shared_text(&grid, copy->rows.descriptor));
    add("To", to_string(copy->to));
  }
  return text;
}

std::string descriptors_under_way(const Call& call) {
  const WarpView view = call.focused_warp();
  if (view.block == nullptr) throw CommandError("The block in focus is not running.");
  std::string text;
  for (const tmem::TaskUnderWay& each : tasks_of(call.target().device, *view.block)) {
    if (each.task == nullptr || std::holds_alternative<tmem::Shift>(each.task->action)) continue;
    text += fmt::format("{} by thread {} at {}\n{}", name_for_messages(*each.issuer.instruction),
                        each.issuer.thread, place_text(each.issuer),
                        operands_text(*view.grid, *each.task));
  }
  return text.empty() ? "The block has no tcgen05.mma or tcgen05.cp under way.\n" : text;
}

}  // namespace

std::vector<tmem::TaskUnderWay> tasks_of(Device& device, Block& block) {
  std::vector<tmem::TaskUnderWay> tasks = tmem::tasks_under_way(block);
  if (block.cluster_rank % 2 != 0) {
    const auto more = tmem::tasks_under_way(device.blocks()[block.cluster[block.cluster_rank - 1]]);
    tasks.insert(tasks.end(), more.begin(), more.end());
  }
  std::erase_if(tasks,
                [&](const tmem::TaskUnderWay& each) { return each.issuer.block != block.index; });
  return tasks;
}

std::string tensor_command(const Call& call) {
  Block* block = call.focused_warp().block;
  const TensorMemory* memory = block != nullptr ? block->attachments.find<TensorMemory>() : nullptr;
  if (memory == nullptr) return "The block in focus has not used tensor memory.\n";
  return call.words.empty() ? allocation_table(*memory) : word_table(*memory, call.words);
}

std::string descriptor_command(const Call& call) {
  if (call.words.empty()) return descriptors_under_way(call);
  if (call.words.size() != 2) throw BadUsage{};
  const std::uint64_t bits = read_number(call.words[1]);
  if (call.words[0] == "shared") return shared_text(call.focused_warp().grid, bits) + "\n";
  const auto* name = std::ranges::find(tmem::kKindNames, call.words[0]);
  if (name == tmem::kKindNames.end()) throw BadUsage{};
  const auto kind = static_cast<ProductKind>(name - tmem::kKindNames.begin());
  return instruction_text(kind,
                          InstructionDescriptor::decode(kind, static_cast<std::uint32_t>(bits))) +
         "\n";
}

}  // namespace warpstep::gdb
