#include "interpreter/instructions/core/grouped_loads.hpp"

#include <immintrin.h>

#include "interpreter/instructions/core/row_access.hpp"

// NOLINTBEGIN(portability-simd-intrinsics)
namespace warpstep {
namespace {

using Word = std::uint32_t;

template <class Isa, AddressForm Form>
struct GroupedLoad {
  using Access = RowAccess<Isa, AccessKind::load, Form, Word>;

  static LoadGroup& group_of(WarpContext& warp, const Instruction& in) {
    return warp.environment->load_groups[in.mode<Addressing>().group];
  }

  WARPSTEP_AVX2 static const Instruction* lead(WarpContext& warp, const Instruction& in) {
    group_of(warp, in).is_fetched = false;
    // Where a debugger or a seed rules, another warp may run between the group's loads.
    const bool is_alone = warp.may_hand_over && !warp.reports_loads;
    return is_alone && !Access::operands(warp, in).starts_nearby() ? kApart<Isa, fetch>(warp, in)
                                                                   : Access::as_row(warp, in);
  }

  WARPSTEP_AVX2 static const Instruction* follow(WarpContext& warp, const Instruction& in) {
    const LoadGroup& group = group_of(warp, in);
    if (!group.is_fetched) return Access::as_row(warp, in);
    const Word* fetched = group.rows[in.mode<Addressing>().word_in_group].data();
    Access::moves_whole_row(warp, in) ? Isa::copy(Access::row(warp, in), fetched)
                                      : Isa::merge(Access::row(warp, in), fetched, warp.active);
    return &in + 1;
  }

  WARPSTEP_AVX2 static const Instruction* fetch(WarpContext& warp, const Instruction& in) {
    SpreadRoom room;
    const std::byte* bytes = Access::operands(warp, in).scatter(warp.active, room, 4);
    if (bytes == nullptr) return Access::as_row(warp, in);
    keep_in_memory(room);
    Access::prefetch_next_window(warp, in, bytes, room);
    LoadGroup& group = group_of(warp, in);
    const auto words = [&](unsigned lane) {
      return reinterpret_cast<const float*>(bytes + std::size_t{room[lane]} *
                                                        (4 / Access::Operands::kKeyStep));
    };
    RowOfEights rows[4];  // NOLINT(*-avoid-c-arrays): std::array would drop the attributes
#pragma GCC unroll 4
    for (unsigned lane = 0; lane < kWarpSize; lane += 8) {
      // Two 4x4 transposes, one in each half of the vectors.
      const __m256 a = _mm256_loadu2_m128(words(lane + 4), words(lane));
      const __m256 b = _mm256_loadu2_m128(words(lane + 5), words(lane + 1));
      const __m256 c = _mm256_loadu2_m128(words(lane + 6), words(lane + 2));
      const __m256 d = _mm256_loadu2_m128(words(lane + 7), words(lane + 3));
      const __m256 ab_low = _mm256_unpacklo_ps(a, b);
      const __m256 ab_high = _mm256_unpackhi_ps(a, b);
      const __m256 cd_low = _mm256_unpacklo_ps(c, d);
      const __m256 cd_high = _mm256_unpackhi_ps(c, d);
      rows[0][lane / 8] = reinterpret_cast<EightWords>(_mm256_shuffle_ps(ab_low, cd_low, 0x44));
      rows[1][lane / 8] = reinterpret_cast<EightWords>(_mm256_shuffle_ps(ab_low, cd_low, 0xee));
      rows[2][lane / 8] = reinterpret_cast<EightWords>(_mm256_shuffle_ps(ab_high, cd_high, 0x44));
      rows[3][lane / 8] = reinterpret_cast<EightWords>(_mm256_shuffle_ps(ab_high, cd_high, 0xee));
    }
#pragma GCC unroll 4
    for (unsigned word = 0; word < 4; ++word) Isa::set(group.rows[word].data(), rows[word]);
    group.is_fetched = true;
    return kApart<Isa, follow>(warp, in);
  }

  static Handler handler(Addressing addressing) {
    return addressing.word_in_group == 0 ? kApart<Isa, lead> : kApart<Isa, follow>;
  }
};

template <class Isa>
constexpr std::array kChoosers = {GroupedLoad<Isa, AddressForm::word>::handler,
                                  GroupedLoad<Isa, AddressForm::wide>::handler,
                                  GroupedLoad<Isa, AddressForm::signed_index>::handler,
                                  GroupedLoad<Isa, AddressForm::unsigned_index>::handler};

}  // namespace

Handler grouped_load_handler(VectorIsa isa, Addressing addressing) {
  const auto& choosers = isa == VectorIsa::avx512 ? kChoosers<Avx512Rows> : kChoosers<Avx2Rows>;
  return choosers[static_cast<unsigned>(addressing.form)](addressing);
}

}  // namespace warpstep
// NOLINTEND(portability-simd-intrinsics)
