// The address of a one-register access, as offsets into the range that its cache slot holds.
#pragma once

#include "interpreter/access/spread.hpp"

namespace warpstep {

template <AddressForm Form, class T>
struct RowOperands {
  static constexpr unsigned kKeyStep = is_indexed(Form) ? 1 : sizeof(T);

  /// `slots` are the address's own.
  [[gnu::always_inline]] RowOperands(WarpContext& warp, const Instruction& in, const Slot* slots)
      : RowOperands(warp, in, slots,
                    warp.ranges[Form == AddressForm::word ? kSharedCacheSlot : in.cache_slot]) {}
  [[gnu::always_inline]] RowOperands(WarpContext& warp, const Instruction& in, const Slot* slots,
                                     const MappedRange& in_range)
      : keys(warp, in, slots, std::countr_zero(sizeof(T))), range(in_range) {
    if (Form != AddressForm::word) keys.start -= range.address;
  }

  /// Whether so many aligned elements lie at this offset. Cache slots hold only aligned ranges.
  [[nodiscard]] bool holds(std::uint64_t offset, unsigned elements) const {
    return (offset & (sizeof(T) - 1 - (std::uint64_t{1} << 32))) == 0 &&
           offset + elements * sizeof(T) <= range.size;
  }
  [[nodiscard]] T* memory(std::uint64_t offset) const {
    return reinterpret_cast<T*>(range.bytes + offset);
  }

  /// A quick test that rules most scattered addresses out.
  [[nodiscard]] bool starts_nearby() const {
    using Distance = std::make_unsigned_t<typename Keys<Form>::Key>;
    return static_cast<Distance>(keys.row[7]) - static_cast<Distance>(keys.row[0]) <= 7 * kKeyStep;
  }
  /// Whether all 32 lanes, active or not, have consecutive elements of the range.
  [[nodiscard]] bool is_row() const {
    return holds(keys.address(0), kWarpSize) &&
           (!is_indexed(Form) || keys.row[kWarpSize - 1] > keys.row[0]) &&
           steps_by<Avx2Rows>(keys.row, kKeyStep);
  }

  /// For a linear address, in lanes that are active and in one row of the block: the same for so
  /// many of them. Their ends show whether anything has wrapped round.
  [[nodiscard]] bool is_linear_run(unsigned first, unsigned count) const {
    const Address start = keys.address(first);
    return holds(start, count) &&
           keys.address(first + count - 1) - start == (count - 1) * sizeof(T);
  }

  /// Gives each of the lanes the distance of its element from the pointer that is returned, in
  /// units of kKeyStep for each element, and the other lanes 0. Null unless all have so many
  /// elements in the range.
  [[nodiscard]] std::byte* scatter(LaneMask lanes, SpreadRoom& room, unsigned elements = 1) const {
    constexpr bool kWide = Form == AddressForm::wide;
    const std::uint64_t start = kWide ? 0 : keys.start;
    if (!holds(start, elements)) return nullptr;
    const auto least = static_cast<typename Keys<Form>::Key>(kWide ? -keys.start : 0);
    const auto span =
        static_cast<std::uint32_t>((range.size - start - elements * sizeof(T)) >> keys.shift);
    if (!measure_keys<Avx2Rows>(keys.row, lanes, least, span, kKeyStep - 1, 0, room.data())) {
      return nullptr;
    }
    return range.bytes + start;
  }

  /// Tells observers of lanes that lie at these offsets from `memory`, and returns those left in.
  [[gnu::always_inline]] LaneMask report(WarpContext& warp, const Instruction& in,
                                         const void* memory, const std::uint32_t* offsets) const {
    const bool is_shared = Form == AddressForm::word || in.cache_slot == kSharedCacheSlot;
    return report_access(warp, in, is_shared ? ptx::Space::shared : ptx::Space::global,
                         range.address + (static_cast<const std::byte*>(memory) - range.bytes),
                         offsets, offsets == row_offsets());
  }
  /// For a row in a block that runs ahead. If a lane is taken out, the block needs its turn.
  [[gnu::always_inline]] void report_row_ahead(WarpContext& warp, const Instruction& in) const {
    if (report(warp, in, memory(keys.address(0)), row_offsets()) != kAllLanes)
      throw BatchAbandoned();
  }
  static const std::uint32_t* row_offsets() { return kSteps[std::countr_zero(sizeof(T))].data(); }

  Keys<Form> keys;
  const MappedRange& range;
};

}  // namespace warpstep
