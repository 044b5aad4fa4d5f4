#include "interpreter/access/transfer.hpp"

#include <cstring>
#include <utility>

#include "interpreter/access/general.hpp"
#include "interpreter/access/row_transfer.hpp"
#include "interpreter/access/spread.hpp"
#include "interpreter/execution/handler_set.hpp"

namespace warpstep {
namespace {

template <class T>
using CellOf = std::conditional_t<sizeof(T) == 8, std::uint64_t, std::uint32_t>;

template <class T>
T read(const std::byte* from) {
  T value;
  std::memcpy(&value, from, sizeof value);
  return value;
}

/// The bit that a load extends, or 0.
template <class T>
CellOf<T> sign_of(const Instruction& in) {
  return sizeof(T) < 4 && in.mode<Addressing>().is_signed ? CellOf<T>{1} << (8 * sizeof(T) - 1) : 0;
}

template <class Cell>
Cell extended(Cell bits, Cell sign) {
  return (bits ^ sign) - sign;
}

/// Moves one element between memory and a register's cell.
template <AccessKind Kind, class T>
void move_element(CellOf<T>& cell, std::byte* memory, CellOf<T> sign) {
  if constexpr (Kind == AccessKind::load) {
    cell = extended<CellOf<T>>(read<T>(memory), sign);
  } else {
    const auto value = static_cast<T>(cell);
    std::memcpy(memory, &value, sizeof value);
  }
}

LaneMask mirror(LaneMask lanes) {
  lanes = __builtin_bswap32(lanes);
  lanes = (lanes >> 4 & 0x0f0f0f0f) | (lanes & 0x0f0f0f0f) << 4;
  lanes = (lanes >> 2 & 0x33333333) | (lanes & 0x33333333) << 2;
  return (lanes >> 1 & 0x55555555) | (lanes & 0x55555555) << 1;
}

/// Where stores collide, an H100 keeps the lowest lane of the last group that 128 bytes serve, so
/// that one comes last.
template <class Visit>
[[gnu::always_inline]] inline void in_memory_order(LaneMask lanes, unsigned size, Visit visit) {
  const unsigned group = size <= 4 ? kWarpSize : 128 / size;
  for (unsigned first = 0; first < kWarpSize; first += group) {
    if (lanes == kAllLanes) {
#pragma GCC unroll 4
      for (unsigned done = 0; done < group; ++done) visit(first + group - 1 - done);
      continue;
    }
    // Finding the lowest bit again and again is several times quicker than finding the highest.
    for (const unsigned mirrored : EachLane{mirror(lanes & (first_lanes(group) << first))})
      visit(kWarpSize - 1 - mirrored);
  }
}

template <AccessKind Kind, class T>
[[gnu::noinline]] const Instruction* transfer_generally(WarpContext& warp, const Instruction& in) {
  const AccessMode mode = in.detail<AccessDetail>().mode;
  const unsigned first = Kind == AccessKind::load ? 0 : in.info->effects.address_count;
  const LanePointers pointers =
      access_lanes(warp, mode, warp.active, lane_addresses(warp, in).data());
  in_memory_order(warp.active, mode.size, [&](unsigned lane) {
    for (unsigned i = 0; i < mode.size / sizeof(T); ++i) {
      move_element<Kind, T>(warp.row<CellOf<T>>(in.slot(first + i))[lane],
                            pointers[lane] + i * sizeof(T), sign_of<T>(in));
    }
  });
  return &in + 1;
}

/// Moves the lanes' bytes between speculative memory and `staged`, where they are consecutive.
template <AccessKind Kind>
[[gnu::noinline]] void stage(SpeculativeMemory& speculative, const Spread spread, unsigned size,
                             std::byte* staged) {
  const auto move = [&](unsigned lane, unsigned count) {
    std::byte* home = spread.bytes + spread.offsets[lane];
    Kind == AccessKind::load ? speculative.read(home, count * size, staged + lane * size)
                             : speculative.write(home, count * size, staged + lane * size);
  };
  if (spread.is_consecutive && spread.lanes == kAllLanes) return move(0, kWarpSize);
  // Neighbours go together. Since they do not collide, their order does not matter.
  unsigned start = 0;
  unsigned count = 0;
  in_memory_order(spread.lanes, size, [&](unsigned lane) {
    if (count != 0 && (lane + 1 != start || spread.offsets[lane] + size != spread.offsets[start])) {
      move(start, std::exchange(count, 0));
    }
    start = lane;
    ++count;
  });
  if (count != 0) move(start, count);
}

/// `Count` elements for each lane, all in one piece of memory.
template <AccessKind Kind, class T, unsigned Count, AddressForm... Form>
struct SpreadTransfer {
  static constexpr bool kLoads = Kind == AccessKind::load;
  static constexpr unsigned kSize = sizeof(T) * Count;
  /// Up to this many lanes are quicker one by one.
  static constexpr unsigned kFewLanes = 6;
  using Cell = CellOf<T>;
  using Rows = std::array<Cell*, Count>;

