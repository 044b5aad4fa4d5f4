// Turns the meaning of an instruction for one lane into handlers for a whole warp.
//
// A meaning is a plain function, such as `float add(float a, float b)`:
// - each parameter is the next source: an integer or floating-point type, or bool for a predicate;
// - a last parameter of class or enum type is the operation's mode instead;
// - it returns one result, or a std::pair of two.
// A vectorized meaning also runs for inactive lanes, on any bits, so it must not trap on them.
#pragma once

#include <bit>
#include <cstdint>
#include <type_traits>
#include <utility>

#include "interpreter/execution/branching.hpp"
#include "interpreter/execution/handler_set.hpp"
#include "interpreter/execution/warp_context.hpp"
#include "interpreter/instructions/decoder.hpp"

namespace warpstep {
namespace lanewise_detail {

/// What a register row holds for a T.
template <class T>
using Cell = std::conditional_t<std::is_floating_point_v<T> || sizeof(T) == 8, T, std::uint32_t>;

template <class T>
struct Source {
  const Cell<T>* cells;
  [[gnu::always_inline]] Source(const WarpContext& warp, const Instruction& in, unsigned operand)
      : cells(warp.row<Cell<T>>(in.slots[operand])) {}
  [[gnu::always_inline]] T operator[](unsigned lane) const { return static_cast<T>(cells[lane]); }
};

template <>
struct Source<bool> {
  LaneMask mask;
  [[gnu::always_inline]] Source(const WarpContext& warp, const Instruction& in, unsigned operand)
      : mask(warp.predicate(in.slots[operand])) {}
  [[gnu::always_inline]] bool operator[](unsigned lane) const {
    return (mask & kLaneBits[lane]) != 0;
  }
};

template <class T>
requires(std::is_class_v<T> || std::is_enum_v<T>) struct Source<T> {
  T mode;
  [[gnu::always_inline]] Source(const WarpContext& /*warp*/, const Instruction& in,
                                unsigned /*operand*/)
      : mode(in.mode<T>()) {}
  [[gnu::always_inline]] T operator[](unsigned /*lane*/) const { return mode; }
};

/// Writes straight to the register when every lane may be written, else by way of scratch.
template <class T, class Rows, unsigned Operand = 0>
struct Result {
  static constexpr unsigned kCount = 1;
  Cell<T>* cells;
  bool direct;

  [[gnu::always_inline]] Result(WarpContext& warp, const Instruction& in, bool writes_all)
      : cells(writes_all ? warp.row<Cell<T>>(in.slots[Operand])
                         : reinterpret_cast<Cell<T>*>(warp.scratch[Operand].data())),
        direct(writes_all) {}
  [[gnu::always_inline]] void set(unsigned lane, T value) {
    cells[lane] = static_cast<Cell<T>>(value);
  }
  [[gnu::always_inline]] void finish(WarpContext& warp, const Instruction& in) {
    if (direct) [[likely]]
      return;
    using Bits = std::conditional_t<sizeof(T) == 8, std::uint64_t, std::uint32_t>;
    Rows::merge(warp.row<Bits>(in.slots[Operand]), reinterpret_cast<Bits*>(cells), warp.active);
  }
};

template <class Rows, unsigned Operand>
struct Result<bool, Rows, Operand> {
  static constexpr unsigned kCount = 1;
  alignas(64) Lanes<std::int32_t> flags;

  [[gnu::always_inline]] Result(WarpContext& /*warp*/, const Instruction& /*in*/,
                                bool /*writes_all*/) {
    if constexpr (std::is_same_v<Rows, ScalarRows>) flags = {};
  }
  [[gnu::always_inline]] void set(unsigned lane, bool value) { flags[lane] = value ? -1 : 0; }
  [[gnu::always_inline]] void finish(WarpContext& warp, const Instruction& in) const {
    LaneMask& mask = warp.predicate(in.slots[Operand]);
    mask = (mask & ~warp.active) | (Rows::signs(flags.data()) & warp.active);
  }
};

/// For a test of 64-bit values, whose flags would be slow to narrow.
struct WideFlags {
  alignas(64) Lanes<std::int64_t> flags;

  [[gnu::always_inline]] WideFlags(WarpContext& /*warp*/, const Instruction& /*in*/,
                                   bool /*writes_all*/) {}
  [[gnu::always_inline]] void set(unsigned lane, bool value) { flags[lane] = value ? -1 : 0; }
  WARPSTEP_AVX2 void finish(WarpContext& warp, const Instruction& in) const {
    LaneMask& mask = warp.predicate(in.slots[0]);
    mask = (mask & ~warp.active) | (Avx2Rows::wide_signs(flags.data()) & warp.active);
  }
};

template <class First, class Second, class Rows>
struct Result<std::pair<First, Second>, Rows, 0> {
  static constexpr unsigned kCount = 2;
  Result<First, Rows, 0> first;
  Result<Second, Rows, 1> second;

