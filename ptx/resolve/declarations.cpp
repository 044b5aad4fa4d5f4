#include "ptx/resolve/declarations.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cstring>

#include "ptx/limits.hpp"
#include "ptx/resolve/operators.hpp"
#include "ptx/syntax/tokens.hpp"

namespace warpstep::ptx {
namespace {

std::optional<Space> space_named(std::string_view word) {
  word = word.substr(0, word.find(':'));
  for (const Space space :
       {Space::param, Space::global, Space::constant, Space::shared, Space::local}) {
    if (word == name_of(space)) return space;
  }
  return std::nullopt;
}

std::optional<Linkage> linkage_named(std::string_view word) {
  if (word == "visible") return Linkage::visible;
  if (word == "extern") return Linkage::external;
  if (word == "weak") return Linkage::weak;
  if (word == "common") return Linkage::common;
  return std::nullopt;
}

bool is_opaque(Type type) {
  return type == Type::texref || type == Type::samplerref || type == Type::surfref;
}

/// A constant as an element of `type` holds it.
std::optional<std::uint64_t> element_bits(const Value& value, Type type) {
  const Operand::Kind kind = value.operand.kind;
  if (kind == Operand::Kind::integer && type != Type::f32 && type != Type::f64) {
    return value.operand.bits;
  }
  const bool is_constant = kind == Operand::Kind::integer || kind == Operand::Kind::float32 ||
                           kind == Operand::Kind::float64;
  if (is_constant && (type == Type::f32 || type == Type::b32)) {
    if (kind == Operand::Kind::float32) return value.operand.bits;
    return std::bit_cast<std::uint32_t>(static_cast<float>(real_value(value)));
  }
  if (is_constant && (type == Type::f64 || type == Type::b64)) {
    if (kind == Operand::Kind::float64) return value.operand.bits;
    return std::bit_cast<std::uint64_t>(real_value(value));
  }
  return std::nullopt;
}

}  // namespace

std::string_view Declarator::name(std::uint32_t number, NameStore& names) const {
  if (!count) return variable.name;
  return names.emplace_back(fmt::format("{}{}", variable.name, number));
}

Attributes DeclarationReader::attributes(Children& nodes) const {
  Attributes result;
  bool describes_pointee = false;
  while (const Node* attribute = nodes.take_if(Syntax::attribute)) {
    describes_pointee |= attribute->text == ".ptr";
    if (!describes_pointee) apply(*attribute, result);
  }
  return result;
}

void DeclarationReader::apply(const Node& attribute, Attributes& attributes) const {
  Children parts(attribute);
  const std::string_view word = parts.take().text.substr(1);
  if (word == "reg") {
    attributes.is_register = true;
  } else if (const auto type = type_named(word)) {
    attributes.type = type;
  } else if (const auto space = space_named(word)) {
    attributes.space = space;
  } else if (const auto linkage = linkage_named(word)) {
    attributes.linkage = *linkage;
  } else if (word == "align") {
    attributes.alignment = small_integer(source_, parts.peek(), attribute);
    if (!std::has_single_bit(attributes.alignment) || attributes.alignment > kMaxAlignment) {
      source_.fail(attribute.text,
                   fmt::format("an alignment must be a power of two up to {}", kMaxAlignment));
    }
  } else if (word == "v2" || word == "v4" || word == "v8") {
    attributes.vector_length = static_cast<std::uint32_t>(word[1] - '0');
  } else if (word == "attribute") {
    while (const Node* part = parts.take_any()) attributes.managed |= part->text == ".managed";
  } else if (word == "entry" || word == "func") {
    attributes.is_kernel = word == "entry";
  } else {
    source_.fail(attribute.text, fmt::format("unknown directive or type '.{}'", word));
  }
}

Declarator DeclarationReader::declarator(const Attributes& attributes, const Node& node) {
  Children parts(node);
  const std::string_view name = parts.take().text;
  if (!attributes.type) source_.fail(name, "this declaration has no type");
  if (attributes.space.has_value() == attributes.is_register) {
    source_.fail(name, "this declaration needs one state space, such as .reg or .global");
  }
  Declarator result;
  if (const Node* count = parts.take_if(Syntax::count)) {
    result.count = small_integer(source_, Children(*count).peek(), *count);
    if (name.size() > kMaxStemLength) {
      source_.fail(name,
                   fmt::format("a name with a count is limited to {} characters", kMaxStemLength));
    }
  }
  const std::uint32_t element_size = size_of(*attributes.type) * attributes.vector_length;
  std::uint64_t size = element_size;
  bool is_sized = true;
  while (const Node* brackets = parts.take_if(Syntax::brackets)) {
    if (attributes.is_register) source_.fail(brackets->text, "a register cannot be an array");
    const Node* length = Children(*brackets).peek();
    const std::uint64_t dimension = length != nullptr ? evaluator_.integer(*length) : 0;
    if (dimension > kMaxVariableBytes / size || result.dimensions.size() == kMaxNesting) {
      source_.fail(brackets->text,
                   fmt::format("this array is past the limit of {} bytes or {} dimensions",
                               kMaxVariableBytes, kMaxNesting));
    }
    is_sized &= dimension != 0;
    size *= std::max<std::uint64_t>(dimension, 1);
    result.dimensions.push_back(dimension);
  }
  if (attributes.vector_length > 1) result.dimensions.push_back(attributes.vector_length);
  if (const Node* initializer = parts.take_if(Syntax::initializer)) {
    result.initializer = Children(*initializer).peek();
  }
  result.variable = {.name = name,
                     .space = attributes.space.value_or(Space::param),
                     .type = *attributes.type,
                     .linkage = attributes.linkage,
                     .size = is_sized ? size : 0,
                     .alignment = std::max(attributes.alignment, element_size),
                     .managed = attributes.managed,
                     .position = source_.position_of(name)};
  return result;
}

void DeclarationReader::initialize(Variable& variable, const Declarator& declarator) {
  if (declarator.initializer == nullptr || is_opaque(variable.type)) return;
  if (variable.space != Space::global && variable.space != Space::constant) {
    source_.fail(declarator.initializer->text,
                 "only .global and .const variables take an initial value");
  }
  const Node& initializer = *declarator.initializer;
  const std::uint64_t size = initializer.kind == Syntax::table
                                 ? fill_from_table(variable, initializer, declarator.dimensions)
                                 : fill(variable, initializer, 0, declarator.dimensions);
  if (variable.size == 0) variable.size = size;
}

/// Returns the bytes that the initialiser's items span.
std::uint64_t DeclarationReader::fill(Variable& variable, const Node& initializer,
                                      std::uint64_t offset,
                                      std::span<const std::uint64_t> dimensions) {
  std::uint64_t stride = size_of(variable.type);
  if (dimensions.empty()) {
    store(variable, initializer, offset);
    return stride;
  }
  const Node* braces = sole_group(initializer, Syntax::braces);
  if (braces == nullptr) source_.fail(initializer.text, "expected values in braces");
  for (const std::uint64_t dimension : dimensions.subspan(1)) stride *= dimension;
  if (stride == 0) source_.fail(variable.name, "only the first dimension may be left out");
  const std::uint64_t room = dimensions[0] != 0 ? dimensions[0] : kMaxVariableBytes / stride;
  std::uint64_t count = 0;
  for (Children items(*braces); const Node* item = items.take_any(); ++count) {
    if (count == room) source_.fail(item->text, "more initial values than elements");
    fill(variable, *item, offset + count * stride, dimensions.subspan(1));
  }
  return count * stride;
}

std::uint64_t DeclarationReader::fill_from_table(Variable& variable, const Node& table,
                                                 std::span<const std::uint64_t> dimensions) {
  if (dimensions.size() != 1)
    source_.fail(table.text, "these values need an array of one dimension");
  const std::uint64_t count = std::count(table.text.begin(), table.text.end(), ',') + 1;
  if (dimensions[0] != 0 && count > dimensions[0]) {
    source_.fail(table.text, "more initial values than elements");
  }
  const unsigned size = size_of(variable.type);
  grow(variable, count * size, table);
  Value value{{.kind = Operand::Kind::integer}};
  const char* next = table.text.data();
  for (std::uint64_t offset = 0; offset < count * size; offset += size) {
    next += next[1] == ' ' ? 2 : 1;
    std::uint64_t number = 0;
    while (is_digit(*next)) number = 10 * number + (*next++ - '0');
    if (size == 1) {
      variable.initial[offset] = static_cast<std::uint8_t>(number);
      continue;
    }
    value.operand.bits = number;
    const std::uint64_t bits = element_bits(value, variable.type).value_or(0);
    std::memcpy(&variable.initial[offset], &bits, std::min(size, 8U));
  }
  return count * size;
}

void DeclarationReader::grow(Variable& variable, std::uint64_t size, const Node& cause) {
  initialized_bytes_ += size - variable.initial.size();
  if (initialized_bytes_ > kMaxInitializerBytes) {
    source_.fail(cause.text, fmt::format("initial values are past the limit of {} bytes",
                                         kMaxInitializerBytes));
  }
  variable.initial.resize(size);
}

void DeclarationReader::store(Variable& variable, const Node& expression, std::uint64_t offset) {
  const Value value = evaluator_.value(expression);
  const unsigned size = size_of(variable.type);
  grow(variable, offset + size, expression);
  if (value.operand.kind == Operand::Kind::symbol && value.operand.elements.empty()) {
    variable.relocations.push_back(
        {.offset = offset,
         .symbol = value.operand.symbol,
         .addend = static_cast<std::int64_t>(value.operand.bits),
         .generic = value.generic,
         .first_byte = value.byte.value_or(0),
         .size = static_cast<std::uint8_t>(value.byte ? 1 : std::min(size, 8U))});
    return;
  }
  const auto bits = element_bits(value, variable.type);
  if (!bits) {
    source_.fail(expression.text,
                 fmt::format("expected a constant of type .{}", name_of(variable.type)));
  }
  std::memcpy(&variable.initial[offset], &*bits, std::min(size, 8U));
}

}  // namespace warpstep::ptx
