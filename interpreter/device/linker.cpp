#include "interpreter/device/linker.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <unordered_map>

#include "interpreter/memory/address_map.hpp"
#include "ptx/demangle.hpp"

namespace warpstep {
namespace {

using ptx::Linkage;

/// The strongest definition of a name wins; among equals, the first.
int strength(const ptx::Function& function) {
  return !function.is_defined ? 0 : function.linkage == Linkage::weak ? 1 : 2;
}
int strength(const ptx::Variable& variable) {
  return variable.linkage == Linkage::external ? 0 : variable.linkage == Linkage::visible ? 2 : 1;
}

template <class Ref, class Declared>
void bind(std::vector<Unit>& units, std::vector<Ref> Unit::*bound,
          std::vector<Declared> ptx::Module::*declared) {
  const auto declaration = [&](Ref ref) -> const Declared& {
    return ((*ref.unit->ptx).*declared)[ref.index];
  };
  const auto is_shared = [&](Ref ref) {
    return units.size() > 1 &&
           (declaration(ref).linkage != Linkage::internal || strength(declaration(ref)) == 0);
  };
  std::unordered_map<std::string_view, Ref> winners;
  for (Unit& unit : units) {
    for (std::uint32_t index = 0; index < ((*unit.ptx).*declared).size(); ++index) {
      const Ref ref = (unit.*bound).emplace_back(Ref{&unit, index});
      if (!is_shared(ref)) continue;
      Ref& winner = winners.try_emplace(declaration(ref).name, ref).first->second;
      if (strength(declaration(ref)) > strength(declaration(winner))) winner = ref;
    }
  }
  for (Unit& unit : units) {
    for (Ref& ref : unit.*bound) {
      if (is_shared(ref)) ref = winners.at(declaration(ref).name);
    }
  }
}

bool needs_memory(const Unit& unit, std::uint32_t index) {
  const ptx::Variable& variable = unit.ptx->variables[index];
  return unit.variables[index] == VariableRef{&unit, index} &&
         variable.linkage != Linkage::external &&
         (variable.space == ptx::Space::global || variable.space == ptx::Space::constant);
}

/// As a placement's code address.
constexpr Address kBesideTwin = ~Address{0};

void place_code(Unit& unit, const Placement* placement, Address& next_code) {
  unit.code_address = placement != nullptr ? placement->code_address : next_code;
  if (placement != nullptr && (unit.code_address - kCodeWindow >= kArenaSize ||
                               placement->variable_addresses.size() != unit.variables.size())) {
    throw ptx::Error(fmt::format("the recorded addresses do not fit {}", unit.ptx->name));
  }
  next_code = std::max(next_code, unit.code_address + unit.functions.size() * kFunctionSpacing);
}

}  // namespace

const Allocation& allocate_variable(const ptx::Variable& variable, int ordinal,
                                    std::optional<Address> address, const Allocate& allocate) {
  const MemoryKind kind = variable.managed                         ? MemoryKind::managed
                          : variable.space == ptx::Space::constant ? MemoryKind::constant
                                                                   : MemoryKind::variable;
  const Allocation* allocation = allocate({.size = variable.size,
                                           .kind = kind,
                                           .ordinal = ordinal,
                                           .name = std::string(variable.name),
                                           .alignment = std::max(variable.alignment, 256U),
                                           .address = address});
  if (allocation == nullptr) {
    throw ptx::Error(fmt::format("there is no room for the {} bytes of variable {}", variable.size,
                                 ptx::demangle(variable.name)));
  }
  std::copy_n(reinterpret_cast<const std::byte*>(variable.initial.data()),
              std::min<std::uint64_t>(variable.initial.size(), variable.size), allocation->bytes);
  return *allocation;
}

void relocate(const Unit& unit, const ptx::Variable& variable, std::byte* bytes) {
  for (const ptx::Relocation& relocation : variable.relocations) {
    const ptx::Symbol symbol = relocation.symbol;
    Address address = 0;
    if (symbol.kind == ptx::Symbol::Kind::function)
      address = unit.functions[symbol.index].address();
    if (symbol.kind == ptx::Symbol::Kind::module_variable)
      address = unit.variables[symbol.index].address();
    if (address == 0 || relocation.offset + relocation.size > variable.size) {
      throw ptx::Error(
          fmt::format("{}:{}: the initialiser of {} names something that has no fixed address",
                      unit.ptx->name, variable.position.line, ptx::demangle(variable.name)));
    }
    address = (address + relocation.addend) >> (8 * relocation.first_byte);
    std::memcpy(bytes + relocation.offset, &address, relocation.size);
  }
}

std::vector<Placement> placements_beside(const LinkedModule& twin) {
  std::vector<Placement> placements;
  for (const Unit& unit : twin.units) placements.push_back({kBesideTwin, unit.variable_addresses});
  return placements;
}

bool is_beside_twin(const Placement& placement) { return placement.code_address == kBesideTwin; }

void link(LinkedModule& module, std::span<const Placement> placements, Address& next_code,
          const Allocate& allocate) {
  if (!placements.empty() && placements.size() != module.units.size()) {
    throw ptx::Error("the recorded addresses are for another number of PTX units");
  }
  bind(module.units, &Unit::functions, &ptx::Module::functions);
  bind(module.units, &Unit::variables, &ptx::Module::variables);
  std::vector<std::pair<VariableRef, std::byte*>> placed;
  for (std::size_t number = 0; number < module.units.size(); ++number) {
    Unit& unit = module.units[number];
    const Placement* placement = placements.empty() ? nullptr : &placements[number];
    const bool has_twin = placement != nullptr && is_beside_twin(*placement) &&
                          placement->variable_addresses.size() == unit.variables.size();
    const Placement* twin = has_twin ? placement : nullptr;
    if (twin != nullptr) placement = nullptr;
    place_code(unit, placement, next_code);
    unit.variable_addresses.resize(unit.variables.size());
    for (std::uint32_t index = 0; index < unit.variables.size(); ++index) {
      if (!needs_memory(unit, index)) continue;
      if (twin != nullptr && unit.ptx->variables[index].managed) {
        unit.variable_addresses[index] = twin->variable_addresses[index];
        continue;
      }
      const auto address =
          placement != nullptr ? std::optional(placement->variable_addresses[index]) : std::nullopt;
      const Allocation& allocation =
          allocate_variable(unit.ptx->variables[index], module.ordinal, address, allocate);
      unit.variable_addresses[index] = allocation.address;
      placed.emplace_back(unit.variables[index], allocation.bytes);
    }
  }
  for (const auto& [ref, bytes] : placed) relocate(*ref.unit, ref.variable(), bytes);
}

}  // namespace warpstep
