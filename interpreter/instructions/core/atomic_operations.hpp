// What atom, red and their asynchronous forms do to a word of memory.
#pragma once

#include <cstdint>

#include "interpreter/access/addressing.hpp"
#include "interpreter/instructions/decoder.hpp"

namespace warpstep {

// clang-format off
enum class AtomicOperation : std::uint8_t {
  add, min, max, inc, dec, bit_and, bit_or, bit_xor, exchange, compare_and_swap,
};
// clang-format on

/// Consumes .add, .min, ... and rejects the statement if it has none.
[[nodiscard]] AtomicOperation take_atomic_operation(Decoder& decoder);

/// Null if there is no such operation on the type, and for compare_and_swap.
[[nodiscard]] AtomicFunction atomic_function(AtomicOperation operation, ptx::Type type);

/// `.add.noftz.f32`, which keeps denormals in global memory too.
[[nodiscard]] std::uint64_t add_f32_unflushed(std::uint64_t old, std::uint64_t operand,
                                              bool in_global);

[[nodiscard]] UndefinedBits undefined_bits_of(AtomicOperation operation);

}  // namespace warpstep
