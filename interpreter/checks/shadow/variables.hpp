// Objects for the variables of PTX, with the names and shapes that debug information adds.
#pragma once

#include "interpreter/checks/analysis/code_sites.hpp"
#include "interpreter/checks/shadow/region.hpp"
#include "ptx/debug_info.hpp"

namespace warpstep::checks {

/// Gives the object the name and shape of a variable of the module, or of one of its functions.
void describe_variable(Object& object, const ptx::Variable& variable, const ptx::Module& module,
                       std::optional<std::uint32_t> function);

[[nodiscard]] std::vector<Object> shared_layout(const ProgramFacts& facts,
                                                std::uint32_t dynamic_bytes);

/// The local variable that a pointer was made from; nothing for any other pointer, and where
/// the frame has no fixed place.
[[nodiscard]] std::optional<Object> local_object(const Provenance& provenance);
/// The same in any frame, with its address counted from the frame's.
[[nodiscard]] Object object_in_frame(const Provenance& provenance);

/// The source's name for a pointer parameter that holds this address, or else its number from 1.
struct ArgumentName {
  std::string name;
  std::size_t number = 0;
  /// Of what it points to; 0 where unknown.
  std::uint64_t element_size = 0;
};
[[nodiscard]] std::optional<ArgumentName> argument_holding(const Launch& launch, Address address);

}  // namespace warpstep::checks
