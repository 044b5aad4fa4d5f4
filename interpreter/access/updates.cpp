#include "interpreter/access/updates.hpp"

#include <algorithm>
#include <atomic>
#include <cstring>
#include <utility>

#include "interpreter/access/general.hpp"
#include "interpreter/access/row_operands.hpp"
#include "interpreter/execution/handler_set.hpp"

namespace warpstep {
namespace {

using ptx::Space;

/// Replaces the cell by `update(old)`, and returns the old value. The program's own threads may be
/// using atomics on the same host memory.
template <class T, class Update>
T update_cell(std::byte* memory, bool is_host_memory, Update update) {
  T& cell = *reinterpret_cast<T*>(memory);
  if (!is_host_memory) return std::exchange(cell, static_cast<T>(update(cell)));
  const std::atomic_ref<T> shared(cell);
  T old = shared.load();
  while (!shared.compare_exchange_weak(old, static_cast<T>(update(old)))) {
  }
  return old;
}

template <class T>
T swapped(T old, T expected, T wanted) {
  return old == expected ? wanted : old;
}

/// Returns the old values.
template <class T>
std::array<T, 8> update_lane(const WarpContext& warp, const Instruction& in, unsigned lane,
                             Address address, std::byte* memory) {
  const auto& atomic = in.detail<AccessDetail>();
  const unsigned count = in.mode<Addressing>().count;
  const std::span<const Register> data = in.info->sources().subspan(1);
  const Space space = atomic.mode.space == Space::generic ? space_of(address) : atomic.mode.space;
  const bool is_host_memory = space == Space::global && !is_in_device_arena(address);
  const auto operand = [&](unsigned i) { return static_cast<T>(warp.warp->get(data[i], lane)); };

  std::array<T, 8> old{};
  if (atomic.function == nullptr && count == 2) {
    std::memcpy(old.data(), memory, 2 * sizeof(T));
    const std::array replacement = {operand(2), operand(3)};
    if (old[0] == operand(0) && old[1] == operand(1)) {
      std::memcpy(memory, replacement.data(), sizeof replacement);
    }
  } else {
    for (unsigned i = 0; i < count; ++i) {
      old[i] =
          update_cell<T>(memory + i * sizeof(T), is_host_memory, [&](T value) -> std::uint64_t {
            if (atomic.function == nullptr) return swapped(value, operand(0), operand(1));
            return atomic.function(value, operand(i), space == Space::global);
          });
    }
  }
  return old;
}

template <class T>
[[gnu::noinline]] const Instruction* update_generally(WarpContext& warp, const Instruction& in) {
  const LaneMask lanes = warp.active;
  const auto& atomic = in.detail<AccessDetail>();
  const Lanes<Address> addresses = lane_addresses(warp, in);
  const LanePointers pointers = access_lanes(warp, atomic.mode, lanes, addresses.data());
  const Lanes<std::uint8_t> order = order_of_updates(lanes, warp.random());
  for (const unsigned lane : std::span(order).first(lane_count(lanes))) {
    const std::array old = update_lane<T>(warp, in, lane, addresses[lane], pointers[lane]);
    for (unsigned i = 0; i < in.info->result_count; ++i) warp.set(in, i, lane, old[i]);
  }
  return &in + 1;
}

unsigned element_size(Addressing addressing) {
  return (1U << addressing.size_shift) / addressing.count;
}

bool is_host_visible(const Spread& spread) {
  return spread.space == Space::global && !is_in_device_arena(spread.address);
}

/// Counters, sums and the like: one operand, whose lanes take effect in ascending order.
template <class T, bool AddsIntegers>
struct Accumulation {
  /// What it needs besides the lanes' offsets and operands.
  struct Target {
    std::byte* bytes;
    AtomicFunction function;
    LaneMask lanes;
    bool is_consecutive;
    bool in_global;
  };

  /// One that waits for the commit of speculative memory.
  struct Deferred {
    Lanes<T> operands;
    Target target;
    Lanes<std::uint32_t> offsets;

