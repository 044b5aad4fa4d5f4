// What PTX alone says of the registers and the stack that a kernel will take.
#pragma once

#include <span>

#include "ptx/module.hpp"

namespace warpstep::ptx {

/// As many as ptxas has been seen to give a kernel with these bodies, for want of its machine code.
[[nodiscard]] unsigned register_bound(std::span<const Body* const> bodies);
/// The same for the bytes that a call of the function adds to its variables' on the stack.
[[nodiscard]] unsigned saved_bytes_bound(const Body& body);

}  // namespace warpstep::ptx
