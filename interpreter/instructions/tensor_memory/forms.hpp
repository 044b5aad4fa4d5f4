// What the tcgen05 instructions share.
#pragma once

#include "interpreter/execution/warp_context.hpp"
#include "interpreter/instructions/decoder.hpp"

namespace warpstep::tmem {

inline constexpr Effects kAction =
    Effects::action(UndefinedBits::tensor).synchronizing(Sync::tensor);

/// Takes `.cta_group::1` or `.cta_group::2`, and returns the number.
[[nodiscard]] std::uint8_t take_members(Decoder& decoder);
/// An address in tensor memory, in brackets.
[[nodiscard]] Value tensor_address(Decoder& decoder, std::size_t operand);

/// The rank of the first of `members` blocks that work together. Faults if the block has no peer.
[[nodiscard]] std::uint32_t first_rank(const WarpContext& warp, unsigned lane, unsigned members);

/// For the instructions that a whole warp must run: reports one that fewer lanes do, and gives the
/// first lane's value of a source that must be the same in all.
void check_is_whole_warp(WarpContext& warp, const Instruction& in);
[[nodiscard]] std::uint32_t uniform_source(WarpContext& warp, const Instruction& in,
                                           std::size_t source);

[[nodiscard]] std::span<const InstructionSpec> allocation_instructions();
[[nodiscard]] std::span<const InstructionSpec> transfer_instructions();
[[nodiscard]] std::span<const InstructionSpec> product_instructions();
[[nodiscard]] std::span<const InstructionSpec> pipeline_instructions();

}  // namespace warpstep::tmem
