#include "ptx/validity.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "ptx/availability.hpp"

namespace warpstep::ptx {
namespace {

/// The first `.version` that knows a target; 0 for a target that is not listed.
unsigned first_version(model::Target target) {
  constexpr auto kVersions = std::to_array<std::pair<unsigned, unsigned>>(
      {{50, 40}, {52, 41},  {53, 42},  {60, 50},  {61, 50},  {62, 50},  {70, 60},
       {72, 61}, {75, 63},  {80, 70},  {86, 71},  {87, 74},  {88, 90},  {89, 78},
       {90, 78}, {100, 86}, {103, 88}, {107, 94}, {110, 90}, {120, 87}, {121, 88}});
  constexpr std::array kByPortability = {0U, 88U, 80U};
  const auto* row =
      std::ranges::find(kVersions, target.number, &std::pair<unsigned, unsigned>::first);
  return std::max(row != kVersions.end() ? row->second : 0,
                  kByPortability[static_cast<std::size_t>(target.portability)]);
}

/// For the common instructions whose operands all have the one type that ends their name.
std::optional<std::string> size_problem(const Body& body, const Instruction& statement) {
  constexpr auto kUniform =
      std::to_array<std::string_view>({"abs", "add", "and", "div", "fma", "mad", "max", "min",
                                       "mul", "neg", "not", "or", "rem", "sub", "xor"});
  const std::string_view name = statement.name;
  if (std::ranges::find(kUniform, statement.opcode()) == kUniform.end()) return std::nullopt;
  const std::optional<Type> type = type_named(name.substr(name.rfind('.') + 1));
  const bool is_mixed = name.find(".wide") != name.npos || name.find(".f32.") != name.npos ||
                        name.find(".f32x2.") != name.npos;
  if (!type || is_mixed) return std::nullopt;
  for (const Operand& operand : statement.operands) {
    if (operand.kind != Operand::Kind::reg) continue;
    const Register& reg = body.registers[operand.index];
    if (size_of(reg.type) == size_of(*type)) continue;
    return fmt::format("{} is a .{} register", reg.name, name_of(reg.type));
  }
  return std::nullopt;
}

std::optional<std::string> problem_of(const Module& module, const Body& body,
                                      const Instruction& statement) {
  if (module.version <= kKnownVersion && !is_opcode(statement.opcode())) {
    return "PTX has no such instruction";
  }
  if (auto problem = target_problem(module, statement)) return problem;
  return size_problem(body, statement);
}

}  // namespace

void check_validity(const Module& module) {
  if (const unsigned first = first_version(module.target); module.version < first) {
    throw Error(fmt::format("{}: .target {} needs .version {}.{} or later", module.name,
                            to_string(module.target), first / 10, first % 10));
  }
  for (std::uint32_t function = 0; function < module.functions.size(); ++function) {
    if (!module.functions[function].is_defined) continue;
    const Body& body = module.body(function);
    for (const Instruction& statement : body.instructions) {
      if (const std::optional<std::string> problem = problem_of(module, body, statement)) {
        throw invalid_statement(module, statement, *problem);
      }
    }
  }
}

Error invalid_statement(const Module& module, const Instruction& statement, std::string_view why) {
  return Error(fmt::format("{}:{}:{}: `{}` is not valid: {}", module.name, statement.position.line,
                           statement.position.column, statement.text, why));
}

}  // namespace warpstep::ptx