  template <class Isa>
  [[gnu::always_inline]] static const Instruction* run(WarpContext& warp, const Instruction& in) {
    Spread spread;
    SpreadRoom room;
    if (!locate_any<Isa, Form...>(warp, in, &in.slots[kLoads ? Count : 0], kSize,
                                  kLoads ? AllocationUse::read : AllocationUse::written, spread,
                                  room)) {
      return transfer_generally<Kind, T>(warp, in);
    }
    keep_in_memory(room);
    Rows rows;
    const unsigned first = kLoads ? 0 : 1 + is_indexed(in.mode<Addressing>().form);
    for (unsigned i = 0; i < Count; ++i) rows[i] = warp.row<Cell>(in.slots[first + i]);
    if constexpr (kLoads) {
      load<Isa>(warp, in, spread, rows);
    } else {
      store(warp, spread, rows);
    }
    return &in + 1;
  }

  template <class Isa>
  [[gnu::always_inline]] static void load(WarpContext& warp, const Instruction& in,
                                          const Spread& spread, const Rows& rows) {
    const Cell sign = sign_of<T>(in);
    const bool is_staged = spread.use != AllocationUse::read;
    if (!is_staged && lane_count(spread.lanes) <= kFewLanes) {
      for (const unsigned lane : EachLane{spread.lanes}) {
        move_lane(rows, lane, spread.bytes + spread.offsets[lane], sign);
      }
      return;
    }
    const bool direct = (spread.lanes | (in.spare_lanes & ~warp.active)) == kAllLanes;
    Rows cells = rows;
    for (unsigned i = 0; i < Count && !direct; ++i) {
      cells[i] = reinterpret_cast<Cell*>(warp.scratch[i].data());
    }
    alignas(64) std::array<std::byte, kWarpSize * kSize> staged;  // NOLINT(*-member-init)
    if (is_staged) stage<Kind>(*warp.environment->speculative_memory, spread, kSize, staged.data());
    if (is_staged || spread.is_consecutive) {
      move_consecutive(cells, is_staged ? staged.data() : spread.bytes, sign);
    } else {
      for (unsigned i = 0; i < Count; ++i) {
        gather(cells[i], spread.bytes + i * sizeof(T), spread.offsets, sign,
               std::make_index_sequence<32 / sizeof(Cell)>());
      }
    }
    for (unsigned i = 0; i < Count && !direct; ++i) Isa::merge(rows[i], cells[i], spread.lanes);
  }

  [[gnu::always_inline]] static void store(WarpContext& warp, const Spread& spread,
                                           const Rows& rows) {
    const bool is_staged = spread.use != AllocationUse::read;
    if (!is_staged && !(spread.is_consecutive && spread.lanes == kAllLanes)) {
      return in_memory_order(spread.lanes, kSize,
                             [&, bytes = spread.bytes, offsets = spread.offsets](unsigned lane) {
                               move_lane(rows, lane, bytes + offsets[lane], 0);
                             });
    }
    alignas(64) std::array<std::byte, kWarpSize * kSize> staged;  // NOLINT(*-member-init)
    move_consecutive(rows, is_staged ? staged.data() : spread.bytes, 0);
    if (is_staged) stage<Kind>(*warp.environment->speculative_memory, spread, kSize, staged.data());
  }

