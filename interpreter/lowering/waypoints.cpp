#include <map>
#include <utility>

#include "interpreter/code/waypoints.hpp"
#include "interpreter/instructions/core/moves.hpp"
#include "interpreter/lowering/passes.hpp"

namespace warpstep {

void add_waypoints(Draft& draft, FunctionDraft& function, const Waypoints& waypoints) {
  Values markers;
  std::vector<Operation> clearing;
  const auto setting = [&](std::uint32_t marker, std::uint32_t value) {
    return copy_operation(draft.isa, markers[marker], draft.constant(value, Width::word));
  };
  for (std::uint32_t marker = 0; marker < waypoints.marker_count; ++marker) {
    markers.push_back(function.registers.emplace_back(draft.variable(Width::word)));
    clearing.push_back(setting(marker, 0));
  }
  std::multimap<std::pair<const ptx::Instruction*, bool>, const Waypoint*> places;
  for (const Waypoint& waypoint : waypoints.list) {
    const ptx::Instruction* statement = &function.info->body->instructions[waypoint.statement];
    places.emplace(std::pair(statement, waypoint.is_after), &waypoint);
  }

  std::vector<Operation> code;
  const auto add_those_at = [&](const Origin& origin, bool is_after) {
    const auto [first, last] = places.equal_range({origin.statement, is_after});
    for (auto place = first; place != last; ++place) {
      code.push_back(setting(place->second->marker, place->second->value));
      code.back().origin = origin;
    }
  };
  // The statement whose operations are being copied.
  std::optional<Origin> open;
  for (Operation& operation : function.code) {
    if (open && operation.origin.statement != open->statement) {
      add_those_at(*std::exchange(open, std::nullopt), true);
    }
    const std::size_t first = code.size();
    const bool starts_statement = std::exchange(operation.starts_statement, false);
    if (starts_statement) add_those_at(*(open = operation.origin), false);
    code.push_back(std::move(operation));
    code[first].starts_statement = starts_statement;
  }
  function.code = std::move(code);
  prepend(function, std::move(clearing));
}

}  // namespace warpstep
