#pragma once

#include <functional>
#include <span>

#include "interpreter/device/device.hpp"

namespace warpstep {

using Allocate = std::function<const Allocation*(const AllocationRequest&)>;

/// For the same code in another context, while `twin` stays loaded: its managed variables are
/// shared, and all else is placed afresh.
[[nodiscard]] std::vector<Placement> placements_beside(const LinkedModule& twin);
[[nodiscard]] bool is_beside_twin(const Placement& placement);

/// Binds the names that the units share, and gives their functions addresses from `next_code` on
/// and their variables memory. Throws ptx::Error.
void link(LinkedModule& module, std::span<const Placement> placements, Address& next_code,
          const Allocate& allocate);

/// Memory for one global or constant variable, with its initial bytes but not yet its relocations.
const Allocation& allocate_variable(const ptx::Variable& variable, int ordinal,
                                    std::optional<Address> address, const Allocate& allocate);
/// Writes the addresses that the variable's initialiser names.
void relocate(const Unit& unit, const ptx::Variable& variable, std::byte* bytes);

}  // namespace warpstep
