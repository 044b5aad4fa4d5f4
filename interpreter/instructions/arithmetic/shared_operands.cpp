#include "interpreter/instructions/arithmetic/shared_operands.hpp"

#include "interpreter/access/study.hpp"
#include "interpreter/instructions/arithmetic/f32_variants.hpp"
#include "interpreter/instructions/arithmetic/typed.hpp"
#include "interpreter/numeric/arithmetic.hpp"

namespace warpstep::arithmetic {
namespace {

WARPSTEP_AVX2 void read_row(const WarpContext& warp, Slot slot, RowOfEights& row) {
#pragma GCC unroll 4
  for (unsigned group = 0; group < 4; ++group) row[group] = warp.row<EightWords>(slot)[group];
}

/// It leaves rows in the host's registers. As template arguments they must be aligned as vectors.
template <auto Meaning, class... Rows>
WARPSTEP_AVX2 void compute(RowOfEights& results, const Rows&... sources) {
  using Floats = std::array<float, 8>;
#pragma GCC unroll 4
  for (unsigned group = 0; group < 4; ++group) {
    Floats eight;
    [&](const auto... floats) {
#pragma GCC unroll 1
      for (unsigned lane = 0; lane < 8; ++lane) eight[lane] = Meaning(floats[lane]...);
    }(std::bit_cast<Floats>(sources[group])...);
    results[group] = *reinterpret_cast<const EightWords*>(eight.data());
  }
}

/// The meaning's first two sources must commute.
template <auto Meaning, unsigned Loads, class Isa>
struct WithShared {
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
    alignas(32) RowOfEights first;
    alignas(32) RowOfEights second;
    first_study.load(first_memory, first);
    if constexpr (Loads == 2) {
      last_study.load(last_memory, second);
    } else {
      read_row(warp, user.slots[user.slots[1] == in.slots[0] ? 2 : 1], second);
    }
    if constexpr (std::is_invocable_v<decltype(Meaning), float, float>) {
      compute<Meaning>(first, first, second);
    } else {
      alignas(32) RowOfEights third;
      read_row(warp, user.slots[3], third);
      compute<Meaning>(first, first, second, third);
    }
    Isa::set(warp.row<std::uint32_t>(user.slots[0]), first);
    return &user + 1;
  }
};

/// What loads through one studied address share, in few enough words for the host's registers.
template <Study::Eights Pattern>
class Walker {
 public:
  Walker(const WarpContext& warp, const Instruction& load)
      : study_(*warp.row<Study>(load.slots[1])),
        least_(study_.least),
        room_(warp.ranges[kSharedCacheSlot].size + 1 -
              std::min(warp.ranges[kSharedCacheSlot].size + 1, study_.extent)),
        starts_(study_.starts_in(warp.ranges[kSharedCacheSlot].bytes + least_)) {}

  /// As Study::memory_of.
  [[nodiscard]] bool holds(const Instruction& load) const {
    return least_ + load.mode<Addressing>().offset < room_;
  }
  WARPSTEP_AVX2 void load(const Instruction& load, RowOfEights& loaded) const {
    study_.load_eights<Pattern>(starts_, load.mode<Addressing>().offset, loaded);
  }

 private:
  const Study& study_;
  std::uint64_t least_;
  std::uint64_t room_;
  Study::Starts starts_;
};

template <class Isa>
struct InnerProduct {
  using enum Study::Eights;

  WARPSTEP_AVX2 static const Instruction* run(WarpContext& warp, const Instruction& in) {
    const Study::Eights first = warp.row<Study>(in.slots[1])->eights;
    const Study::Eights second = warp.row<Study>((&in)[1].slots[1])->eights;
    if (warp.may_run_on && warp.active == kAllLanes) [[likely]] {
      if (first == runs && second == one_word) return kApart<Isa, sum<runs, one_word>>(warp, in);
      if (first == one_word && second == runs) return kApart<Isa, sum<one_word, runs>>(warp, in);
      if (first == runs && second == runs) return kApart<Isa, sum<runs, runs>>(warp, in);
    }
    return kOneStep(warp, in);
  }

  /// Takes whole steps for as long as their loads are foreseen, and returns the next.
  static const Instruction* take_foreseen(const WarpContext& warp, const Instruction* step,
                                          const Instruction* end) {
    if (warp.foresight == nullptr) return step;
    const Foreseen* link = warp.foresight->next;
    for (; step != end && warp.makes(*link, step[0]) && warp.makes(*link->next, step[1]);
         step += kProductStep) {
      link = link->next->next;
    }
    warp.foresight->next = link;
    return step;
  }

  template <Study::Eights First, Study::Eights Second>
  WARPSTEP_AVX2 static const Instruction* sum(WarpContext& warp, const Instruction& in) {
    const Walker<First> first(warp, in);
    const Walker<Second> second(warp, (&in)[1]);
    const Instruction* end = &in + kProductStep * (&in)[2].mode<std::uint64_t>();
    // What is foreseen has been in range before.
    if (warp.reports_loads) end = take_foreseen(warp, &in, end);
    const Instruction* step = &in;
    alignas(32) RowOfEights sums;
    read_row(warp, step[2].slots[3], sums);
    for (; step != end && first.holds(step[0]) && second.holds(step[1]); step += kProductStep) {
      alignas(32) RowOfEights a;
      alignas(32) RowOfEights b;
      first.load(step[0], a);
      second.load(step[1], b);
      compute<fused_on_host>(sums, a, b, sums);
    }
    if (step == &in) return kOneStep(warp, in);
    Isa::set(warp.row<std::uint32_t>(step[-1].slots[0]), sums);
    return step;
  }

  static constexpr Handler kOneStep = kApart<Isa, WithShared<fused_on_host, 2, Isa>::run>;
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

bool can_be_in_product(VectorIsa isa, const Operation& user) {
  return user.run == handler_with_any_nan(isa, Idiom::f32_multiply_add);
}

Handler inner_product_handler(VectorIsa isa) {
  return isa == VectorIsa::avx512 ? kApart<Avx512Rows, InnerProduct<Avx512Rows>::run>
                                  : kApart<Avx2Rows, InnerProduct<Avx2Rows>::run>;
}

Handler handler_with_shared_operands(VectorIsa isa, const Operation& user, std::size_t loads) {
  switch (user.idiom) {
    case Idiom::f32_add:
      return with_shared<numeric::add<float>>(isa, loads);
    case Idiom::f32_multiply_add:
      return can_be_in_product(isa, user) ? with_shared<fused_on_host>(isa, loads)
                                          : with_shared<numeric::multiply_add<float>>(isa, loads);
    default:
      return nullptr;
  }
}

}  // namespace warpstep::arithmetic
