// What the handlers of one-register loads and stores share.
#pragma once

#include "interpreter/access/highway_avx2.hpp"
#include "interpreter/access/row_operands.hpp"
#include "interpreter/access/row_transfer.hpp"

namespace warpstep {

/// The place need not exist.
inline void prefetch_at(const void* bytes, std::uintptr_t offset) {
  __builtin_prefetch(
      reinterpret_cast<const void*>(reinterpret_cast<std::uintptr_t>(bytes) + offset));
}

template <class Isa, AccessKind Kind, AddressForm Form, class T>
struct RowAccess {
  static constexpr bool kLoads = Kind == AccessKind::load;
  using Operands = RowOperands<Form, T>;

  static Operands operands(WarpContext& warp, const Instruction& in) {
    return {warp, in, &in.slots[kLoads ? 1 : 0]};
  }
  /// The register that is loaded or stored.
  static T* row(WarpContext& warp, const Instruction& in) {
    return warp.row<T>(in.slots[kLoads ? 0 : 1 + is_indexed(Form)]);
  }
  static bool moves_whole_row(const WarpContext& warp, const Instruction& in) {
    return (warp.active | (kLoads ? in.spare_lanes : 0)) == kAllLanes;
  }

  /// The handlers that know more patterns, and more still.
  static const Instruction* as_row(WarpContext& warp, const Instruction& in) {
    return of_this_kind(kRowHandlers[Isa::kHasAvx512])(warp, in);
  }
  static const Instruction* spread(WarpContext& warp, const Instruction& in) {
    return of_this_kind(kSpreadHandlers)(warp, in);
  }

  /// Where each thread walks a short run of its own, the next warp mostly goes on where this one's
  /// last lane stops. The processor sees no stream in that. `room` is what scatter() gave.
  static void prefetch_next_window(WarpContext& warp, const Instruction& in, const std::byte* bytes,
                                   const SpreadRoom& room) {
    constexpr std::uintptr_t kWindow = 4096;
    if (Form == AddressForm::word) return;
    constexpr unsigned kUnit = sizeof(T) / Operands::kKeyStep;
    const std::uintptr_t last = room[highest_lane(warp.active)];
    if ((last - room[lowest_lane(warp.active)] - 1) * kUnit >= kWindow) return;
    const std::uintptr_t from = reinterpret_cast<std::uintptr_t>(bytes) + last * kUnit;
    std::uintptr_t& fetched = warp.trails[in.cache_slot];
    if (fetched - from - kWindow * 3 / 4 <= 2 * kWindow) return;
    if (fetched - from > kWindow) fetched = from;
    for (; fetched < from + kWindow * 3 / 2; fetched += sizeof(CacheLine))
      prefetch_at(nullptr, fetched);
  }

 private:
  static Handler of_this_kind(const AccessHandlers& handlers) {
    return handlers[!kLoads][sizeof(T) == 8][static_cast<unsigned>(Form)];
  }
};

}  // namespace warpstep
