// Each pattern has a function of its own, so that the simple ones need no stack frame.
#include "interpreter/access/row_transfer.hpp"

#include <cstring>
#include <utility>

#include "interpreter/access/row_access.hpp"

namespace warpstep {
namespace {

using Word = std::uint32_t;
constexpr unsigned kHalf = kWarpSize / 2;

/// Later warps mostly go on where this one stops. With so many instructions between their accesses,
/// the processor does not look far enough ahead by itself.
template <class T>
void prefetch_later_row(const T* row) {
  constexpr std::uintptr_t kRowsAhead = 12;
#pragma GCC unroll 4
  for (std::size_t line = 0; line < sizeof(Lanes<T>); line += sizeof(CacheLine)) {
    prefetch_at(row, kRowsAhead * sizeof(Lanes<T>) + line);
  }
}

/// The words that lie so many `Unit`s from `bytes`.
template <std::size_t Unit>
WARPSTEP_AVX2 avx2::Vec128<Word> gather_four(const std::byte* bytes, const std::uint32_t* offsets) {
  const auto word = [&](unsigned lane) {
    return reinterpret_cast<const Word*>(bytes + offsets[lane] * Unit);
  };
  const avx2::Vec128<Word> first{avx2::Load(avx2::Full32<Word>(), word(0)).raw};
  return avx2::InsertLane(avx2::InsertLane(avx2::InsertLane(first, 1, *word(1)), 2, *word(2)), 3,
                          *word(3));
}

template <class Isa, AccessKind Kind, AddressForm Form, class T>
struct RowTransfer : RowAccess<Isa, Kind, Form, T> {
  using Access = RowAccess<Isa, Kind, Form, T>;
  using Access::kLoads, Access::operands, Access::row, Access::moves_whole_row, Access::spread;
  using Operands = typename Access::Operands;

  static const Instruction* scattered(WarpContext& warp, const Instruction& in) {
    if constexpr (kLoads && sizeof(T) == 4) return kApart<Isa, gather>(warp, in);
    if constexpr (!kLoads) {
      if (warp.active == kAllLanes && !warp.reports(Kind))
        return kApart<Isa, store_strided>(warp, in);
    }
    return spread(warp, in);
  }

  /// The lanes lie evenly apart, as for one member of structs, or a column of a matrix. It needs
  /// the whole warp, and no observer.
  WARPSTEP_AVX2 static const Instruction* store_strided(WarpContext& warp, const Instruction& in) {
    const Operands at = operands(warp, in);
    const Address first = at.keys.address(0);
    const Address stride = at.keys.address(1) - first;
    const Address last = at.keys.address(kWarpSize - 1);
    if (last != first + (kWarpSize - 1) * stride || stride - 1 >= at.range.size ||
        !at.holds(first, 1) || !at.holds(last, 1) || stride % sizeof(T) != 0 ||
        !steps_by<Avx2Rows>(at.keys.row, stride / sizeof(T) * Operands::kKeyStep)) {
      return spread(warp, in);
    }
    const T* const cells = row(warp, in);
    std::byte* bytes = at.range.bytes + first;
#pragma GCC unroll 32
    for (unsigned lane = 0; lane < kWarpSize; ++lane, bytes += stride)
      std::memcpy(bytes, &cells[lane], sizeof(T));
    return &in + 1;
  }

  /// One key rules out most of what is nearby and no row.
  WARPSTEP_AVX2 static bool is_row(const Operands& at) {
    return at.keys.address(kWarpSize / 2) - at.keys.address(0) == kWarpSize / 2 * sizeof(T) &&
           at.is_row();
  }

  WARPSTEP_AVX2 static const Instruction* run(WarpContext& warp, const Instruction& in) {
    if (warp.reports(Kind)) return kApart<Isa, run_carefully>(warp, in);
    if (warp.active != kAllLanes) return kApart<Isa, run_partly>(warp, in);
    const Operands at = operands(warp, in);
    if (!at.starts_nearby()) return scattered(warp, in);
    if (!is_row(at)) {
      const bool may_be_alike = kLoads && at.keys.row[1] == at.keys.row[0];
      return may_be_alike ? kApart<Isa, load_nearby>(warp, in) : kApart<Isa, run_halves>(warp, in);
    }
    return move_row(warp, in, at);
  }

  /// For an address that Addressing::is_linear holds of.
  WARPSTEP_AVX2 static const Instruction* run_linear(WarpContext& warp, const Instruction& in) {
    if (warp.active != kAllLanes || warp.block->lanes_in_row != kWarpSize) [[unlikely]]
      return kApart<Isa, run_linear_halves>(warp, in);
    const Operands at = operands(warp, in);
    if (!at.is_linear_run(0, kWarpSize)) [[unlikely]]
      return kApart<Isa, run>(warp, in);
    if (warp.reports(Kind)) [[unlikely]]
      return kApart<Isa, move_carefully>(warp, in);
    return move_row(warp, in, at);
  }