    void apply() const { update<false>(target, offsets.data(), operands.data(), nullptr); }
  };

  template <bool Returns>
  [[gnu::always_inline]] static void update(const Target target, const std::uint32_t* offsets,
                                            const T* operands, T* olds) {
    const auto update_lane = [&](std::size_t lane, std::size_t offset) {
      T& cell = *reinterpret_cast<T*>(target.bytes + offset);
      const T old = cell;
      cell = AddsIntegers ? old + operands[lane]
                          : static_cast<T>(target.function(old, operands[lane], target.in_global));
      if constexpr (Returns) olds[lane] = old;
    };
    if (!AddsIntegers || target.lanes != kAllLanes) {
      for (const unsigned lane : EachLane{target.lanes}) update_lane(lane, offsets[lane]);
    } else if (target.is_consecutive) {
      WARPSTEP_LANE_LOOP
      for (std::size_t lane = 0; lane < kWarpSize; ++lane) update_lane(lane, lane * sizeof(T));
    } else {
#pragma GCC unroll 32
      for (std::size_t lane = 0; lane < kWarpSize; ++lane) update_lane(lane, offsets[lane]);
    }
  }

  template <class Isa>
  [[gnu::always_inline]] static const Instruction* run(WarpContext& warp, const Instruction& in) {
    const unsigned first = in.info->result_count;
    Spread spread;
    SpreadRoom room;
    if (warp.environment->random_schedule != nullptr ||
        !locate_any<Isa>(warp, in, &in.slots[first], sizeof(T),
                         first == 0 ? AllocationUse::accumulated : AllocationUse::written, spread,
                         room)) {
      return update_generally<T>(warp, in);
    }
    const Target target{spread.bytes, in.detail<AccessDetail>().function, spread.lanes,
                        spread.is_consecutive, spread.space == Space::global};
    const T* operands = warp.row<T>(in.slots[first + 1]);
    T* olds = first != 0 ? warp.row<T>(in.slots[0]) : nullptr;
    if (spread.use == AllocationUse::accumulated) {
      if constexpr (AddsIntegers && sizeof(T) == 4) {
        if (add_to_sums(*warp.environment->speculative_memory, in, spread, operands))
          return &in + 1;
      }
      auto& deferred = warp.environment->speculative_memory->defer<Deferred>();
      deferred.target = target;
      Isa::copy(deferred.operands.data(), operands);
      Isa::copy(deferred.offsets.data(), spread.offsets);
    } else if (spread.use == AllocationUse::written || is_host_visible(spread)) {
      update_carefully(warp, spread, target.function, operands, olds);
    } else if (olds != nullptr) {
      update<true>(target, spread.offsets, operands, olds);
    } else {
      update<false>(target, spread.offsets, operands, nullptr);
    }
    return &in + 1;
  }

  /// The counters of a small table are summed for the whole batch, which shortens its commit.
  static bool add_to_sums(SpeculativeMemory& speculative, const Instruction& in,
                          const Spread& spread, const T* operands) {
    constexpr std::size_t kRowBytes = sizeof(Lanes<T>);
    const MappedRange& table = speculative.opened(in.cache_slot, AllocationUse::accumulated);
    if (table.size == 0 || table.size > SpeculativeMemory::kMostSums * kRowBytes) return false;
    std::size_t row = SIZE_MAX;
    T* sums = nullptr;
    for (const unsigned lane : EachLane{spread.lanes}) {
      const auto at = static_cast<std::size_t>(spread.bytes + spread.offsets[lane] - table.bytes);
      if (std::exchange(row, at / kRowBytes) != at / kRowBytes)
        sums =
            speculative.deferred_sums(reinterpret_cast<T*>(table.bytes + row * kRowBytes)).data();
      sums[at % kRowBytes / sizeof(T)] += operands[lane];
    }
    return true;
  }

