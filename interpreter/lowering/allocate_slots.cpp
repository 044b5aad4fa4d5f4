// Places values in the register file. It has a bank for each width, because a slot that two
// functions share must mean the same lanes to both.
#include <algorithm>
#include <array>
#include <queue>
#include <utility>

#include "interpreter/lowering/liveness.hpp"
#include "interpreter/lowering/passes.hpp"

namespace warpstep {
namespace {

constexpr std::array<Width, 3> kWidths = {Width::wide, Width::word, Width::predicate};
constexpr std::uint64_t kLargestRegisterFile = std::uint64_t{1} << 28;

constexpr std::uint32_t bytes_of(Width width) {
  return width == Width::predicate ? sizeof(LaneMask) : kWarpSize * (width == Width::word ? 4 : 8);
}

/// Numbers the ranges' rows from 0, reusing a row once its range has ended. Returns how many.
std::uint64_t share_rows(std::vector<LiveRange> ranges, std::vector<Slot>& rows) {
  std::stable_sort(ranges.begin(), ranges.end(),
                   [](const LiveRange& a, const LiveRange& b) { return a.first < b.first; });
  using Taken = std::pair<std::uint32_t, Slot>;
  std::priority_queue<Taken, std::vector<Taken>, std::greater<>> taken;
  std::vector<Slot> vacant;
  Slot count = 0;
  for (const LiveRange& range : ranges) {
    for (; !taken.empty() && taken.top().first < range.first; taken.pop()) {
      vacant.push_back(taken.top().second);
    }
    if (vacant.empty()) vacant.push_back(count++);
    rows[range.value.id] = vacant.back();
    taken.emplace(range.last, vacant.back());
    vacant.pop_back();
  }
  return count;
}

/// For exact code: everything that a debugger can name is live throughout.
std::vector<LiveRange> lasting_ranges(const Draft& draft, const FunctionDraft& function) {
  std::vector<LiveRange> ranges = live_ranges(draft, function);
  Values named = function.registers;
  for (std::size_t i = 0; i < function.info->body->registers.size(); ++i) {
    if (function.info->body->registers[i].type != ptx::Type::b128) continue;
    named.push_back({function.registers[i].id + 1, Width::wide});
  }
  for (const auto* lists :
       {&function.variable_chunks, &function.parameter_chunks, &function.result_chunks}) {
    for (const Values& chunks : *lists) named.insert(named.end(), chunks.begin(), chunks.end());
  }
  if (function.frame && draft[*function.frame].storage == Storage::variable)
    named.push_back(*function.frame);
  const auto by_id = [](Value a, Value b) { return a.id < b.id; };
  std::sort(named.begin(), named.end(), by_id);
  named.erase(std::unique(named.begin(), named.end()), named.end());
  std::erase_if(ranges, [&](const LiveRange& range) {
    return std::binary_search(named.begin(), named.end(), range.value, by_id);
  });
  // Ahead of the rest, so that the two halves of a .b128 are neighbours.
  std::vector<LiveRange> lasting;
  for (const Value value : named) lasting.push_back({value, 0, UINT32_MAX});
  lasting.insert(lasting.end(), ranges.begin(), ranges.end());
  for (LiveRange& range : lasting) range.is_transient = false;
  return lasting;
}

/// The constants and other values outside any function that the program needs.
std::vector<bool> find_common_values(const Draft& draft, const CallGraph& calls) {
  std::vector<bool> used(draft.values.size());
  const auto note = [&](Value value) {
    used[value.id] = draft[value].storage != Storage::variable;
  };
  const auto note_all = [&](const std::vector<Operation>& code) {
    for (const Operation& operation : code) {
      for_each_read(operation, note);
      std::for_each(operation.results.begin(), operation.results.end(), note);
    }
  };
  note_all(draft.launch_prologue);
  note_all(draft.block_prologue);
  for (const std::uint32_t index : calls.top_down()) {
    const FunctionDraft& function = draft.functions[index];
    note_all(function.code);
    if (function.frame && draft.program.fidelity == Fidelity::exact) note(*function.frame);
  }
  return used;
}

class Allocator {
 public:
  Allocator(Draft& draft, const CallGraph& calls)
      : draft_(draft),
        calls_(calls),
        common_(find_common_values(draft, calls)),
        ranges_(draft.functions.size()) {
    result_.slots.assign(draft.values.size(), kNoSlot);
    result_.is_transient.resize(draft.values.size());
    result_.owned.resize(draft.functions.size());
    for (const std::uint32_t index : calls.top_down()) {
      ranges_[index] = draft.program.fidelity == Fidelity::exact
                           ? lasting_ranges(draft, draft.functions[index])
                           : live_ranges(draft, draft.functions[index]);
    }
  }

  SlotAllocation run() {
    for (const Width width : kWidths) {
      place_common(width);
      place_variables(width, true);
      place_variables(width, false);
    }
    draft_.program.register_bytes = static_cast<std::uint32_t>(end_);
    return std::move(result_);
  }

 private:
  Slot take(Width width, std::uint64_t rows) {
    const std::uint64_t start = std::exchange(end_, end_ + rows * bytes_of(width));
    if (end_ > kLargestRegisterFile)
      throw ptx::Error("the kernel needs over 256 MiB of registers for each warp");
    return static_cast<Slot>(start);
  }

  void place_common(Width width) {
    for (std::size_t id = 0; id < common_.size(); ++id) {
      if (common_[id] && draft_.values[id].width == width) result_.slots[id] = take(width, 1);
    }
  }

  /// Transient values of all functions share rows; the others lie after their callers'.
  void place_variables(Width width, bool transient) {
    const auto chosen = [&](const LiveRange& range) {
      return range.value.width == width && range.is_transient == transient;
    };
    std::vector<std::uint64_t> counts(ranges_.size());
    for (const std::uint32_t index : calls_.top_down()) {
      std::vector<LiveRange> ranges;
      std::copy_if(ranges_[index].begin(), ranges_[index].end(), std::back_inserter(ranges),
                   chosen);
      counts[index] = share_rows(std::move(ranges), result_.slots);
    }
    const std::vector<std::uint64_t> starts =
        transient ? std::vector<std::uint64_t>(counts.size()) : calls_.overlay(counts);
    std::uint64_t rows = 0;
    for (const std::uint32_t index : calls_.top_down())
      rows = std::max(rows, starts[index] + counts[index]);
    const Slot base = take(width, rows);
    for (const std::uint32_t index : calls_.top_down()) {
      const auto slot_of = [&](std::uint64_t row) {
        return static_cast<Slot>(base + (starts[index] + row) * bytes_of(width));
      };
      for (const LiveRange& range : ranges_[index]) {
        if (!chosen(range)) continue;
        result_.slots[range.value.id] = slot_of(result_.slots[range.value.id]);
        result_.is_transient[range.value.id] = transient;
      }
      for (std::uint64_t row = 0; !transient && calls_.is_recursive(index) && row < counts[index];
           ++row) {
        result_.owned[index].push_back({slot_of(row), width});
      }
    }
  }

  Draft& draft_;
  const CallGraph& calls_;
  std::vector<bool> common_;
  std::vector<std::vector<LiveRange>> ranges_;
  SlotAllocation result_;
  std::uint64_t end_ = 0;
};

}  // namespace

SlotAllocation allocate_slots(Draft& draft, const CallGraph& calls) {
  return Allocator(draft, calls).run();
}

}  // namespace warpstep
