// What an instruction family uses to turn one PTX statement into operations.
#pragma once

#include <initializer_list>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>

#include "interpreter/base/attachments.hpp"
#include "interpreter/base/vector_isa.hpp"
#include "interpreter/execution/handler_set.hpp"
#include "interpreter/instructions/operation.hpp"
#include "ptx/module.hpp"

namespace warpstep {

class FunctionBuilder;

constexpr Width width_of(unsigned bytes) { return bytes == 8 ? Width::wide : Width::word; }
[[nodiscard]] Width width_of(ptx::Type type);

/// A statement is refused, when a thread reaches it, if its decoder calls reject() or leaves a
/// modifier untaken.
class Decoder {
 public:
  Decoder(FunctionBuilder& function, std::uint32_t index, std::string_view mnemonic);

  /// Consumes the modifier (given without its dot) if the statement has it.
  bool take(std::string_view modifier);
  /// Consumes the first modifier that is among the names, and returns what it stands for.
  template <class T>
  std::optional<T> take(std::initializer_list<std::pair<std::string_view, T>> choices) {
    for (const std::string_view modifier : modifiers_) {
      for (const auto& [name, meaning] : choices) {
        if (modifier == name && take(name)) return meaning;
      }
    }
    return std::nullopt;
  }
  /// Consumes the first type that is left, and rejects the statement if there is none.
  ptx::Type take_type();
  /// The same, but it must be one of `allowed`.
  ptx::Type take_type(std::initializer_list<ptx::Type> allowed);
  /// Consumes a state space, such as .shared::cta; generic if there is none.
  ptx::Space take_space();
  /// The modifiers that are not yet taken, in order.
  [[nodiscard]] std::span<const std::string_view> modifiers() const { return modifiers_; }

  [[nodiscard]] std::size_t operand_count() const { return statement().operands.size(); }
  /// Rejects the statement unless it has `least` to `most` operands.
  void expect_operands(std::size_t least, std::size_t most) const;
  void expect_operands(std::size_t count) const { expect_operands(count, count); }
  /// Rejects the statement if it has no such operand.
  [[nodiscard]] const ptx::Operand& operand(std::size_t index) const;
  /// The value of an operand that must be an integer constant.
  [[nodiscard]] std::uint64_t integer(const ptx::Operand& operand) const;

  /// A register, constant, special register or symbol's address, in the width of `type`. Constants
  /// are converted to the type, `!p` is negated, and a wider register is cut.
  Value source(const ptx::Operand& operand, ptx::Type type);
  Value source(std::size_t index, ptx::Type type) { return source(operand(index), type); }
  /// Where to write a result of `type`. A wider register gets it extended, and a sink drops it.
  /// A result of under 32 bits must fill its word: sign-extended if it is signed, else with zeros.
  Value destination(const ptx::Operand& operand, ptx::Type type);
  Value destination(std::size_t index, ptx::Type type) { return destination(operand(index), type); }
  /// The same for each element of a vector, or for a lone scalar. A .b128 gives two wide values.
  Values sources(const ptx::Operand& operand, ptx::Type type);
  Values destinations(const ptx::Operand& operand, ptx::Type type);

  /// `[base + offset]`, where the base is a word or a wide value.
  struct AddressParts {
    Value base;
    std::int64_t offset = 0;
  };
  AddressParts address_parts(const ptx::Operand& operand, ptx::Space space);
  /// The whole address as one wide value.
  Value address(const ptx::Operand& operand, ptx::Space space);

  Value constant(std::uint64_t bits, Width width);
  /// It keeps its value to the end of the function, so a later statement can read it.
  Value temporary(Width width);
  /// The predicate that holds the function's carry flag.
  Value carry();

  /// Adds an operation under the statement's guard. The reference lasts until the next one.
  Operation& emit(Handler run, Effects effects, Values results, Values sources);
  Operation& emit(const HandlerSet& run, Effects effects, Values results, Values sources) {
    return emit(run[static_cast<unsigned>(isa())], effects, std::move(results), std::move(sources));
  }
  void emit_copy(Value to, Value from);
  /// A pure operation of the usual shape `op d, a, b, ...`: operand 0 is the result, and each
  /// operand has its type. The rule that is assumed can lose no undefined bit.
  Operation& emit_computation(const HandlerSet& run, std::initializer_list<ptx::Type> types,
                              UndefinedBits rule = UndefinedBits::spread);
  /// For statements that pointers are made with.
  void passes_pointers(PointerFlow flow) { statement_effects().pointers = flow; }
  /// The decoder fills in the rest by itself, from destination() and from the operations.
  [[nodiscard]] StatementEffects& statement_effects();
  /// Makes the warp's live lanes meet here, as `.sync.aligned` instructions need. Call it first.
  void emit_warp_convergence();
  /// Has `hook` called when each block of a kernel with this statement ends.
  void at_block_exit(void (*hook)(WarpContext&));

  [[noreturn]] void reject(const std::string& why) const;

  [[nodiscard]] VectorIsa isa() const;
  [[nodiscard]] const ptx::Module& module() const;
  /// The function's index in the module, and the statement's in the body.
  [[nodiscard]] std::uint32_t function_index() const;
  [[nodiscard]] std::uint32_t statement_index() const { return index_; }
  [[nodiscard]] const ptx::Body& body() const;
  [[nodiscard]] const ptx::Instruction& statement() const { return body().instructions[index_]; }
  /// For analyses that span the function. Statements are decoded in the order of the text.
  [[nodiscard]] Attachments& function_state();
  [[nodiscard]] FunctionBuilder& function() { return function_; }

  /// Completes the statement, once its family has decoded it.
  void finish();

 private:
  struct Extension {
    Value to;
    Value from;
    bool is_signed = false;
  };

  Value register_source(const ptx::Operand& operand, ptx::Type type);
  Value literal(const ptx::Operand& operand, ptx::Type type);
  Value resized(Value value, Width width);

  FunctionBuilder& function_;
  std::uint32_t index_;
  std::size_t first_operation_;
  std::vector<std::string_view> modifiers_;
  std::vector<Extension> extensions_;
};

/// A row of the instruction table.
struct InstructionSpec {
  /// An opcode, with modifiers if they select another instruction: "cp.async.bulk". The longest
  /// match wins, and what follows it is left as modifiers.
  std::string_view mnemonic;
  void (*decode)(Decoder& decoder);
  /// The types and modifiers that work, and any limits, for the table in the manual.
  std::string_view support;
};

}  // namespace warpstep
