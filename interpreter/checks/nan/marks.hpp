// Marks on the NaNs and overflowed infinities that the resident blocks hold.
//
// A mark is on a value's top bytes, which hold its exponent, and keeps those bytes. Whatever moves,
// packs or shuffles bits then needs no rule of its own: the mark goes to where they turn up.
#pragma once

#include <map>
#include <memory>
#include <unordered_map>
#include <vector>

#include "interpreter/checks/nan/float_layout.hpp"
#include "interpreter/execution/warp_context.hpp"

namespace warpstep::checks {

/// One thread at one code site.
struct Doer {
  std::uint32_t site = 0;
  Dim3 block;
  Dim3 thread;
};

/// The operation that made a value.
struct Birth {
  Doer maker;
  /// Null for a constant that the math library chose.
  const Instruction* instruction = nullptr;
  bool is_nan = false;
  /// Its operands, where those are few.
  std::vector<double> operands;
  /// For a NaN that was made of an overflowed infinity.
  std::shared_ptr<const Birth> overflow;
};

struct Mark {
  std::shared_ptr<const Birth> birth;
  /// 2, or 1 for a float of one byte.
  std::uint8_t size = 2;
  std::uint16_t top = 0;
  /// The bytes of the whole value.
  std::uint8_t value_size = 4;

  /// Where, from a register's or an access's first byte, an element's mark lies.
  [[nodiscard]] static unsigned offset_of(FloatLayout layout, unsigned element) {
    return (element + 1) * layout.bytes() - std::min(layout.bytes(), 2U);
  }
  [[nodiscard]] static Mark on(std::uint64_t bits, FloatLayout layout, unsigned element,
                               std::shared_ptr<const Birth> birth) {
    Mark mark{std::move(birth), static_cast<std::uint8_t>(std::min(layout.bytes(), 2U))};
    mark.top = mark.bytes_at(bits, offset_of(layout, element));
    mark.value_size = static_cast<std::uint8_t>(layout.bytes());
    return mark;
  }
  [[nodiscard]] std::uint16_t bytes_at(std::uint64_t bits, unsigned offset) const {
    return bits >> 8 * offset & ((1U << 8 * size) - 1);
  }
};

/// A mark at an offset in one lane's bytes.
struct LaneMark {
  unsigned lane = 0;
  unsigned offset = 0;
  Mark mark;
};
using LaneMarks = std::vector<LaneMark>;

/// By address.
using MemoryMarks = std::map<Address, Mark>;

struct WarpMarks {
  /// One that no longer matches its register is out of date.
  std::unordered_map<Slot, LaneMarks> registers;
  /// By local_key.
  MemoryMarks local;

  void clear(Register reg, LaneMask lanes) {
    const auto found = registers.find(reg.slot);
    if (found == registers.end()) return;
    std::erase_if(found->second, [&](const LaneMark& each) { return has_lane(lanes, each.lane); });
    if (found->second.empty()) registers.erase(found);
  }
};

constexpr Address local_key(unsigned lane, Address address) {
  return Address{lane} << 32 | address;
}

struct BlockMarks {
  std::vector<WarpMarks> warps;
  MemoryMarks shared;
  /// By four times a word's address, plus the byte.
  MemoryMarks tensor;
};

}  // namespace warpstep::checks
