#include "interpreter/instructions/arithmetic/shared_operands.hpp"

#include "interpreter/access/study.hpp"
#include "interpreter/instructions/arithmetic/f32_variants.hpp"
#include "interpreter/instructions/arithmetic/typed.hpp"
#include "interpreter/numeric/arithmetic.hpp"

namespace warpstep::arithmetic {
namespace {

/// The meaning's first two sources must commute.
template <auto Meaning, unsigned Loads, class Isa>
struct WithShared;

template <class T, class... Rest, T (*Meaning)(T, T, Rest...), unsigned Loads, class Isa>
struct WithShared<Meaning, Loads, Isa> {
  WARPSTEP_AVX2 static const Instruction* run(WarpContext& warp, const Instruction& in) {
    const Instruction& last = (&in)[Loads - 1];
    const Instruction& user = (&in)[Loads];
    const Study& first_study = *warp.row<Study>(in.slots[1]);
    const Study& last_study = *warp.row<Study>(last.slots[1]);
    const std::byte* first_memory = first_study.memory_of(warp, in);
    const std::byte* last_memory = last_study.memory_of(warp, last);
    if (!warp.may_run_on || (warp.active | user.spare_lanes) != kAllLanes ||
        first_memory == nullptr || last_memory == nullptr ||
        (warp.reports_loads && !warp.take_foreseen<Loads>(in))) [[unlikely]] {
      return in.info->unguarded(warp, in);
    }
    RowOfEights first;
    RowOfEights second;
    first_study.load(first_memory, first);
    if constexpr (Loads == 2) {
      last_study.load(last_memory, second);
    } else {
      const Slot other = user.slots[user.slots[1] == in.slots[0] ? 2 : 1];
#pragma GCC unroll 4
      for (unsigned group = 0; group < 4; ++group) second[group] = warp.row<EightWords>(other)[group];
    }
    compute(warp, user, first, second, warp.row<Rest>(user.slots[3])...);
    return &user + 1;
  }

  WARPSTEP_AVX2 static void compute(WarpContext& warp, const Instruction& user,
                                    const RowOfEights& first, const RowOfEights& second,
                                    const Rest*... rest) {
    RowOfEights results;
#pragma GCC unroll 4
    for (unsigned group = 0; group < 4; ++group) {
      const auto a = std::bit_cast<std::array<T, 8>>(first[group]);
      const auto b = std::bit_cast<std::array<T, 8>>(second[group]);
      std::array<T, 8> eight;
#pragma GCC unroll 1
      for (unsigned lane = 0; lane < 8; ++lane)
        eight[lane] = Meaning(a[lane], b[lane], rest[8 * group + lane]...);
      results[group] = *reinterpret_cast<const EightWords*>(eight.data());
    }
    Isa::set(warp.row<std::uint32_t>(user.slots[0]), results);
  }
};

template <auto Meaning, class Isa>
constexpr std::array<Handler, 2> kByLoads = {kApart<Isa, WithShared<Meaning, 1, Isa>::run>,
                                             kApart<Isa, WithShared<Meaning, 2, Isa>::run>};

template <auto Meaning>
Handler with_shared(VectorIsa isa, std::size_t loads) {
  return (isa == VectorIsa::avx512 ? kByLoads<Meaning, Avx512Rows>
                                   : kByLoads<Meaning, Avx2Rows>)[loads - 1];
}

}  // namespace

Handler handler_with_shared_operands(VectorIsa isa, const Operation& user, std::size_t loads) {
  switch (user.idiom) {
    case Idiom::f32_add:
      return with_shared<numeric::add<float>>(isa, loads);
    case Idiom::f32_multiply_add:
      return user.run == handler_with_any_nan(isa, user.idiom)
                 ? with_shared<fused_on_host>(isa, loads)
                 : with_shared<numeric::multiply_add<float>>(isa, loads);
    default:
      return nullptr;
  }
}

}  // namespace warpstep::arithmetic
