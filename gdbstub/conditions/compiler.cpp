#include "gdbstub/conditions/compiler.hpp"

#include <dwarf.h>

#include <algorithm>
#include <array>

#include "gdbstub/conditions/scope.hpp"
#include "gdbstub/conditions/syntax.hpp"
#include "gdbstub/image/locations.hpp"
#include "ptx/dwarf/cursor.hpp"

namespace warpstep::gdb {
namespace {

using Kind = Syntax::Kind;

constexpr NumberType kAddressType{false, false, sizeof(Address)};
/// gdb's number for `rbp`.
constexpr std::uint64_t kFrameRegister = 6;

/// A number, or something in memory.
struct Term {
  Number number;
  /// `number` is the address of a value of this type.
  TypeId stored;
  /// So many of an array's dimensions have been indexed.
  std::size_t indexed = 0;
};

Number load(Bytecode address, NumberType type, bool is_bfloat = false) {
  if (!std::has_single_bit(type.size) || type.size > sizeof(std::uint64_t))
    throw BeyondCompiler("a wide value");
  address.add(static_cast<AgentCode>(kRef8 + std::countr_zero(type.size)));
  if (type.is_real && type.size == sizeof(float)) address.add(kFromFloat);
  if (type.is_real && type.size < sizeof(float)) address.add(is_bfloat ? kFromBfloat : kFromHalf);
  if (!type.is_real && type.is_signed) address.add(kSignExtend, std::uint64_t{type.size} * 8);
  return {std::move(address), type};
}

class Compiler {
 public:
  Compiler(CodeMap& code, const FunctionCode& function, Address address)
      : function_(function),
        address_(address),
        locations_(code, *function.definition.unit, &function) {}

  /// What cannot be compiled is taken as `assumed`, if that is given.
  Number test(const Syntax& syntax, std::optional<bool> assumed) {
    const auto& operands = syntax.operands;
    if (syntax.kind == Kind::operation && is_one_of(syntax.text, {"&&", "||"})) {
      return apply_infix(syntax.text, test(operands[0], assumed), test(operands[1], assumed));
    }
    if (syntax.kind == Kind::operation && syntax.text == "!") {
      return apply_prefix("!", test(operands[0], assumed ? std::optional(!*assumed) : assumed));
    }
    try {
      const Term whole = term(syntax);
      const Number value = kind_of(whole) == TypeClass::pointer
                               ? load(whole.number.code, kAddressType)
                               : number(whole);
      return value.type.is_real ? truth_of(value) : value;
    } catch (const BeyondCompiler&) {
      if (!assumed) throw;
      return integer(*assumed ? 1 : 0);
    }
  }

 private:
  [[nodiscard]] const Tree& tree() const { return *function_.tree; }
  [[nodiscard]] TypeClass kind_of(const Term& value) const {
    return value.stored ? tree().classify(value.stored) : TypeClass::other;
  }

  [[nodiscard]] NumberType number_type(TypeId type) const {
    const TypeClass kind = tree().classify(type);
    if (kind != TypeClass::real && kind != TypeClass::signed_integer &&
        kind != TypeClass::unsigned_integer) {
      throw BeyondCompiler("a value that is not a number");
    }
    return {kind == TypeClass::real, kind != TypeClass::unsigned_integer,
            static_cast<unsigned>(tree().size_of(type))};
  }

  [[nodiscard]] Number number(const Term& value) const {
    if (!value.stored) return value.number;
    return load(value.number.code, number_type(value.stored),
                tree().name(*value.stored) == "__bf16");
  }

  /// A reference stands for what it refers to.
  [[nodiscard]] Term stored_at(Bytecode address, TypeId type) const {
    if (!type) throw BeyondCompiler("a value of no known type");
    if (tree().classify(type) != TypeClass::reference)
      return {{std::move(address), kAddressType}, type};
    const TypeId target = tree().type_of(*type);
    if (!target) throw BeyondCompiler("a value of no known type");
    return {load(std::move(address), kAddressType), target};
  }

  Term term(const Syntax& syntax) {
    const auto& operands = syntax.operands;
    const std::string_view text = syntax.text;
    if (syntax.kind == Kind::word) return word(text);
    if (syntax.kind == Kind::opaque) throw BeyondCompiler(text);
    if (syntax.kind == Kind::member) return member(operands[0], text);
    if (syntax.kind == Kind::cast) {
      const NumberType type{is_one_of(text, {"float", "double"}), text != "unsigned",
                            is_one_of(text, {"double", "long"}) ? 8U : 4U};
      return {convert(number(term(operands[0])), type)};
    }
    if (text == "[") return element(term(operands[0]), number(term(operands[1])));
    if (text == "*" && operands.size() == 1) return element(term(operands[0]), integer(0));
    std::vector<Number> numbers;
    for (const Syntax& operand : operands) numbers.push_back(number(term(operand)));
    if (numbers.size() == 1) return {apply_prefix(text, numbers[0])};
    return {numbers.size() == 2 ? apply_infix(text, numbers[0], numbers[1])
                                : choose(numbers[0], numbers[1], numbers[2])};
  }

  [[nodiscard]] Term element(Term base, const Number& index) const {
    const TypeClass kind = kind_of(base);
    if (!base.stored || index.type.is_real ||
        (kind != TypeClass::pointer && kind != TypeClass::array)) {
      throw BeyondCompiler("[");
    }
    const TypeId type = tree().type_of(*base.stored);
    std::uint64_t step = tree().size_of(type);
    const std::vector<std::uint64_t> lengths = tree().lengths(*base.stored);
    for (std::size_t inner = base.indexed + 1; inner < lengths.size(); ++inner)
      step *= lengths[inner];
    if (step == 0) throw BeyondCompiler("[");
    Bytecode address =
        kind == TypeClass::pointer ? load(base.number.code, kAddressType).code : base.number.code;
    address.add(index.code).add(kConst64, step).add(kMul).add(kAdd);
    if (base.indexed + 1 >= lengths.size()) return stored_at(std::move(address), type);
    return {{std::move(address), kAddressType}, base.stored, base.indexed + 1};
  }