  WARPSTEP_AVX2 static const Instruction* run_linear_halves(WarpContext& warp,
                                                            const Instruction& in) {
    if (sizeof(T) != 4 || warp.active != kAllLanes || warp.block->lanes_in_row == 0 ||
        warp.reports(Kind)) [[unlikely]] {
      return kApart<Isa, run>(warp, in);
    }
    const Operands at = operands(warp, in);
    return at.is_linear_run(0, kHalf) && at.is_linear_run(kHalf, kHalf)
               ? move_halves(warp, in, at)
               : kApart<Isa, run>(warp, in);
  }

  WARPSTEP_AVX2 static const Instruction* move_row(WarpContext& warp, const Instruction& in,
                                                   const Operands& at) {
    T* const memory = at.memory(at.keys.address(0));
    if (Form != AddressForm::word) prefetch_later_row(memory);
    kLoads ? Isa::copy(row(warp, in), memory) : Isa::copy(memory, row(warp, in));
    return &in + 1;
  }

  /// Inactive lanes often hold equal keys, which must not pass for a pattern.
  WARPSTEP_AVX2 static const Instruction* run_partly(WarpContext& warp, const Instruction& in) {
    const Keys<Form> keys = operands(warp, in).keys;
    const Address span = keys.address(kWarpSize - 1) - keys.address(0);
    if (span == (kWarpSize - 1) * sizeof(T)) return kApart<Isa, run_carefully>(warp, in);
    // One test, since the first half alone is hard to predict.
    const LaneMask doubts = (~warp.active & (lane_bit(0) | lane_bit(7))) |
                            LaneMask{!operands(warp, in).starts_nearby()};
    return kLoads && doubts == 0 ? kApart<Isa, load_nearby>(warp, in) : scattered(warp, in);
  }

  /// For observers, and for some of the lanes.
  WARPSTEP_AVX2 static const Instruction* run_carefully(WarpContext& warp, const Instruction& in) {
    const Operands at = operands(warp, in);
    if (!at.starts_nearby()) return scattered(warp, in);
    return is_row(at) ? kApart<Isa, move_carefully>(warp, in) : kApart<Isa, run_halves>(warp, in);
  }

  WARPSTEP_AVX2 static const Instruction* move_carefully(WarpContext& warp, const Instruction& in) {
    const Operands at = operands(warp, in);
    T* const memory = at.memory(at.keys.address(0));
    const LaneMask lanes =
        warp.reports(Kind) ? at.report(warp, in, memory, at.row_offsets()) : warp.active;
    if (Form != AddressForm::word) prefetch_later_row(memory);
    T* const to = kLoads ? row(warp, in) : memory;
    const T* const from = kLoads ? memory : row(warp, in);
    if (lanes == kAllLanes) {
      Isa::copy(to, from);
    } else if (kLoads || Form == AddressForm::word) {
      Isa::merge(to, from, lanes);
    } else {
      // Others may be writing the neighbouring bytes of global memory.
      for (const unsigned lane : EachLane{lanes}) to[lane] = from[lane];
    }
    return &in + 1;
  }

  /// Each half of the warp has consecutive elements, as in a block that is 16 threads wide.
  WARPSTEP_AVX2 static const Instruction* run_halves(WarpContext& warp, const Instruction& in) {
    const Operands at = operands(warp, in);
    const Address low = at.keys.address(0);
    const Address high = at.keys.address(kHalf);
    const auto is_run = [&](unsigned first) {
      return at.holds(at.keys.address(first), kHalf) &&
             (!is_indexed(Form) || at.keys.row[first + kHalf - 1] > at.keys.row[first]) &&
             steps_by<Avx2Rows, kHalf>(at.keys.row + first, Operands::kKeyStep);
    };
    if (sizeof(T) != 4 || warp.active != kAllLanes || !is_run(0) || !is_run(kHalf)) {
      if (at.range.size == 0) return kApart<Isa, run_unmapped>(warp, in);
      if (warp.reports(Kind) || warp.active != kAllLanes) return scattered(warp, in);
      return kLoads ? kApart<Isa, load_nearby>(warp, in) : scattered(warp, in);
    }
    T* const cells = row(warp, in);
    if (warp.reports(Kind)) {
      SpreadRoom room;
#pragma GCC unroll 4
      for (unsigned lane = 0; lane < kWarpSize; lane += 8) {
        *reinterpret_cast<EightWords*>(&room[lane]) =
            *reinterpret_cast<const EightWords*>(at.row_offsets() + lane % kHalf) +
            static_cast<Word>(lane < kHalf ? low : high);
      }
      const LaneMask lanes = at.report(warp, in, at.range.bytes, room.data());
      if (lanes != kAllLanes) [[unlikely]] {
        for (unsigned lane = kWarpSize; lane-- != 0;) {
          T& element = *at.memory(room[lane]);
          if (has_lane(lanes, lane)) kLoads ? cells[lane] = element : element = cells[lane];
        }
        return &in + 1;
      }
    }
    return move_halves(warp, in, at);
  }

