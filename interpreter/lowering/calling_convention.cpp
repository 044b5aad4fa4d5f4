// Frames in local memory, and the way that arguments and results travel.
#include <algorithm>
#include <array>
#include <utility>

#include "interpreter/instructions/core/moves.hpp"
#include "interpreter/instructions/core/stack.hpp"
#include "interpreter/lowering/passes.hpp"

namespace warpstep {
namespace {

/// Local bytes past the last frame that an overrun can touch without a fault.
constexpr std::uint32_t kLocalSlack = 16;

/// Replaces each operation by what `expand(operation, code)` adds to `code`. The additions belong
/// to the same statement.
template <class Expand>
void expand_each(FunctionDraft& function, Expand expand) {
  std::vector<Operation> code;
  code.reserve(function.code.size());
  for (Operation& operation : function.code) {
    const Origin origin = operation.origin;
    const bool starts_statement = operation.starts_statement;
    const std::size_t first = code.size();
    expand(std::move(operation), code);
    for (std::size_t i = first; i < code.size(); ++i) {
      code[i].origin = origin;
      code[i].starts_statement = starts_statement && i == first;
    }
  }
  function.code = std::move(code);
}

void fix_frames(Draft& draft, const CallGraph& calls) {
  std::uint64_t alignment = 16;
  std::vector<std::uint64_t> sizes;
  for (const FunctionDraft& function : draft.functions) {
    alignment = std::max<std::uint64_t>(alignment, function.frame_alignment);
  }
  for (const FunctionDraft& function : draft.functions) {
    sizes.push_back(round_up(function.info->frame_size, alignment));
  }
  const std::vector<std::uint64_t> starts = calls.overlay(sizes);
  for (const std::uint32_t index : calls.top_down()) {
    FunctionDraft& function = draft.functions[index];
    if (starts[index] + sizes[index] > kLargestStack) {
      throw ptx::Error("the kernel needs more than the 512 KiB of local memory that a GPU allows");
    }
    const auto start = static_cast<std::uint32_t>(starts[index]);
    function.info->fixed_frame = start;
    if (!function.frame) continue;
    draft[*function.frame] = {Width::wide, Storage::constant, true, start};
    draft.program.local_bytes = std::max(
        draft.program.local_bytes, static_cast<std::uint32_t>(start + sizes[index] + kLocalSlack));
    draft.program.known_stack_bytes = draft.program.local_bytes - kLocalSlack;
    if (index != 0) prepend(function, {fixed_frame_operation(start, function.info->frame_size)});
  }
}

void stack_frames(Draft& draft) {
  const Value top = draft.stack_pointer();
  for (FunctionDraft& function : draft.functions) {
    if (!function.frame && !function.uses_alloca) continue;
    const Value mark = draft.variable(Width::wide);
    expand_each(function, [&](Operation operation, std::vector<Operation>& code) {
      if (operation.effects.control == Control::ret)
        code.push_back(copy_operation(draft.isa, top, mark));
      code.push_back(std::move(operation));
    });
    prepend(function,
            {enter_frame_operation(top, function.frame.value_or(draft.variable(Width::wide)), mark,
                                   function.info->frame_size, function.frame_alignment)});
  }
  prepend(draft.functions.front(),
          {copy_operation(draft.isa, top, draft.constant(0, Width::wide))});
}

/// The shared values that carry a list of arguments or results.
class Carriers {
 public:
  explicit Carriers(Draft& draft) : draft_(draft) {}

  void copy(std::span<const Value> values, bool outwards, std::vector<Operation>& code) {
    std::array<std::size_t, 3> used{};
    for (const Value value : values) {
      const auto width = static_cast<unsigned>(value.width);
      Values& bank = banks_[width];
      if (used[width] == bank.size())
        bank.push_back(draft_.add_value({value.width, Storage::global}));
      const Value carrier = bank[used[width]++];
      code.push_back(outwards ? copy_operation(draft_.isa, carrier, value)
                              : copy_operation(draft_.isa, value, carrier));
    }
  }

 private:
  Draft& draft_;
  std::array<Values, 3> banks_;
};

}  // namespace

void place_frames(Draft& draft, const CallGraph& calls) {
  const std::vector<std::uint32_t>& reached = calls.top_down();
  const bool needs_stack = std::any_of(reached.begin(), reached.end(), [&](std::uint32_t index) {
    const FunctionDraft& function = draft.functions[index];
    return function.uses_alloca || (function.frame && calls.is_recursive(index));
  });
  needs_stack ? stack_frames(draft) : fix_frames(draft, calls);
}

void expand_calls(Draft& draft, const CallGraph& calls) {
  Carriers carriers(draft);
  for (const std::uint32_t index : calls.top_down()) {
    FunctionDraft& function = draft.functions[index];
    expand_each(function, [&](Operation operation, std::vector<Operation>& code) {
      if (operation.effects.control != Control::call && operation.effects.control != Control::ret) {
        return code.push_back(std::move(operation));
      }
      carriers.copy(std::span(operation.sources).subspan(operation.effects.address_count), true,
                    code);
      operation.sources.resize(operation.effects.address_count);
      const Values results = std::exchange(operation.results, {});
      code.push_back(std::move(operation));
      carriers.copy(results, false, code);
    });
    std::vector<Operation> entry = {label_operation(function.entry)};
    carriers.copy(std::exchange(function.parameters, {}), false, entry);
    prepend(function, std::move(entry));
  }
}

}  // namespace warpstep
