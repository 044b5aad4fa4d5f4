#include "interpreter/instructions/draft.hpp"

#include <algorithm>

#include "interpreter/memory/address_map.hpp"

namespace warpstep {
namespace {

/// Unused bytes after each shared variable, so that a small overrun reaches no other. The later
/// ones are narrower, because matrix descriptors cannot address more than 256 KiB.
constexpr std::uint32_t kSharedGap = 128;
constexpr std::uint32_t kNarrowSharedGap = 16;
constexpr std::size_t kWideSharedGaps = 64;

}  // namespace

Value Draft::add_value(ValueInfo info) {
  values.push_back(info);
  return {static_cast<std::uint32_t>(values.size() - 1), info.width};
}

Value Draft::constant(std::uint64_t bits, Width width) {
  if (width == Width::word) bits &= 0xffffffff;
  if (width == Width::predicate) bits = bits != 0 ? 1 : 0;
  const auto [entry, is_new] = constants_.try_emplace({bits, width});
  if (is_new) entry->second = add_value({width, Storage::constant, true, bits});
  return entry->second;
}

std::uint32_t Draft::function_index(FunctionRef function) {
  const auto [entry, is_new] = function_indices_.try_emplace(function, functions.size());
  if (is_new) {
    FunctionInfo& info = program.functions.emplace_back();
    info.definition = function;
    functions.push_back({.info = &info, .entry = new_label()});
  }
  return entry->second;
}

void Draft::place_shared(const ptx::Variable& variable) {
  std::vector<SharedVariable>& placed = program.shared_variables;
  if (std::any_of(placed.begin(), placed.end(),
                  [&](const SharedVariable& other) { return other.variable == &variable; })) {
    return;
  }
  if (variable.size == 0) return placed.push_back({&variable, 0});
  if (variable.size >= std::uint64_t{1} << (kClusterRankShift - 1) ||
      program.dynamic_shared_address >= 1U << (kClusterRankShift - 1)) {
    throw Refusal("its shared variables are far larger than any GPU's shared memory");
  }
  const std::uint64_t alignment = std::max(variable.alignment, 1U);
  const auto address = static_cast<std::uint32_t>(
      round_up(std::max(program.dynamic_shared_address, kFirstSharedAddress),
               std::max<std::uint64_t>(alignment, 16)));
  placed.push_back({&variable, address});
  program.dynamic_shared_address = static_cast<std::uint32_t>(
      address + variable.size + (placed.size() <= kWideSharedGaps ? kSharedGap : kNarrowSharedGap));
  program.static_shared_bytes =
      static_cast<std::uint32_t>(round_up(program.static_shared_bytes, alignment) + variable.size);
}

std::optional<std::uint32_t> Draft::shared_address(const ptx::Variable& variable) const {
  for (const SharedVariable& placed : program.shared_variables) {
    if (placed.variable == &variable && placed.address != 0) return placed.address;
  }
  return std::nullopt;
}

Value Draft::prologue_value(std::pair<const void*, std::uint64_t> key, ValueInfo info,
                            Operation fill) {
  const auto [entry, is_new] = prologue_values_.try_emplace(key);
  if (is_new) {
    entry->second = add_value(info);
    fill.results = {entry->second};
    (info.storage == Storage::block ? block_prologue : launch_prologue).push_back(std::move(fill));
  }
  return entry->second;
}

Value Draft::stack_pointer() {
  if (!stack_pointer_) stack_pointer_ = add_value({Width::wide, Storage::global});
  return *stack_pointer_;
}

void prepend(FunctionDraft& function, std::vector<Operation> operations) {
  for (Operation& operation : operations) operation.origin = entry_origin(function);
  function.code.insert(function.code.begin(), std::make_move_iterator(operations.begin()),
                       std::make_move_iterator(operations.end()));
}

Operation label_operation(Label label) {
  return {
      .effects = Effects::query(UndefinedBits::none), .immediate = label, .idiom = Idiom::label};
}

}  // namespace warpstep