  WARPSTEP_AVX2 static const Instruction* move_halves(WarpContext& warp, const Instruction& in,
                                                      const Operands& at) {
    T* const cells = row(warp, in);
    const Address low = at.keys.address(0);
    const Address high = at.keys.address(kHalf);
    // Where stores collide, the lower lane's stays.
#pragma GCC unroll 2
    for (const unsigned first : {kHalf, 0U}) {
      T* const memory = at.memory(first == 0 ? low : high);
      if (Form != AddressForm::word) prefetch_at(memory, 2 * sizeof(SixteenWords));
      void* const to = kLoads ? cells + first : memory;
      const void* const from = kLoads ? memory : cells + first;
      if constexpr (Isa::kHasAvx512) {
        *static_cast<SixteenWords*>(to) = *static_cast<const SixteenWords*>(from);
      } else {
        numeric::copy_vectors<sizeof(SixteenWords)>(to, from);
      }
    }
    return &in + 1;
  }

  /// For a block that runs ahead, no cache slot holds the memory that the launch writes.
  WARPSTEP_AVX2 static const Instruction* run_unmapped(WarpContext& warp, const Instruction& in) {
    if constexpr (Form != AddressForm::word) {
      SpeculativeMemory* speculative = warp.environment->speculative_memory;
      if (speculative == nullptr || warp.active != kAllLanes) return spread(warp, in);
      const Operands at(warp, in, &in.slots[kLoads ? 1 : 0],
                        speculative->opened(in.cache_slot, AllocationUse::written));
      if (at.is_row()) {
        auto* home = reinterpret_cast<std::byte*>(at.memory(at.keys.address(0)));
        if (warp.reports(Kind)) at.report_row_ahead(warp, in);
        if constexpr (!kLoads && sizeof(Lanes<T>) == SpeculativeMemory::kLineBytes) {
          if (std::byte* line = speculative->overwrite_line(home)) {
            Isa::copy(reinterpret_cast<T*>(line), row(warp, in));
            return &in + 1;
          }
        }
        auto* cells = reinterpret_cast<std::byte*>(row(warp, in));
        kLoads ? speculative->read(home, sizeof(Lanes<T>), cells)
               : speculative->write(home, sizeof(Lanes<T>), cells);
        return &in + 1;
      }
    }
    return spread(warp, in);
  }

  /// All lanes read one element; or, as in tiles, each eight read from within eight words.
  WARPSTEP_AVX2 static const Instruction* load_nearby(WarpContext& warp, const Instruction& in) {
    const Operands at = operands(warp, in);
    if (at.range.size == 0) return kApart<Isa, run_unmapped>(warp, in);
    if (!moves_whole_row(warp, in)) return scattered(warp, in);
    if (at.keys.row[kWarpSize - 1] == at.keys.row[0] && steps_by<Avx2Rows>(at.keys.row, 0)) {
      if (!at.holds(at.keys.address(0), 1)) return spread(warp, in);
      std::fill_n(row(warp, in), kWarpSize, *at.memory(at.keys.address(0)));
      return &in + 1;
    }
    if constexpr (sizeof(T) == 4) {
      if (load_clustered(row(warp, in), at, warp.trails[in.cache_slot])) return &in + 1;
    }
    return scattered(warp, in);
  }

