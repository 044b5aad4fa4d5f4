// How ld, st and atom form their addresses.
#pragma once

#include "interpreter/execution/warp_context.hpp"
#include "interpreter/instructions/decoder.hpp"

namespace warpstep {

enum class AddressForm : std::uint8_t {
  word,  // [32-bit register + offset]
  wide,  // [64-bit register + offset]
  // The optimiser's [base + index * size + offset], where the base is the same in all lanes:
  signed_index,
  unsigned_index,
};

constexpr bool is_indexed(AddressForm form) { return form >= AddressForm::signed_index; }

/// The mode of a memory instruction. Its detail is, or starts with, an AccessMode.
struct Addressing {
  std::int32_t offset = 0;
  ptx::Space space = ptx::Space::generic;
  AddressForm form = AddressForm::wide;
  /// The registers that are loaded or stored.
  std::uint8_t count : 4 = 1;
  /// For grouped_load_handler.
  std::uint8_t group : 2 = 0;
  std::uint8_t word_in_group : 2 = 0;
  /// The logarithm of a lane's bytes.
  std::uint8_t size_shift : 7 = 0;
  /// A load of under 32 bits extends its sign.
  bool is_signed : 1 = false;
};

/// Reads an address operand; `addressing` gets its offset, space, form and size.
[[nodiscard]] Value decode_address(Decoder& decoder, const ptx::Operand& operand, AccessMode mode,
                                   Addressing& addressing);
/// Consumes .relaxed, .gpu and their like. Without them, `mode` keeps its order and scope.
void take_order_and_scope(Decoder& decoder, AccessMode& mode);
/// Consumes the modifiers that only steer caches. True if they add a cache-policy operand.
bool take_cache_hints(Decoder& decoder);

/// Every lane's address, in the instruction's space.
[[nodiscard]] Lanes<Address> lane_addresses(const WarpContext& warp, const Instruction& in);

/// Runs a read that a loop may be waiting on, and notes its results.
const Instruction* run_polled(WarpContext& warp, const Instruction& in, Handler read);

/// The part of an address that differs between lanes, and the rest. A 32-bit address that wraps
/// round comes out too large here, and so takes the general way.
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
