#include "interpreter/access/grouped_loads.hpp"

#include "interpreter/access/row_access.hpp"

namespace warpstep {
namespace {

using Word = std::uint32_t;

WARPSTEP_AVX2 inline avx2::Vec256<Word> load_halves(const Word* low, const Word* high) {
  return avx2::Combine(kEightWords, avx2::LoadU(kFourWords, high), avx2::LoadU(kFourWords, low));
}

template <class Isa, AddressForm Form>
struct GroupedLoad {
  using Access = RowAccess<Isa, AccessKind::load, Form, Word>;

  static LoadGroup& group_of(WarpContext& warp, const Instruction& in) {
    return warp.environment->load_groups[in.mode<Addressing>().group];
  }

  WARPSTEP_AVX2 static const Instruction* lead(WarpContext& warp, const Instruction& in) {
    group_of(warp, in).is_fetched = false;
    // Under a debugger or a seed, another warp may run between the group's loads.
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
      return reinterpret_cast<const Word*>(bytes + std::size_t{room[lane]} *
                                                       (4 / Access::Operands::kKeyStep));
    };
    RowOfEights rows[4];  // NOLINT(*-avoid-c-arrays): std::array would drop the attributes
#pragma GCC unroll 4
    for (unsigned lane = 0; lane < kWarpSize; lane += 8) {
      // Two 4x4 transposes, one in each half of the vectors.
      const auto a = load_halves(words(lane), words(lane + 4));
      const auto b = load_halves(words(lane + 1), words(lane + 5));
      const auto c = load_halves(words(lane + 2), words(lane + 6));
      const auto d = load_halves(words(lane + 3), words(lane + 7));
      const auto ac_low = avx2::InterleaveLower(a, c);
      const auto ac_high = avx2::InterleaveUpper(kEightWords, a, c);
      const auto bd_low = avx2::InterleaveLower(b, d);
      const auto bd_high = avx2::InterleaveUpper(kEightWords, b, d);
      rows[0][lane / 8] = words_of(avx2::InterleaveLower(ac_low, bd_low));
      rows[1][lane / 8] = words_of(avx2::InterleaveUpper(kEightWords, ac_low, bd_low));
      rows[2][lane / 8] = words_of(avx2::InterleaveLower(ac_high, bd_high));
      rows[3][lane / 8] = words_of(avx2::InterleaveUpper(kEightWords, ac_high, bd_high));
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
