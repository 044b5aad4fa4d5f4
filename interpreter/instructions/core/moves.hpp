// Operations that only move bits. Their handlers do the same to any bits, a checker's shadow too.
#pragma once

#include "interpreter/instructions/decoder.hpp"

namespace warpstep {

[[nodiscard]] Operation copy_operation(VectorIsa isa, Value to, Value from);

/// `bytes` bytes of `from`, starting at byte `first`, extended to fill `to`.
void emit_extract(Decoder& decoder, Value to, Value from, unsigned first, unsigned bytes,
                  bool is_signed = false);
/// `base`, with `bytes` bytes from byte `first` on replaced by the low ones of `part`.
void emit_insert(Decoder& decoder, Value to, Value base, Value part, unsigned first,
                 unsigned bytes);

/// A wide value, `base + offset`.
[[nodiscard]] Value emit_offset(Decoder& decoder, Value base, std::uint64_t offset);
[[nodiscard]] Value emit_not(Decoder& decoder, Value predicate);

struct Scaling {
  std::uint8_t shift = 0;
  bool is_signed = false;
};
/// The handler of `base + (index << shift)`, whose mode is a Scaling.
[[nodiscard]] Handler element_address_handler(VectorIsa isa, bool is_signed);
/// The same where all three have this width.
[[nodiscard]] Handler shifted_sum_handler(VectorIsa isa, Width width);

/// Reads a special register; rejects the statement if there is none of that name.
[[nodiscard]] Value special_value(Decoder& decoder, std::string_view name);

/// Whether the module has instructions for pairs of blocks. Such code reaches a variable in the
/// even block by clearing a bit of its own copy's address, which must therefore be tagged.
[[nodiscard]] bool works_in_pairs(Decoder& decoder);
/// For a wide shared address.
[[nodiscard]] Value tagged_as_own(Decoder& decoder, Value address);

/// Gives all 32 lanes the same value.
void fill_register(WarpContext& warp, Register reg, std::uint64_t bits);
/// The handler that fills a register with the constant in its mode.
[[nodiscard]] Handler fill_handler();

/// The handler that copies its source from a block's first warp to the others.
[[nodiscard]] Handler spreading_handler(VectorIsa isa, Width width);

[[nodiscard]] std::span<const InstructionSpec> move_instructions();

}  // namespace warpstep