  /// For global memory that is speculative, or that the program's threads share.
  [[gnu::noinline]] static void update_carefully(WarpContext& warp, const Spread spread,
                                                 AtomicFunction function, const T* operands,
                                                 T* olds) {
    SpeculativeMemory* speculative = warp.environment->speculative_memory;
    for (const unsigned lane : EachLane{spread.lanes}) {
      std::byte* home = spread.bytes + spread.offsets[lane];
      std::byte* memory =
          speculative != nullptr ? speculative->borrow(home, sizeof(T), true) : home;
      const T old = update_cell<T>(memory, is_host_visible(spread),
                                   [&](T value) { return function(value, operands[lane], true); });
      if (olds != nullptr) olds[lane] = old;
    }
  }
};

/// Compare-and-swap, whose lanes take effect in ascending order.
template <class T>
struct Swap {
  template <class Isa>
  [[gnu::always_inline]] static const Instruction* run(WarpContext& warp, const Instruction& in) {
    const unsigned first = in.info->result_count;
    Spread spread;
    SpreadRoom room;
    if (warp.environment->random_schedule != nullptr ||
        !locate_any<Isa>(warp, in, &in.slots[first], sizeof(T), AllocationUse::written, spread,
                         room)) {
      return update_generally<T>(warp, in);
    }
    const T* expected = warp.row<T>(in.slots[first + 1]);
    const T* wanted = warp.row<T>(in.slots[first + 2]);
    T* olds = first != 0 ? warp.row<T>(in.slots[0]) : reinterpret_cast<T*>(warp.scratch[0].data());
    const bool is_host_memory = is_host_visible(spread);
    for (const unsigned lane : EachLane{spread.lanes}) {
      std::byte* memory = spread.bytes + spread.offsets[lane];
      if (spread.use == AllocationUse::written)
        memory = warp.environment->speculative_memory->borrow(memory, sizeof(T), true);
      olds[lane] = update_cell<T>(memory, is_host_memory, [&](T value) {
        return swapped(value, expected[lane], wanted[lane]);
      });
    }
    return &in + 1;
  }
};

/// The commonest: a warp adds 32-bit integers, and nobody wants the old values.
template <AddressForm Form>
struct Count {
  using General = Accumulation<std::uint32_t, true>;
  using Operands = RowOperands<Form, std::uint32_t>;
  static constexpr Handler kGeneral = run_avx2<General>;

  static const Instruction* run(WarpContext& warp, const Instruction& in) {
    if (in.info->result_count != 0) return kGeneral(warp, in);
    if (warp.active != kAllLanes) return count_partly(warp, in);
    return warp.reports_writes ? count<true>(warp, in) : count<false>(warp, in);
  }

  WARPSTEP_AVX2 static bool is_whole_row(const WarpContext& warp, const Instruction& in,
                                         const Operands& at) {
    return in.mode<Addressing>().is_linear && warp.block->lanes_in_row == kWarpSize
               ? at.is_linear_run(0, kWarpSize)
               : at.starts_nearby() && at.is_row();
  }

  template <bool Reports>
  [[gnu::noinline, gnu::flatten]] WARPSTEP_AVX2 static const Instruction* count(
      WarpContext& warp, const Instruction& in) {
    const Operands at(warp, in, in.slots.data());
    if (Form != AddressForm::word && !is_in_device_arena(at.range.address)) {
      return defer(warp, in);
    }
    SpreadRoom room;
    const bool is_row = is_whole_row(warp, in, at);
    std::byte* bytes = is_row ? at.range.bytes + at.keys.address(0) : at.scatter(kAllLanes, room);
    if (bytes == nullptr || (Reports && warp.environment->random_schedule != nullptr))
      return kGeneral(warp, in);
    keep_in_memory(room);
    const std::uint32_t* offsets = is_row ? at.row_offsets() : room.data();
    // The keys are there sooner, and all later loads wait to know where these stores go.
    if constexpr (Form == AddressForm::word) {
      if (!is_row) offsets = reinterpret_cast<const std::uint32_t*>(at.keys.row);
    }
    const LaneMask lanes = Reports ? at.report(warp, in, bytes, offsets) : kAllLanes;
    General::update<false>({bytes, nullptr, lanes, is_row}, offsets,
                           warp.row<std::uint32_t>(in.slots[1]), nullptr);
    return &in + 1;
  }

