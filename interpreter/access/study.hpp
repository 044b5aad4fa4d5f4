// The pattern of a warp's shared addresses, and loads that use it.
#pragma once

#include "interpreter/access/addressing.hpp"
#include "interpreter/access/highway_avx2.hpp"

namespace warpstep {

/// It lies in a wide register.
struct Study {
  /// So that every other route can take it for the register that it was made from.
  Lanes<std::uint32_t> keys;
  /// For each eight lanes: how far above `least` they start, and the word that each then takes.
  std::array<std::uint32_t, 4> starts;
  Lanes<std::uint8_t> picks;
  std::uint64_t least;
  /// The bytes from `least` on that a load may read; too many for any memory if there is no
  /// pattern.
  std::uint64_t extent;
  bool is_row;
  /// What each eight lanes read.
  enum class Eights : std::uint8_t { runs, one_word, picks } eights;

  /// Of the instruction's lowest address; null if the study is of no use.
  [[nodiscard]] std::byte* memory_of(const WarpContext& warp, const Instruction& in) const {
    const MappedRange& shared = warp.ranges[kSharedCacheSlot];
    const std::int64_t start = static_cast<std::int64_t>(least) + in.mode<Addressing>().offset;
    if (start < 0 || start + extent > shared.size) return nullptr;
    if (shared.bytes == nullptr) __builtin_unreachable();
    return shared.bytes + start;
  }

  using Starts = std::array<const std::byte*, 4>;
  [[nodiscard]] Starts starts_in(const std::byte* memory) const {
    return {memory + starts[0], memory + starts[1], memory + starts[2], memory + starts[3]};
  }

  WARPSTEP_AVX2 void load(const std::byte* memory, RowOfEights& loaded) const {
    const Starts from = starts_in(memory);
    if (eights == Eights::runs) return load_eights<Eights::runs>(from, 0, loaded);
    if (eights == Eights::one_word) return load_eights<Eights::one_word>(from, 0, loaded);
    load_eights<Eights::picks>(from, 0, loaded);
  }

  template <Eights Pattern>
  WARPSTEP_AVX2 void load_eights(const Starts& from, std::ptrdiff_t offset,
                                 RowOfEights& loaded) const {
#pragma GCC unroll 4
    for (std::size_t group = 0; group < 4; ++group) {
      const std::byte* start = from[group] + offset;
      EightWords& eight = loaded[group];
      if constexpr (Pattern == Eights::runs) {
        eight = *reinterpret_cast<const EightWords*>(start);
      } else if constexpr (Pattern == Eights::one_word) {
        eight = EightWords{} + *reinterpret_cast<const std::uint32_t*>(start);
      } else {
        const auto order = avx2::LoadU(avx2::Full64<std::uint8_t>(), &picks[8 * group]);
        eight = pick_eight(start, words_of(avx2::PromoteTo(kEightWords, order)));
      }
    }
  }
};
static_assert(sizeof(Study) <= sizeof(Lanes<std::uint64_t>));

}  // namespace warpstep
