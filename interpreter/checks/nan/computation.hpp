// Marks the results of a step that computes floats.
#pragma once

#include "interpreter/checks/nan/marked_memory.hpp"

namespace warpstep::checks {

/// Whether the instruction is arithmetic with float results: in registers, or for an atomic, in
/// memory.
[[nodiscard]] bool computes_floats(const Instruction& in);

/// After a step of arithmetic, or a matrix product.
void mark_results(const Step& step, const MarkedMemory& memory);
/// After an atomic: the marks that one of its writes should now have.
[[nodiscard]] LaneMarks marks_after_update(const Step& step, std::size_t write,
                                           const MarkedMemory& memory);

}  // namespace warpstep::checks
