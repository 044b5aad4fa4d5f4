// Libraries often hand tensor memory back with no tcgen05.wait::ld, once they have stored what they
// loaded. That works, since a store cannot start before its data has come. So observers are told
// when a value from a load is used in a way that no compiler can move past a barrier.
#pragma once

#include <optional>

#include "interpreter/instructions/decoder.hpp"

namespace warpstep::tmem {

/// What must run in front of a statement, if it makes such a use.
[[nodiscard]] std::optional<Operation> load_use_probe(FunctionBuilder& function,
                                                      std::uint32_t statement);

}  // namespace warpstep::tmem