  /// The other lanes add zero, since no branch on each lane could be predicted.
  [[gnu::noinline, gnu::flatten]] WARPSTEP_AVX2 static const Instruction* count_partly(
      WarpContext& warp, const Instruction& in) {
    const Operands at(warp, in, in.slots.data());
    const bool is_private = Form == AddressForm::word || is_in_device_arena(at.range.address);
    if (warp.reports_writes || !is_private || lane_count(warp.active) < kWarpSize / 2)
      return kGeneral(warp, in);
    SpreadRoom room;
    std::byte* bytes = at.scatter(warp.active, room);
    if (bytes == nullptr) return kGeneral(warp, in);
    alignas(64) Lanes<std::uint32_t> terms{};
    Avx2Rows::set(terms.data(), *warp.row<RowOfEights>(in.slots[1]), warp.active);
    keep_in_memory(room);
    General::update<false>({bytes, nullptr, kAllLanes, false}, room.data(), terms.data(), nullptr);
    return &in + 1;
  }

  [[gnu::noinline, gnu::flatten]] WARPSTEP_AVX2 static const Instruction* defer(
      WarpContext& warp, const Instruction& in) {
    SpeculativeMemory* speculative = warp.environment->speculative_memory;
    if (speculative == nullptr) return kGeneral(warp, in);
    const Operands at(warp, in, in.slots.data(),
                      speculative->opened(in.cache_slot, AllocationUse::accumulated));
    if (!is_whole_row(warp, in, at)) return kGeneral(warp, in);
    if (warp.reports_writes) at.report_row_ahead(warp, in);
    auto& sums = speculative->deferred_sums(at.memory(at.keys.address(0)));
    General::update<false>({reinterpret_cast<std::byte*>(sums.data()), nullptr, kAllLanes, true},
                           nullptr, warp.row<std::uint32_t>(in.slots[1]), nullptr);
    return &in + 1;
  }
};

template <class T>
Handler spread_handler(VectorIsa isa, const AccessDetail& atomic) {
  const HandlerSet& handlers = atomic.function == nullptr ? up_to_avx2<Swap<T>>
                               : atomic.adds_integers     ? up_to_avx2<Accumulation<T, true>>
                                                          : up_to_avx2<Accumulation<T, false>>;
  return handlers[static_cast<unsigned>(isa)];
}

}  // namespace

Handler row_update_handler(Addressing addressing) {
  return addressing.form == AddressForm::word ? Count<AddressForm::word>::run
                                              : Count<AddressForm::wide>::run;
}

Handler spread_update_handler(VectorIsa isa, const AccessDetail& atomic) {
  return atomic.mode.size == 4 ? spread_handler<std::uint32_t>(isa, atomic)
                               : spread_handler<std::uint64_t>(isa, atomic);
}

Lanes<std::uint8_t> order_of_updates(LaneMask lanes, Random* random) {
  Lanes<std::uint8_t> order{};
  unsigned count = 0;
  for (const unsigned lane : EachLane{lanes}) {
    order[count++] = static_cast<std::uint8_t>(lane);
    if (random != nullptr) std::swap(order[count - 1], order[random->below(count)]);
  }
  return order;
}

void preview_update(const WarpContext& warp, unsigned lane, std::byte* bytes) {
  const Instruction& in = *warp.current;
  const unsigned size = element_size(in.mode<Addressing>());
  const Address address = lane_addresses(warp, in)[lane];
  if (size == 2) update_lane<std::uint16_t>(warp, in, lane, address, bytes);
  if (size == 4) update_lane<std::uint32_t>(warp, in, lane, address, bytes);
  if (size == 8) update_lane<std::uint64_t>(warp, in, lane, address, bytes);
}

Handler general_update_handler(Addressing addressing) {
  const unsigned size = element_size(addressing);
  if (size == 2) return update_generally<std::uint16_t>;
  return size == 4 ? update_generally<std::uint32_t> : update_generally<std::uint64_t>;
}

}  // namespace warpstep