  [[gnu::always_inline]] static void move_lane(const Rows& rows, std::size_t lane,
                                               std::byte* memory, Cell sign) {
#pragma GCC unroll 4
    for (unsigned i = 0; i < Count; ++i) {
      move_element<Kind, T>(rows[i][lane], memory + i * sizeof(T), sign);
    }
  }

  [[gnu::always_inline]] static void move_consecutive(const Rows rows, std::byte* memory,
                                                      Cell sign) {
    WARPSTEP_LANE_LOOP
    for (std::size_t lane = 0; lane < kWarpSize; ++lane) {
      move_lane(rows, lane, memory + lane * kSize, sign);
    }
  }

  /// It stores whole vectors, or the next instruction's loads would wait for the parts.
  template <std::size_t... Lane>
  [[gnu::always_inline]] static void gather(Cell* cells, const std::byte* bytes,
                                            const std::uint32_t* offsets, Cell sign,
                                            std::index_sequence<Lane...> /*unused*/) {
    using Vector [[gnu::vector_size(32)]] = Cell;
#pragma GCC unroll 1
    for (unsigned first = 0; first < kWarpSize; first += sizeof...(Lane)) {
      const Vector vector = (Vector{read<T>(bytes + offsets[first + Lane])...} ^ sign) - sign;
      std::memcpy(cells + first, &vector, sizeof vector);
    }
  }
};

template <AccessKind Kind, class T, AddressForm... Form>
constexpr Handler kWithAvx2 = run_avx2<SpreadTransfer<Kind, T, 1, Form...>>;

template <AccessKind Kind>
constexpr std::array<std::array<Handler, 4>, 2> spread_handlers() {
  using Word = std::uint32_t;
  constexpr Handler kWide = kWithAvx2<Kind, std::uint64_t>;
  return {{{kWithAvx2<Kind, Word, AddressForm::word>, kWithAvx2<Kind, Word, AddressForm::wide>,
            kWithAvx2<Kind, Word, AddressForm::signed_index>,
            kWithAvx2<Kind, Word, AddressForm::unsigned_index>},
           {kWide, kWide, kWide, kWide}}};
}

template <AccessKind Kind, class T>
Handler spread_by_count(VectorIsa isa, Addressing addressing) {
  const auto index = static_cast<unsigned>(isa);
  if (addressing.count == 2) return up_to_avx2<SpreadTransfer<Kind, T, 2>>[index];
  if constexpr (4 * sizeof(T) <= kLargestSpreadElement) {
    if (addressing.count == 4) return up_to_avx2<SpreadTransfer<Kind, T, 4>>[index];
  }
  // With AVX2, whole registers start on the row route, which goes on to kSpreadHandlers.
  if constexpr (sizeof(T) >= 4) {
    return run_portable<SpreadTransfer<Kind, T, 1>>;
  } else {
    return up_to_avx2<SpreadTransfer<Kind, T, 1>>[index];
  }
}

/// Returns `choose<Kind, T>()`, where T is what each register moves.
template <class Choose>
Handler by_element(AccessKind kind, Addressing addressing, Choose choose) {
  const auto by_kind = [&]<class T>(T) {
    return kind == AccessKind::load ? choose.template operator()<AccessKind::load, T>()
                                    : choose.template operator()<AccessKind::store, T>();
  };
  const unsigned size = (1U << addressing.size_shift) / addressing.count;
  return size == 1   ? by_kind(std::uint8_t{})
         : size == 2 ? by_kind(std::uint16_t{})
         : size == 4 ? by_kind(std::uint32_t{})
                     : by_kind(std::uint64_t{});
}

}  // namespace

const AccessHandlers kSpreadHandlers = {spread_handlers<AccessKind::load>(),
                                        spread_handlers<AccessKind::store>()};

Handler spread_transfer_handler(VectorIsa isa, AccessKind kind, Addressing addressing) {
  return by_element(kind, addressing, [&]<AccessKind Kind, class T>() {
    return spread_by_count<Kind, T>(isa, addressing);
  });
}

Handler general_transfer_handler(AccessKind kind, Addressing addressing) {
  return by_element(kind, addressing, []<AccessKind Kind, class T>() -> Handler {
    return transfer_generally<Kind, T>;
  });
}

}  // namespace warpstep
