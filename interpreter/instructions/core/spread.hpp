// Finds all of an instruction's bytes at once, when they lie in one piece of memory.
#pragma once

#include "interpreter/execution/sandbox.hpp"
#include "interpreter/instructions/core/addressing.hpp"

namespace warpstep {

inline constexpr unsigned kLargestSpreadElement = 16;

/// Lane n has the aligned bytes at `bytes + offsets[n]`. Those of inactive lanes exist too.
struct Spread {
  std::byte* bytes;
  const std::uint32_t* offsets;
  /// The active lanes that observers left in. The others' results have been zeroed.
  LaneMask lanes;
  /// Then offsets[n] is n times the size, for all 32.
  bool is_consecutive;
  bool is_global;
  bool is_host_visible;
  /// Unless this is Use::read, the bytes must not be touched but through the sandbox.
  Use use;
  alignas(32) Lanes<std::uint32_t> room;
};

/// Fills in the spread and tells observers of the access. If it returns false it has done neither,
/// and the access must take the general way. `address` is the first slot of the address.
using Locator = bool (*)(WarpContext& warp, const Instruction& in, const Slot* address, Use wanted,
                         Spread& spread);

/// By whether the CPU has AVX2, and by AddressForm.
extern const std::array<std::array<Locator, 4>, 2> kLocators;

template <class Rows>
[[gnu::always_inline]] inline bool locate(WarpContext& warp, const Instruction& in,
                                          const Slot* address, Use wanted, Spread& spread) {
  const auto form = static_cast<unsigned>(in.mode<Addressing>().form);
  return kLocators[Rows::kHasAvx2][form](warp, in, address, wanted, spread);
}

}  // namespace warpstep
