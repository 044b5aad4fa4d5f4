// What an x86-64 instruction that has faulted touches. A fault gives only its first byte.
#pragma once

#include <ucontext.h>

#include <array>

#include "runtime_shim/wire/messages.hpp"

namespace warpstep::client {

struct HostOperand {
  wire::Range bytes;
  bool is_write = false;
};

/// Never more bytes than it touches: one, for all but the usual moves and arithmetic. The second is
/// empty unless it copies a string.
[[nodiscard]] std::array<HostOperand, 2> operands_of(const greg_t* registers, Address fault,
                                                     bool is_write);

/// The C library's functions that seek or compare read whole vectors past the end of their data.
/// Gives the part of a read that is surely not of that kind. It is slow.
[[nodiscard]] wire::Range without_read_ahead(wire::Range bytes, const greg_t* registers);

}  // namespace warpstep::client