  [[gnu::always_inline]] Result(WarpContext& warp, const Instruction& in, bool writes_all)
      : first(warp, in, writes_all), second(warp, in, writes_all) {}
  [[gnu::always_inline]] void set(unsigned lane, std::pair<First, Second> value) {
    first.set(lane, value.first);
    second.set(lane, value.second);
  }
  [[gnu::always_inline]] void finish(WarpContext& warp, const Instruction& in) {
    first.finish(warp, in);
    second.finish(warp, in);
  }
};

template <auto Meaning>
struct Loop;

template <class R, class... Arguments, bool NoExcept, R (*Meaning)(Arguments...) noexcept(NoExcept)>
struct Loop<Meaning> {
  static constexpr bool kIsTest = std::is_same_v<R, bool>;

  template <class Rows, std::size_t... Index>
  [[gnu::always_inline]] static const Instruction* bind(WarpContext& warp, const Instruction& in,
                                                        std::index_sequence<Index...> /*unused*/) {
    constexpr unsigned kFirst = Result<R, Rows>::kCount;
    static_assert(kFirst + (std::is_arithmetic_v<Arguments> + ... + 0) <= 6, "too many operands");
    if constexpr (std::is_same_v<Rows, ScalarRows>) {
      active_lanes(warp, in, Source<Arguments>(warp, in, kFirst + Index)...);
    } else {
      all_lanes<Rows>(warp, in, Source<Arguments>(warp, in, kFirst + Index)...);
    }
    if constexpr (kIsTest) {
      if (in.target != nullptr && warp.may_run_on &&
          lanes_taking(warp, warp.predicate(in.slots[0]), (&in)[1]) == 0) {
        return in.target;
      }
    }
    return &in + 1;
  }

  template <class Rows>
  [[gnu::always_inline]] static void all_lanes(WarpContext& warp, const Instruction& in,
                                               Source<Arguments>... sources) {
    constexpr bool kIsWideTest =
        kIsTest && std::is_same_v<Rows, Avx2Rows> && ((sizeof(Arguments) == 8) && ...);
    std::conditional_t<kIsWideTest, WideFlags, Result<R, Rows>> result(
        warp, in, (warp.active | in.spare_lanes) == kAllLanes);
    WARPSTEP_LANE_LOOP
    for (unsigned lane = 0; lane < kWarpSize; ++lane) result.set(lane, Meaning(sources[lane]...));
    result.finish(warp, in);
  }

  [[gnu::always_inline]] static void active_lanes(WarpContext& warp, const Instruction& in,
                                                  Source<Arguments>... sources) {
    Result<R, ScalarRows> result(warp, in, true);
    for (const unsigned lane : EachLane{warp.active}) result.set(lane, Meaning(sources[lane]...));
    result.finish(warp, in);
  }

  template <class Rows>
  [[gnu::always_inline]] static const Instruction* run(WarpContext& warp, const Instruction& in) {
    return bind<Rows>(warp, in, std::index_sequence_for<Arguments...>());
  }
};

template <class Body>
const Instruction* run_scalar(WarpContext& warp, const Instruction& in) {
  return Body::template run<ScalarRows>(warp, in);
}

}  // namespace lanewise_detail

/// For common instructions: all 32 lanes at once, with the vector instructions of each ISA.
template <auto Meaning>
inline constexpr HandlerSet vectorized = for_each_isa<lanewise_detail::Loop<Meaning>>;
/// With AVX-512, compilers take a predicate from a mask to a vector and back, and branches wait.
template <auto Meaning>
requires lanewise_detail::Loop<Meaning>::kIsTest inline constexpr HandlerSet vectorized<Meaning> =
    up_to_avx2<lanewise_detail::Loop<Meaning>>;

/// For rare or branchy ones: one loop over the active lanes, compiled once.
template <auto Meaning>
inline constexpr HandlerSet per_lane = {
    lanewise_detail::run_scalar<lanewise_detail::Loop<Meaning>>,
    lanewise_detail::run_scalar<lanewise_detail::Loop<Meaning>>,
    lanewise_detail::run_scalar<lanewise_detail::Loop<Meaning>>};

}  // namespace warpstep