  WARPSTEP_AVX2 static bool load_clustered(T* cells, const Operands& at, std::uintptr_t& trail) {
    using Key = std::make_unsigned_t<typename Keys<Form>::Key>;
    std::array<std::uint64_t, 4> starts{};
    std::uint64_t bits = 0;
    std::uint64_t last = 0;
    RowOfEights steps;
    EightWords strays = {};
#pragma GCC unroll 4
    for (unsigned group = 0; group < 4; ++group) {
      const auto* keys = reinterpret_cast<const Key*>(at.keys.row) + 8 * group;
      distances_of_eight(keys, keys[0], steps[group], strays);
      starts[group] = at.keys.address(8 * group);
      // An index near the end of its range could wrap round.
      bits |= is_indexed(Form) ? starts[group] | keys[0] >> 30 : starts[group];
      last = std::max(last, starts[group]);
    }
    strays |= (steps[0] | steps[1] | steps[2] | steps[3]) & ~(7 * Operands::kKeyStep);
    if (bits % sizeof(T) != 0 || !at.holds(last, 8) || !is_zero(strays, Avx2Rows{})) return false;
    const std::byte* bytes = at.range.bytes;
    const std::uintptr_t ahead = 3 * (starts[0] - std::exchange(trail, starts[0]));
    RowOfEights loaded;
#pragma GCC unroll 4
    for (unsigned group = 0; group < 4; ++group) {
      if (Form != AddressForm::word) prefetch_at(bytes, starts[group] + ahead);
      loaded[group] = pick_eight(bytes + starts[group], steps[group] / Operands::kKeyStep);
    }
    Isa::set(cells, loaded);
    return true;
  }

  [[gnu::noinline]] WARPSTEP_AVX2 static LaneMask report_gather(WarpContext& warp,
                                                                const Instruction& in,
                                                                const std::byte* bytes,
                                                                const SpreadRoom& room) {
    SpreadRoom offsets;
#pragma GCC unroll 4
    for (unsigned lane = 0; lane < kWarpSize; lane += 8) {
      *reinterpret_cast<EightWords*>(&offsets[lane]) =
          *reinterpret_cast<const EightWords*>(&room[lane]) * (4 / Operands::kKeyStep);
    }
    return operands(warp, in).report(warp, in, bytes, offsets.data());
  }

  /// By single loads, which AMD's processors do faster than a gather instruction.
  WARPSTEP_AVX2 static const Instruction* gather(WarpContext& warp, const Instruction& in) {
    LaneMask lanes = warp.active;
    SpreadRoom room;
    const std::byte* bytes = operands(warp, in).scatter(lanes, room);
    if (bytes == nullptr) return spread(warp, in);
    RowOfEights loaded;
    keep_in_memory(room);
    Access::prefetch_next_window(warp, in, bytes, room);
    if (warp.reports(Kind)) [[unlikely]]
      lanes = report_gather(warp, in, bytes, room);
#pragma GCC unroll 4
    for (unsigned lane = 0; lane < kWarpSize; lane += 8) {
      const auto low = gather_four<4 / Operands::kKeyStep>(bytes, &room[lane]);
      const auto high = gather_four<4 / Operands::kKeyStep>(bytes, &room[lane + 4]);
      loaded[lane / 8] = words_of(avx2::Combine(kEightWords, high, low));
    }
    Isa::set(row(warp, in), loaded, lanes);
    return &in + 1;
  }
};

template <class Transfer, class Isa, bool Linear>
constexpr Handler kEntry = kApart<Isa, Linear ? Transfer::run_linear : Transfer::run>;

template <class Isa, bool Linear, AccessKind Kind, class T>
constexpr std::array<Handler, 4> kByForm = {
    kEntry<RowTransfer<Isa, Kind, AddressForm::word, T>, Isa, false>,
    kEntry<RowTransfer<Isa, Kind, AddressForm::wide, T>, Isa, Linear>,
    kEntry<RowTransfer<Isa, Kind, AddressForm::signed_index, T>, Isa, Linear>,
    kEntry<RowTransfer<Isa, Kind, AddressForm::unsigned_index, T>, Isa, Linear>};

template <class Isa, bool Linear = false>
constexpr AccessHandlers kHandlersFor = {
    {{kByForm<Isa, Linear, AccessKind::load, Word>,
      kByForm<Isa, Linear, AccessKind::load, std::uint64_t>},
     {kByForm<Isa, Linear, AccessKind::store, Word>,
      kByForm<Isa, Linear, AccessKind::store, std::uint64_t>}}};

constexpr std::array kLinearHandlers = {kHandlersFor<Avx2Rows, true>,
                                        kHandlersFor<Avx512Rows, true>};

}  // namespace

const std::array<AccessHandlers, 2> kRowHandlers = {kHandlersFor<Avx2Rows>,
                                                    kHandlersFor<Avx512Rows>};

Handler row_handler(VectorIsa isa, AccessKind kind, Addressing addressing) {
  const auto& handlers = addressing.is_linear ? kLinearHandlers : kRowHandlers;
  return handlers[isa == VectorIsa::avx512][kind != AccessKind::load][addressing.size_shift == 3]
                 [static_cast<unsigned>(addressing.form)];
}

}  // namespace warpstep
