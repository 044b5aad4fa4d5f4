// Frames in local memory, and the way that arguments and results travel.
#include <algorithm>
#include <array>
#include <utility>

#include "interpreter/instructions/core/moves.hpp"
#include "interpreter/instructions/core/stack.hpp"
#include "interpreter/lowering/passes.hpp"
#include "ptx/machine_code/register_bound.hpp"
#include "ptx/machine_code/resources.hpp"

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

/// ptxas adds saved registers to a frame, and may drop variables from it. Without its figures, the
/// variables are the best guess, and with all that may be saved they give a bound.
std::int32_t frame_on_gpu(const FunctionDraft& function, const ptx::KernelResources* resources,
                          bool is_bound) {
  std::uint64_t bytes = function.info->frame_size;
  if (is_bound && !function.info->definition.function().is_kernel) {
    bytes += ptx::saved_bytes_bound(*function.info->body);
  }
  if (resources != nullptr) {
    const auto found = resources->frames.find(function.info->definition.function().name);
    bytes = found != resources->frames.end() ? found->second : 0;
  }
  return static_cast<std::int32_t>(std::min(bytes, kLargestStack));
}

/// Makes each function count its frame while it runs. With `alloca` the stack pointer is counted
/// too, so a function adds only what its frame on a GPU has beyond its frame here.
void count_stack(Draft& draft, const ptx::KernelResources* resources, bool has_alloca,
                 bool is_bound) {
  const Value used = draft.add_value({Width::word, Storage::global});
  const std::optional<Value> top = has_alloca ? std::optional(draft.stack_pointer()) : std::nullopt;
  const auto reserved = static_cast<std::uint32_t>(
      std::min<std::uint64_t>(resources != nullptr ? resources->stack_bytes : 0, kLargestStack));
  for (FunctionDraft& function : draft.functions) {
    const auto here =
        has_alloca ? round_up(function.info->frame_size, function.frame_alignment) : 0;
    const std::int32_t bytes =
        frame_on_gpu(function, resources, is_bound) - static_cast<std::int32_t>(here);
    if (bytes == 0 && here == 0 && !function.uses_alloca) continue;
    expand_each(function, [&](Operation operation, std::vector<Operation>& code) {
      if (operation.effects.control == Control::ret) {
        code.push_back(charge_stack_operation(used, std::nullopt, {-bytes, reserved}, is_bound));
      }
      const bool moves_top = !operation.results.empty() && operation.results.front() == top;
      code.push_back(std::move(operation));
      if (moves_top) code.push_back(charge_stack_operation(used, top, {0, reserved}, is_bound));
    });
    prepend(function, {charge_stack_operation(used, top, {bytes, reserved}, is_bound)});
  }
  prepend(draft.functions.front(),
          {copy_operation(draft.isa, used, draft.constant(0, Width::word))});
}

bool calls_indirectly(const FunctionDraft& function) {
  return std::ranges::any_of(function.code, [](const Operation& operation) {
    return operation.effects.control == Control::call && operation.effects.address_count != 0;
  });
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
  bool has_alloca = false;
  bool is_recursive = false;
  bool has_indirect_calls = false;
  bool needs_stack = false;
  for (const std::uint32_t index : calls.top_down()) {
    const FunctionDraft& function = draft.functions[index];
    has_alloca |= function.uses_alloca;
    is_recursive |= calls.is_recursive(index);
    has_indirect_calls |= calls_indirectly(function);
    needs_stack |= function.uses_alloca || (function.frame && calls.is_recursive(index));
  }
  // A GPU gives any other kernel all the stack that it needs. Whether the compiler could follow an
  // indirect call shows only in the machine code.
  const bool is_open = has_alloca || is_recursive;
  const ptx::KernelResources* resources =
      is_open || has_indirect_calls ? draft.program.kernel.resources() : nullptr;
  const bool is_counted = is_open || (resources != nullptr && resources->stack_bytes == 0);
  if (is_counted) count_stack(draft, resources, has_alloca, false);
  if ((is_open || has_indirect_calls) && resources == nullptr) {
    count_stack(draft, nullptr, has_alloca, true);
  }
  needs_stack ? stack_frames(draft) : fix_frames(draft, calls);
  if (is_counted) draft.program.known_stack_bytes = 0;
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
