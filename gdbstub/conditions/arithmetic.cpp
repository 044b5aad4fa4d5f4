#include "gdbstub/conditions/arithmetic.hpp"

#include <algorithm>
#include <array>
#include <bit>

#include "gdbstub/symbols/source_text.hpp"
#include "text/text.hpp"

namespace warpstep::gdb {
namespace {

constexpr NumberType kFloat{true, true, sizeof(float)};
constexpr NumberType kDouble{true, true, sizeof(double)};

Number real(double value, NumberType type) {
  return {Bytecode().add(kConst64, std::bit_cast<std::uint64_t>(value)), type};
}

/// Brings a result back into the range, or to the precision, of its type.
Number narrow(Bytecode code, NumberType type) {
  if (type.is_real && type.size < sizeof(float))
    throw BeyondCompiler("arithmetic in 16-bit floats");
  if (type.is_real && type.size == sizeof(float)) code.add(kRoundToFloat);
  if (!type.is_real && type.size < sizeof(std::uint64_t)) {
    code.add(type.is_signed ? kSignExtend : kZeroExtend, std::uint64_t{type.size} * 8);
  }
  return {std::move(code), type};
}

NumberType promoted(NumberType type) {
  return type.is_real || type.size >= sizeof(int) ? type : NumberType{};
}

NumberType common_type(NumberType a, NumberType b) {
  a = promoted(a);
  b = promoted(b);
  if (a.is_real != b.is_real) return a.is_real ? a : b;
  if (a.size != b.size) return a.size > b.size ? a : b;
  return a.is_signed ? b : a;
}

Number compare(std::string_view name, Bytecode both, NumberType type) {
  if (name == ">" || name == ">=") both.add(kSwap);
  if (name == "==" || name == "!=") {
    both.add(type.is_real ? kEqualReal : kEqual);
    if (name == "!=") both.add(kLogicalNot);
    return {std::move(both)};
  }
  const bool allows_equal = name.ends_with('=');
  if (type.is_real) return {both.add(allows_equal ? kAtMostReal : kLessReal)};
  if (allows_equal) both.add(kSwap);
  both.add(type.is_signed ? kLessSigned : kLessUnsigned);
  return {allows_equal ? both.add(kLogicalNot) : both};
}

AgentCode code_for(std::string_view name, NumberType type) {
  struct Row {
    std::string_view name;
    AgentCode for_signed;
    AgentCode for_unsigned;
    std::optional<AgentCode> for_real;
  };
  constexpr auto kRows = std::to_array<Row>({
      {"+", kAdd, kAdd, kAddReal},
      {"-", kSub, kSub, kSubReal},
      {"*", kMul, kMul, kMulReal},
      {"/", kDivSigned, kDivUnsigned, kDivReal},
      {"%", kRemSigned, kRemUnsigned},
      {"&", kAnd, kAnd},
      {"|", kOr, kOr},
      {"^", kXor, kXor},
      {"<<", kShiftLeft, kShiftLeft},
      {">>", kShiftRightSigned, kShiftRightUnsigned},
  });
  const auto* row = std::ranges::find(kRows, name, &Row::name);
  if (row == kRows.end()) throw BeyondCompiler(name);
  if (!type.is_real) return type.is_signed ? row->for_signed : row->for_unsigned;
  if (const auto code = row->for_real) return *code;
  throw BeyondCompiler(name);
}

Number integer_literal(std::string_view text) {
  const std::string_view suffix = text.substr(text.find_last_not_of("uUlL") + 1);
  const std::string_view digits = text.substr(0, text.size() - suffix.size());
  const bool is_hex = digits.starts_with("0x") || digits.starts_with("0X");
  const int base = is_hex ? 16 : (digits.starts_with('0') ? 8 : 10);
  const auto value = parse_number(digits.substr(is_hex ? 2 : 0), base);
  if (!value) throw BeyondCompiler(text);
  const bool is_unsigned = suffix.find_first_of("uU") != std::string_view::npos;
  const bool is_long = suffix.find_first_of("lL") != std::string_view::npos;
  if (!is_long && *value <= INT32_MAX) return integer(*value, {false, !is_unsigned, 4});
  if (!is_long && *value <= UINT32_MAX) {
    // Versions of gdb differ on the type of such a decimal number.
    if (base == 10 && !is_unsigned) throw BeyondCompiler(text);
    return integer(*value, {false, false, 4});
  }
  return integer(*value, {false, !is_unsigned && *value <= INT64_MAX, 8});
}

}  // namespace

Number integer(std::uint64_t value, NumberType type) {
  return {Bytecode().add(kConst64, value), type};
}

Number literal(std::string_view text) {
  if (is_one_of(text, {"true", "false"})) return integer(text == "true" ? 1 : 0);
  if (text.find_first_of("xX") != std::string_view::npos ||
      text.find_first_of(".eE") == std::string_view::npos) {
    return integer_literal(text);
  }
  if (text.ends_with('f') || text.ends_with('F')) {
    if (const auto value = parse_number<float>(text.substr(0, text.size() - 1)))
      return real(*value, kFloat);
  }
  if (const auto value = parse_number<double>(text)) return real(*value, kDouble);
  throw BeyondCompiler(text);
}

Number convert(Number number, NumberType type) {
  const NumberType from = number.type;
  if (from.is_real && type.is_real && from.size <= type.size) return {std::move(number.code), type};
  if (from.is_real && !type.is_real) number.code.add(kTruncate);
  if (!from.is_real && type.is_real) {
    // Small whole numbers are exact in every floating type.
    constexpr std::uint64_t kExactInAll = 256;
    const auto& steps = number.code.steps;
    if (steps.size() == 1 && steps[0].code == kConst64 && steps[0].operand <= kExactInAll) {
      return real(static_cast<double>(steps[0].operand), type);
    }
    number.code.add(from.is_signed ? kFromSigned : kFromUnsigned);
  }
  const bool is_unchanged =
      !from.is_real && !type.is_real && from.size <= type.size && from.is_signed == type.is_signed;
  return is_unchanged ? Number{std::move(number.code), type} : narrow(std::move(number.code), type);
}

Number truth_of(Number number) { return apply_infix("!=", std::move(number), integer(0)); }

Number apply_prefix(std::string_view name, Number operand) {
  const NumberType type = promoted(operand.type);
  if (name == "!") return apply_infix("==", std::move(operand), integer(0));
  if (name == "+") return convert(std::move(operand), type);
  if (name == "-" && type.is_real)
    return {operand.code.add(real(-1, type).code).add(kMulReal), type};
  if (name == "-") return apply_infix("-", integer(0), std::move(operand));
  if (name != "~" || type.is_real) throw BeyondCompiler(name);
  return narrow(operand.code.add(kNot), type);
}

Number choose(const Number& test, const Number& first, const Number& second) {
  // gdb gives the chosen side's own type, so only sides of one type can be told beforehand.
  const NumberType type = promoted(first.type);
  if (type != promoted(second.type)) throw BeyondCompiler("?");
  Bytecode code = test.type.is_real ? truth_of(test).code : test.code;
  code.add(kIfGoto, second.code.steps.size() + 1).add(second.code);
  return {code.add(kGoto, first.code.steps.size()).add(first.code), type};
}

Number apply_infix(std::string_view name, Number left, Number right) {
  if (name == "&&") return choose(left, truth_of(std::move(right)), integer(0));
  if (name == "||") return choose(left, integer(1), truth_of(std::move(right)));
  const bool is_shift = name == "<<" || name == ">>";
  const NumberType type =
      is_shift && !right.type.is_real ? promoted(left.type) : common_type(left.type, right.type);
  Bytecode both = convert(std::move(left), type).code;
  both.add(convert(std::move(right), type).code);
  if (is_one_of(name, {"==", "!=", "<", ">", "<=", ">="}))
    return compare(name, std::move(both), type);
  return narrow(both.add(code_for(name, type)), type);
}

}  // namespace warpstep::gdb