  [[nodiscard]] std::optional<Term> member_of(Term object, std::string_view name) const {
    if (kind_of(object) == TypeClass::pointer) object = element(object, integer(0));
    const bool is_class = object.stored && kind_of(object) == TypeClass::aggregate;
    const auto found =
        is_class ? find_member(tree(), object.stored.value_or(0), name) : std::nullopt;
    if (!found) return std::nullopt;
    if (!found->offset) throw BeyondCompiler(name);
    return stored_at(object.number.code.add(kConst64, *found->offset).add(kAdd),
                     tree().type_of(found->entry));
  }

  Term member(const Syntax& object, std::string_view name) {
    const auto* builtin = std::ranges::find(context::kBuiltins, object.text);
    if (object.kind == Kind::word && builtin != context::kBuiltins.end() &&
        is_one_of(name, {"x", "y", "z"})) {
      constexpr NumberType kAxis{false, false, sizeof(std::uint32_t)};
      const Address address = context::kBase +
                              (builtin - context::kBuiltins.begin()) * context::kBuiltinSize +
                              static_cast<std::uint64_t>(name[0] - 'x') * kAxis.size;
      return {load(integer(address).code, kAxis)};
    }
    if (const auto found = member_of(term(object), name)) return *found;
    throw BeyondCompiler(name);
  }

  /// From one of the expressions that Locations writes.
  [[nodiscard]] static Bytecode address_from(std::string location, std::string_view name) {
    Bytecode code;
    const ptx::Section section{.bytes = std::move(location)};
    for (const ptx::dwarf::Operation& operation : ptx::dwarf::read_expression({section, 0})) {
      if (operation.code == DW_OP_breg6) {
        code.add(kRegister, kFrameRegister).add(kConst64, operation.first).add(kAdd);
      } else if (operation.code == DW_OP_addr) {
        code.add(kConst64, operation.first);
      } else if (operation.code == DW_OP_plus_uconst) {
        code.add(kConst64, operation.first).add(kAdd);
      } else if (operation.code == DW_OP_deref) {
        code.add(kRef64);
      } else {
        throw BeyondCompiler(name);
      }
    }
    if (code.steps.empty()) throw BeyondCompiler(name);
    return code;
  }

  Term variable(EntryId entry) {
    const auto& roving = function_.variables.index_of;
    const TypeId type =
        tree()[entry].tag == DW_TAG_enumerator ? tree()[entry].parent : tree().type_of(entry);
    if (const auto found = roving.find(entry); found != roving.end()) {
      // Where it has no value the slot cannot be read, so no test for that is needed.
      const auto& homes = function_.variables.roving[found->second].track.homes;
      if (std::ranges::count(homes, Home::Kind::expression, &Home::kind) == 0) {
        return stored_at(
            address_from(slot_location(function_.slot_of(found->second)), tree().name(entry)),
            type);
      }
    } else if (const auto value = tree().get<std::uint64_t>(entry, DW_AT_const_value)) {
      if (number_type(type).is_real) throw BeyondCompiler(tree().name(entry));
      return {convert(integer(*value, kAddressType), number_type(type))};
    }
    return stored_at(
        address_from(locations_.of_variable_at(tree(), entry, address_), tree().name(entry)), type);
  }

  [[nodiscard]] Term ptx_register(std::string_view name) const {
    const auto& registers = function_.body->registers;
    const auto found = std::ranges::find(registers, "%" + std::string(name), &ptx::Register::name);
    if (found == registers.end()) throw BeyondCompiler(name);
    const bool is_real = found->type == ptx::Type::f32 || found->type == ptx::Type::f64;
    return {load(address_from(slot_location(found - registers.begin()), name),
                 {is_real, is_real || ptx::is_signed(found->type), ptx::size_of(found->type)})};
  }

  Term word(std::string_view text) {
    if (!SourceToken{text}.is_name() || is_one_of(text, {"true", "false"})) return {literal(text)};
    if (text == "warpSize") return {integer(kWarpSize)};
    if (!function_.entry) return ptx_register(text);
    const std::uint32_t statement = function_.index_at(address_);
    if (const auto local = find_local(function_, statement, text)) return variable(*local);
    if (const auto object = find_local(function_, statement, "this")) {
      if (const auto found = member_of(variable(*object), text)) return *found;
    }
    if (const auto global = find_global(tree(), text)) return variable(*global);
    throw BeyondCompiler(text);
  }

  const FunctionCode& function_;
  Address address_;
  Locations locations_;
};

}  // namespace

AgentExpression compile_condition(CodeMap& code, Address statement, std::string_view text,
                                  Precision precision) {
  const FunctionCode* function = code.function_at(statement);
  const std::optional<Syntax> syntax = parse_condition(text);
  if (function == nullptr || !syntax) throw BeyondCompiler(text);
  const auto assumed = precision == Precision::filter ? std::optional(true) : std::nullopt;
  std::vector<AgentExpression::Step> steps =
      Compiler(code, *function, statement).test(*syntax, assumed).code.add(kEnd).steps;
  for (std::size_t index = 0; index < steps.size(); ++index) {
    if (steps[index].code == kIfGoto || steps[index].code == kGoto)
      steps[index].operand += index + 1;
  }
  return AgentExpression(std::move(steps));
}

}  // namespace warpstep::gdb
