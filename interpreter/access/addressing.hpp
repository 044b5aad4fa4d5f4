// What the handlers of ld, st, atom and red know of their instruction, and how they form addresses.
#pragma once

#include "interpreter/execution/warp_context.hpp"

namespace warpstep {

enum class AddressForm : std::uint8_t {
  word,  // [32-bit register + offset]
  wide,  // [64-bit register + offset]
  // The optimiser's [base + index * size + offset], where the base is the same in all lanes:
  signed_index,
  unsigned_index,
};

constexpr bool is_indexed(AddressForm form) { return form >= AddressForm::signed_index; }

/// The mode of such an instruction.
struct Addressing {
  std::int32_t offset = 0;
  ptx::Space space = ptx::Space::generic;
  AddressForm form = AddressForm::wide;
  /// The registers that are loaded or stored.
  std::uint8_t count : 4 = 1;
  /// With `is_grouped`.
  std::uint8_t group : 2 = 0;
  std::uint8_t word_in_group : 2 = 0;
  /// The logarithm of a lane's bytes.
  std::uint8_t size_shift : 4 = 0;
  /// The optimiser has found that it moves on by one element with threadIdx.x, unless it wraps.
  bool is_linear : 1 = false;
  /// The optimiser has replaced the address by a study of it: see studied_access.hpp.
  bool is_studied : 1 = false;
  /// The optimiser has found loads of the neighbouring words: see grouped_loads.hpp.
  bool is_grouped : 1 = false;
  /// A load of under 32 bits extends its sign.
  bool is_signed : 1 = false;
};

/// The new contents of an atomic's memory. Values are zero-extended bits. Global and shared memory
/// treat a few floats differently.
using AtomicFunction = std::uint64_t (*)(std::uint64_t old, std::uint64_t operand, bool in_global);

/// The detail of such an instruction.
struct AccessDetail {
  AccessMode mode;
  /// A loop may be waiting on its results.
  bool may_poll = false;
  /// For an atomic. The function is null for compare-and-swap.
  bool adds_integers = false;
  AtomicFunction function = nullptr;
  /// With `may_poll`, once its route is chosen: the handler of the access itself.
  Handler unpolled = nullptr;
};

/// Every lane's address, in the instruction's space.
[[nodiscard]] Lanes<Address> lane_addresses(const WarpContext& warp, const Instruction& in);

/// The part of an address that differs between lanes, and the rest. A 32-bit address that wraps
/// round comes out too large here, and so takes the general route.
template <AddressForm Form>
struct Keys {
  using Key = std::conditional_t<
      Form == AddressForm::wide, std::uint64_t,
      std::conditional_t<Form == AddressForm::unsigned_index, std::uint32_t, std::int32_t>>;

  /// `slots` are the address's own.
  [[gnu::always_inline]] Keys(const WarpContext& warp, const Instruction& in, const Slot* slots,
                              unsigned size_shift)
      : row(warp.row<Key>(slots[is_indexed(Form)])),
        start(in.mode<Addressing>().offset + (is_indexed(Form) ? *warp.row<Address>(slots[0]) : 0)),
        shift(is_indexed(Form) ? size_shift : 0) {}

  [[nodiscard]] Address address(unsigned lane) const {
    return start + (static_cast<Address>(row[lane]) << shift);
  }

  const Key* row;
  Address start;
  unsigned shift;
};

}  // namespace warpstep
