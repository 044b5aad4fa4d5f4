// A GPU's f32 arithmetic gives one and the same NaN, which costs two more host instructions. They
// can be left out where no reader tells one NaN from another.
#pragma once

#include "interpreter/code/instruction.hpp"

namespace warpstep::arithmetic {

/// The handler that gives any NaN where this one gives the GPU's; itself if there is none.
[[nodiscard]] Handler with_any_nan(Handler run);

/// Handlers that give the same results whichever NaN a source holds.
[[nodiscard]] bool is_f32_arithmetic(Handler run);
[[nodiscard]] bool is_f32_comparison(Handler run);

}  // namespace warpstep::arithmetic
