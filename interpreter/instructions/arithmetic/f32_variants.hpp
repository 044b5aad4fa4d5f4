// What the optimiser may put in place of plain f32 operations.
#pragma once

#include "interpreter/code/instruction.hpp"

namespace warpstep::arithmetic {

/// A GPU gives one and the same NaN, which costs two more host instructions. This is the handler
/// that gives any NaN instead; `run` itself if there is none.
[[nodiscard]] Handler with_any_nan(Handler run);

/// Handlers that give the same results whichever NaN a source holds.
[[nodiscard]] bool is_f32_arithmetic(Handler run);
[[nodiscard]] bool is_f32_comparison(Handler run);

[[nodiscard]] bool is_f32_negation(Handler run);
/// For `a * b + c`, the handler of `-a * b + c`; else null.
[[nodiscard]] Handler with_negated_product(Handler run);

}  // namespace warpstep::arithmetic
