#include "interpreter/checks/nan/tensor_marks.hpp"

#include "interpreter/instructions/matrix/factors.hpp"

namespace warpstep::checks {
namespace {

using matrix::Element;
using tmem::Area;
using tmem::Place;

constexpr unsigned kWordBytes = sizeof(std::uint32_t);

Address key_of(Place place) { return Address{place.address()} * kWordBytes; }

/// Where a byte of a register lies.
Address key_of(const tmem::Transfer& transfer, unsigned thread, unsigned reg, unsigned byte) {
  return key_of(transfer.place_of(thread, reg)) +
         (transfer.is_packed ? byte / 2 * kWordBytes + byte % 2 : byte);
}

const Mark* find(const MemoryMarks& marks, Address key) {
  const auto found = marks.find(key);
  return found != marks.end() ? &found->second : nullptr;
}

void clear(MemoryMarks& marks, const Area& area) {
  area.for_each_lane([&](unsigned lane) {
    marks.erase(marks.lower_bound(key_of({lane, area.column})),
                marks.lower_bound(key_of({lane, area.column + area.columns})));
  });
}

template <class Visit>
void for_each_word(const WarpContext& warp, const Area& area, Visit visit) {
  const tmem::Cells& cells = tmem::memory_of(warp.cluster_block(area.rank)).cells;
  area.for_each_lane([&](unsigned lane) {
    for (unsigned column = area.column; column < area.column + area.columns; ++column)
      visit(cells.at(lane, column), key_of({lane, column}));
  });
}

/// Empty for the types that are always finite.
std::optional<FloatLayout> layout_of(Element element) {
  if (element == Element::tf32 || element == Element::f32) return kF32Layout;
  if (element > Element::e5m2) return std::nullopt;
  return FloatLayout{matrix::format_of(element)};
}

}  // namespace

void load_marks(const WarpContext& warp, const TensorEvent& event, BlockMarks& block) {
  WarpMarks& marks = block.warps[warp.warp->index];
  const std::span<const Register> results = warp.current->info->results();
  for (const Register result : results) marks.clear(result, warp.active);
  for (unsigned reg = 0; !block.tensor.empty() && reg < event.transfer->registers; ++reg) {
    for (const unsigned thread : EachLane{warp.active}) {
      for (unsigned byte = 0; byte < kWordBytes; ++byte) {
        const Mark* mark = find(block.tensor, key_of(*event.transfer, thread, reg, byte));
        if (mark == nullptr) continue;
        marks.registers[results[reg].slot].push_back({thread, byte, *mark});
        if (results.size() > event.transfer->registers)
          marks.registers[results.back().slot].push_back({thread, byte, *mark});
      }
    }
  }
}

void store_marks(const WarpContext& warp, const TensorEvent& event, BlockMarks& block) {
  for (const Area& area : event.areas) clear(block.tensor, area);
  const auto& registers = block.warps[warp.warp->index].registers;
  const std::span<const Register> data = warp.current->info->sources(Role::data);
  for (unsigned reg = 0; reg < data.size(); ++reg) {
    const auto found = registers.find(data[reg].slot);
    if (found == registers.end()) continue;
    for (const auto& [thread, byte, mark] : found->second) {
      if (byte < kWordBytes && mark.bytes_at(warp.warp->get(data[reg], thread), byte) == mark.top)
        block.tensor[key_of(*event.transfer, thread, reg, byte)] = mark;
    }
  }
}

MarkedTask::MarkedTask(const WarpContext& warp, const tmem::Task& task, const MarkedMemory& memory,
                       std::vector<BlockMarks>& blocks)
    : task_(task), product_(std::get_if<tmem::Product>(&task.action)), blocks_(blocks) {
  for (std::uint32_t member = 0; member < task.members; ++member) {
    read_lines(warp.cluster_block(task.first_rank + member), memory);
  }
  for (const Area& area : task.areas()) {
    if (!area.writes) read_area(warp, area);
  }
}

void MarkedTask::add_input(std::uint32_t word, const MemoryMarks& marks, Address address,
                           std::optional<FloatLayout> layout) {
  for (unsigned element = 0; layout && element < layout->packed().count; ++element) {
    if (!layout->has_top_exponent(word, element)) continue;
    factors_.add(layout->value(word, element),
                 find(marks, address + Mark::offset_of(*layout, element)));
  }
  for (auto each = marks.lower_bound(address);
       each != marks.end() && each->first < address + kWordBytes; ++each) {
    moved_.emplace(each->second.top, each->second);
  }
}

void MarkedTask::read_lines(const Block& owner, const MarkedMemory& memory) {
  for (std::size_t index = 0; index < task_.lines.size(); ++index) {
    std::optional<FloatLayout> layout;
    if (product_ != nullptr) {
      const tmem::InstructionDescriptor& shape = product_->shape;
      layout = layout_of(*(index < product_->b.first_line ? shape.a : shape.b).element);
    }
    const Piece line{ptx::Space::shared, owner.slot, 0, task_.lines[index], tmem::kLineBytes};
    for (unsigned byte = 0; byte < line.size; byte += kWordBytes) {
      add_input(static_cast<std::uint32_t>(memory.bits(line, byte)), blocks_[owner.slot].shared,
                line.address + byte, layout);
    }
  }
}

void MarkedTask::read_area(const WarpContext& warp, const Area& area) {
  const MemoryMarks& marks = blocks_[warp.cluster_block(area.rank).slot].tensor;
  const Place* a = product_ != nullptr ? std::get_if<Place>(&product_->a) : nullptr;
  if (product_ == nullptr || area.column != product_->d.column) {
    const bool is_a = a != nullptr && area.column == a->column;
    const auto layout = is_a ? layout_of(*product_->shape.a.element) : std::nullopt;
    return for_each_word(
        warp, area, [&](std::uint32_t word, Address key) { add_input(word, marks, key, layout); });
  }
  const std::optional<FloatLayout> layout = layout_of(*product_->shape.d);
  for_each_word(warp, area, [&](std::uint32_t word, Address key) {
    if (!layout || !layout->has_top_exponent(word, 0)) return;
    sums_[{area.rank, key}].add(layout->value(word, 0),
                                find(marks, key + Mark::offset_of(*layout, 0)));
  });
}

void MarkedTask::mark_results(const WarpContext& warp, const Birth& made) const {
  for (const Area& area : task_.areas()) {
    if (!area.writes) continue;
    MemoryMarks& marks = blocks_[warp.cluster_block(area.rank).slot].tensor;
    clear(marks, area);
    const bool is_d = product_ != nullptr && area.column == product_->d.column;
    const auto layout = is_d ? layout_of(*product_->shape.d) : std::nullopt;
    for_each_word(warp, area, [&](std::uint32_t word, Address key) {
      for (unsigned byte = 0; !is_d && !moved_.empty() && byte < kWordBytes; ++byte) {
        for (const auto& [top, mark] : moved_) {
          if (byte % mark.size == 0 && mark.bytes_at(word, byte) == top) marks[key + byte] = mark;
        }
      }
      if (!layout || !layout->has_top_exponent(word, 0)) return;
      const auto old = sums_.find({area.rank, key});
      FloatInputs inputs = old != sums_.end() ? old->second : FloatInputs{};
      inputs.add(factors_);
      if (auto birth = inputs.birth_of(layout->value(word, 0), [&] { return made; }))
        marks[key + Mark::offset_of(*layout, 0)] = Mark::on(word, *layout, 0, std::move(birth));
    });
  }
}

}  // namespace warpstep::checks
