// A program in the making: operations on values, function by function.
#pragma once

#include <deque>
#include <functional>
#include <map>
#include <stdexcept>
#include <string_view>

#include "interpreter/base/vector_isa.hpp"
#include "interpreter/code/program.hpp"
#include "interpreter/instructions/operation.hpp"

namespace warpstep {

/// Why a statement cannot be decoded.
class Refusal : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

enum class Storage : std::uint8_t {
  /// Belongs to one function.
  variable,
  /// Holds `bits` in every lane.
  constant,
  /// Written once, by the launch's prologue.
  launch,
  /// Written by the block's prologue.
  block,
  /// Shared by all functions: the stack pointer, and arguments on their way to a callee.
  global,
};

struct ValueInfo {
  Width width = Width::word;
  Storage storage = Storage::variable;
  /// Known to be the same in all lanes.
  bool uniform = false;
  std::uint64_t bits = 0;
  /// How much it grows with threadIdx.x alone, where that is known and unless it wraps round.
  std::optional<std::uint64_t> lane_step;
};

struct FunctionDraft {
  FunctionInfo* info = nullptr;
  Label entry = 0;
  /// Until calls are expanded, a call has its arguments as sources and its results as results, and
  /// a `ret` has the function's results as sources.
  std::vector<Operation> code;
  /// The chunks of all parameters, in order; they are set on entry.
  Values parameters;
  /// The local address of the frame, if the function has one.
  std::optional<Value> frame;
  std::uint32_t frame_alignment = 1;
  bool uses_alloca = false;

  /// What a debugger can see, in the order of FunctionInfo's lists.
  Values registers;
  std::vector<Values> variable_chunks;
  std::vector<Values> parameter_chunks;
  std::vector<Values> result_chunks;
};

class Draft {
 public:
  Draft(Program& of_program, VectorIsa for_isa) : program(of_program), isa(for_isa) {}

  Value add_value(ValueInfo info);
  Value variable(Width width) { return add_value({width}); }
  Value constant(std::uint64_t bits, Width width);
  [[nodiscard]] ValueInfo& operator[](Value value) { return values[value.id]; }
  [[nodiscard]] const ValueInfo& operator[](Value value) const { return values[value.id]; }
  Label new_label() { return label_count++; }

  /// The function's index in `functions`. A new one is added with no code yet.
  std::uint32_t function_index(FunctionRef function);
  /// Gives a shared variable its place, unless it is an `extern` array: those lie past the others.
  void place_shared(const ptx::Variable& variable);
  /// Empty for an `extern` array.
  [[nodiscard]] std::optional<std::uint32_t> shared_address(const ptx::Variable& variable) const;
  /// A value that the prologue reads from the kernel's arguments or from a special register. `key`
  /// tells one from another, and `fill` is used if it is new.
  Value prologue_value(std::pair<const void*, std::uint64_t> key, ValueInfo info, Operation fill);
  /// Each lane's first free local address, where frames are not fixed.
  Value stack_pointer();

  Program& program;
  VectorIsa isa;
  /// Gives memory to a global or constant variable that is declared inside a function.
  std::function<Address(const Unit&, const ptx::Variable&)> static_address;
  bool checks_targets = true;
  std::vector<ValueInfo> values;
  Label label_count = 0;
  /// The kernel comes first.
  std::deque<FunctionDraft> functions;
  std::vector<Operation> launch_prologue;
  std::vector<Operation> block_prologue;
  /// Constants that still lack the address of dynamic shared memory.
  Values past_static_shared;

 private:
  std::map<std::pair<std::uint64_t, Width>, Value> constants_;
  std::map<std::pair<const void*, std::uint64_t>, Value> prologue_values_;
  std::map<FunctionRef, std::uint32_t> function_indices_;
  std::optional<Value> stack_pointer_;
};

/// The origin of what a function does before its first statement.
[[nodiscard]] inline Origin entry_origin(const FunctionDraft& function) {
  return {function.info, function.info->body->instructions.data()};
}
/// Adds operations at a function's entry.
void prepend(FunctionDraft& function, std::vector<Operation> operations);

[[nodiscard]] Operation label_operation(Label label);
[[nodiscard]] inline bool is_label(const Operation& operation) {
  return operation.idiom == Idiom::label;
}
[[nodiscard]] inline Label label_of(const Operation& operation) {
  return static_cast<Label>(operation.immediate);
}

}  // namespace warpstep
