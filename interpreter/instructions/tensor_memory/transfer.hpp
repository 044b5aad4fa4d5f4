// How a warp's registers lie in tensor memory, for tcgen05.ld and tcgen05.st.
#pragma once

#include "interpreter/instructions/tensor_memory/memory.hpp"

namespace warpstep::tmem {

struct Transfer {
  /// Named by the lanes and bits of one repetition.
  enum class Shape : std::uint8_t { s32x32, s16x64, s16x128, s16x256, s16x32x2 };

  Shape shape = Shape::s32x32;
  /// Each register holds the low halves of two neighbouring columns.
  bool is_packed = false;
  std::uint32_t registers = 0;
  /// For 16x32bx2: how many columns further on the second half of the warp starts.
  std::uint32_t split = 0;
  Place start;

  [[nodiscard]] unsigned lanes() const { return shape == Shape::s32x32 ? kWarpSize : 16; }

  /// The first column, if the register is packed.
  [[nodiscard]] Place place_of(unsigned thread, unsigned reg) const {
    const auto at = [&](unsigned lane, unsigned word) {
      return Place{start.lane + lane, start.column + (is_packed ? 2 * word : word)};
    };
    switch (shape) {
      case Shape::s32x32:
        return at(thread, reg);
      case Shape::s16x64:
        return at(thread % 2 * 8 + thread / 4, reg * 2 + thread / 2 % 2);
      case Shape::s16x128:
        return at(reg % 2 * 8 + thread / 4, reg / 2 * 4 + thread % 4);
      case Shape::s16x256:
        return at(reg / 2 % 2 * 8 + thread / 4, reg / 4 * 8 + thread % 4 * 2 + reg % 2);
      case Shape::s16x32x2:
        break;
    }
    const Place first = at(thread % 16, reg);
    return {first.lane, first.column + thread / 16 * split};
  }

  [[nodiscard]] std::uint32_t read(const Cells& cells, unsigned thread, unsigned reg) const {
    const Place place = place_of(thread, reg);
    const std::uint32_t* word = &cells.at(place.lane, place.column);
    return is_packed ? (word[0] & 0xffff) | word[1] << 16 : word[0];
  }
  void write(Cells& cells, unsigned thread, unsigned reg, std::uint32_t value) const {
    const Place place = place_of(thread, reg);
    std::uint32_t* word = &cells.at(place.lane, place.column);
    word[0] = is_packed ? value & 0xffff : value;
    if (is_packed) word[1] = value >> 16;
  }
};

/// A store that its warp has not waited for. It takes effect only then.
struct PendingStore {
  Party issuer;
  LaneMask lanes = 0;
  Transfer transfer;
  std::vector<Lanes<std::uint32_t>> values;
};

/// An attachment of a block, oldest first.
struct PendingStores : std::vector<PendingStore> {};

void finish_all_stores(Block& block);

}  // namespace warpstep::tmem
