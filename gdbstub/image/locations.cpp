#include "gdbstub/image/locations.hpp"

#include <dwarf.h>

#include <algorithm>

namespace warpstep::gdb {
namespace {

std::string in_frame(std::uint64_t offset) {
  return ByteWriter().u8(DW_OP_breg6).sleb(static_cast<std::int64_t>(offset)).bytes;
}

std::string through(std::string pointer) {
  return ByteWriter{std::move(pointer)}.u8(DW_OP_deref).bytes;
}

std::string plus(std::string base, std::uint64_t offset) {
  if (base.empty() || offset == 0) return base;
  return ByteWriter{std::move(base)}.u8(DW_OP_plus_uconst).uleb(offset).bytes;
}

std::string frame_symbol(std::size_t index) {
  return through(in_frame(frame_layout::kSymbols + index * sizeof(Address)));
}

/// clang names an address space as `constu N, swap, xderef`. Our addresses carry their space.
bool names_a_space(const ptx::dwarf::Expression& expression, std::size_t at) {
  return at + 2 < expression.size() && expression[at + 1].code == DW_OP_swap &&
         expression[at + 2].code == DW_OP_xderef;
}

/// gdb shows zeros for what lies past the last piece, unless a piece says that it is absent.
std::string with_all_pieces(std::string bytes, const ptx::dwarf::Expression& expression,
                            std::uint64_t size) {
  std::uint64_t covered = 0;
  for (const ptx::dwarf::Operation& operation : expression) {
    covered += operation.code == DW_OP_piece ? operation.first : 0;
  }
  if (bytes.empty() || covered == 0 || covered >= size) return bytes;
  return ByteWriter{std::move(bytes)}.u8(DW_OP_piece).uleb(size - covered).bytes;
}

/// The location, unless the word at `flag` is 0. A value on entry, which gdb cannot find, is the
/// one way for an expression to come out as "optimized out" and otherwise stay a plain address.
std::string only_if(std::string flag, std::string_view location) {
  const std::string absent = ByteWriter().u8(DW_OP_GNU_entry_value).uleb(1).u8(DW_OP_reg0).bytes;
  return ByteWriter{through(std::move(flag))}
      .u8(DW_OP_bra)
      .u16(absent.size())
      .raw(absent)
      .raw(location)
      .bytes;
}

}  // namespace

std::string slot_location(std::size_t slot) {
  return in_frame(frame_layout::kSlots + slot * frame_layout::kSlotSize);
}

std::string fixed_location(Address address) {
  return ByteWriter().u8(DW_OP_addr).u64(address).bytes;
}

Locations::Locations(CodeMap& code, const Unit& unit, const FunctionCode* function)
    : code_(code), unit_(unit), function_(function) {
  if (function == nullptr) return;
  const auto& registers = function->body->registers;
  for (std::uint32_t index = 0; index < registers.size(); ++index) {
    registers_.emplace(registers[index].name, index);
  }
}

std::optional<std::uint32_t> Locations::find_register(std::string_view name) const {
  const auto found = registers_.find(name);
  return found == registers_.end() ? std::nullopt : std::optional(found->second);
}

std::string Locations::of_shared(const ptx::Variable& variable) {
  return through(fixed_location(code_.add_shared_pointer(variable)));
}

std::string Locations::of_symbol(std::string_view name) {
  if (function_ != nullptr) {
    std::size_t index = 0;
    for (const auto* list :
         {&function_->definition.function().parameters, &function_->body->variables}) {
      for (const ptx::Variable& variable : *list) {
        if (variable.name == name) {
          if (variable.reg) return slot_location(*variable.reg);
          return variable.space == ptx::Space::shared ? of_shared(variable) : frame_symbol(index);
        }
        ++index;
      }
    }
  }
  const auto index = unit_.ptx->find_variable(name);
  if (!index) return {};
  const VariableRef& definition = unit_.variables[*index];
  if (definition.variable().space == ptx::Space::shared) return of_shared(definition.variable());
  return definition.address() == 0 ? std::string() : fixed_location(definition.address());
}

std::string Locations::rewrite(const ptx::dwarf::Operation& operation) {
  if (operation.code == DW_OP_addr) return plus(of_symbol(operation.name), operation.first);
  if (operation.code == DW_OP_plus_uconst)
    return ByteWriter().u8(operation.code).uleb(operation.first).bytes;
  if (operation.code == DW_OP_fbreg) {
    const auto frame_pointer = find_register("%SP");
    return frame_pointer ? plus(through(slot_location(*frame_pointer)), operation.first) : "";
  }
  if (operation.code == DW_OP_regx || operation.code == DW_OP_bregx) {
    const auto reg = find_register(operation.name);
    if (!reg) return {};
    if (operation.code == DW_OP_regx) return slot_location(*reg);
    return plus(through(slot_location(*reg)), operation.second);
  }
  const bool names_host_register = operation.code >= DW_OP_reg0 && operation.code <= DW_OP_breg31;
  return names_host_register ? std::string() : std::string(operation.encoded);
}

std::string Locations::rewrite(const ptx::dwarf::Expression& expression) {
  std::string bytes;
  // In DWARF 2, clang has no way to say that a number is the value itself.
  bool is_number = false;
  for (std::size_t at = 0; at < expression.size(); ++at) {
    const unsigned code = expression[at].code;
    if (names_a_space(expression, at)) {
      at += 2;
      continue;
    }
    if (at == 0 || expression[at - 1].code == DW_OP_piece) {
      is_number = (code >= DW_OP_const1u && code <= DW_OP_consts) ||
                  (code >= DW_OP_lit0 && code <= DW_OP_lit31);
    }
    if (code == DW_OP_piece && is_number && expression[at - 1].code != DW_OP_stack_value) {
      bytes += static_cast<char>(DW_OP_stack_value);
    }
    const std::string more = rewrite(expression[at]);
    if (more.empty()) return {};
    bytes += more;
  }
  const bool is_open = is_number && expression.back().code != DW_OP_stack_value &&
                       expression.back().code != DW_OP_piece;
  return is_open ? bytes + static_cast<char>(DW_OP_stack_value) : bytes;
}

std::vector<RangedExpression> Locations::of_roving(std::uint32_t index) {
  const LocationTrack& track = function_->variables.roving[index].track;
  const std::size_t slot = function_->slot_of(index);
  const auto is_expression = [](const Home& home) { return home.kind == Home::Kind::expression; };
  const bool has_expressions = std::ranges::any_of(track.homes, is_expression);
  std::vector<RangedExpression> list;
  for (const Stay& stay : track.stays) {
    std::string bytes = slot_location(slot);
    if (stay.home && is_expression(track.homes[*stay.home])) {
      const ptx::dwarf::Expression& expression = *track.homes[*stay.home].expression;
      bytes =
          with_all_pieces(rewrite(expression), expression, function_->variables.roving[index].size);
    }
    if (bytes.empty() || (!stay.home && has_expressions)) continue;
    if (stay.may_be_lost) bytes = only_if(slot_location(slot + 1), bytes);
    const CodeRange range = function_->range_of(stay.span);
    if (!list.empty() && list.back().range.end == range.begin && list.back().expression == bytes) {
      list.back().range.end = range.end;
    } else {
      list.push_back({range, std::move(bytes)});
    }
  }
  return list;
}

bool Locations::is_in_frame(const ptx::dwarf::Expression& expression) const {
  if (function_ == nullptr || expression.empty()) return false;
  const auto& variables = function_->body->variables;
  const auto found = std::ranges::find(variables, expression.front().name, &ptx::Variable::name);
  return expression.front().code == DW_OP_fbreg ||
         (found != variables.end() && found->space == ptx::Space::local);
}

std::string Locations::as_passed(const Tree& tree, EntryId variable) {
  if (!function_->entry) return {};
  const std::vector<EntryId> formals = tree.children(*function_->entry, DW_TAG_formal_parameter);
  const std::vector<ptx::Variable>& parameters = function_->definition.function().parameters;
  const std::size_t index = std::ranges::find(formals, variable) - formals.begin();
  const bool is_same = formals.size() == parameters.size() && index < parameters.size() &&
                       parameters[index].size >= tree.size_of(tree.type_of(variable));
  return is_same ? of_symbol(parameters[index].name) : std::string();
}

Locations::Location Locations::of_variable(const Tree& tree, EntryId variable) {
  if (function_ != nullptr) {
    const auto& roving = function_->variables.index_of;
    if (const auto found = roving.find(variable); found != roving.end())
      return of_roving(found->second);
  }
  const auto* expression = tree[variable].get<ptx::dwarf::Expression>(DW_AT_location);
  if (expression == nullptr || expression->empty()) return std::string();
  if (const ptx::dwarf::Operation& first = expression->front(); first.code == kPointedToBy) {
    Location location = of_variable(tree, static_cast<EntryId>(first.first));
    auto* list = std::get_if<std::vector<RangedExpression>>(&location);
    if (list == nullptr) return std::string();
    std::erase_if(*list, [](const RangedExpression& each) { return each.expression.empty(); });
    for (RangedExpression& each : *list)
      each.expression = plus(through(each.expression), first.second);
    return location;
  }
  std::string bytes =
      with_all_pieces(rewrite(*expression), *expression, tree.size_of(tree.type_of(variable)));
  if (!is_in_frame(*expression)) return bytes;
  std::vector<RangedExpression> list;
  if (function_->prologue_end > function_->address) {
    list.push_back({{function_->address, function_->prologue_end}, as_passed(tree, variable)});
  }
  list.push_back({{function_->prologue_end, function_->end()}, std::move(bytes)});
  return list;
}

std::string Locations::of_variable_at(const Tree& tree, EntryId variable, Address statement) {
  const Location location = of_variable(tree, variable);
  if (const auto* everywhere = std::get_if<std::string>(&location)) return *everywhere;
  for (const auto& [range, bytes] : std::get<std::vector<RangedExpression>>(location)) {
    if (statement >= range.begin && statement < range.end) return bytes;
  }
  return {};
}

}  // namespace warpstep::gdb
