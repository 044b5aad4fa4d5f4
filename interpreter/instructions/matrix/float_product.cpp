// A tensor core adds all the products of a row and a column, and C, in one step. Each addend is cut
// to a multiple of 2^(E - precision), where E is the largest exponent among them; the sum of those
// is exact, and is rounded once. A product's exponent is the sum of its factors'.
#include <cmath>

#include "interpreter/instructions/matrix/factors.hpp"

namespace warpstep::matrix {
namespace {

using numeric::copy_vectors;
using numeric::EightDoubles;
using numeric::EightFloats;
using numeric::EightInts;
using numeric::power_of_two;

constexpr unsigned kMaxFloatK = 64;
/// Factors within 2^-48 and 2^48 are tame, and so is a finite C of at least 2^-96. Their sum can be
/// found without leaving f32.
constexpr int kTameExponent = 48;

using Sums = ByK<float, kLines>;

/// Also returns whether all values but zeros lie in [2^`lowest`, 2^(`highest` + 1)).
bool find_exponents(const float* __restrict values, unsigned lines, int least, int* __restrict out,
                    int lowest, int highest) {
  int outliers = 0;
  for (unsigned i = 0; i < lines * kLines; ++i) {
    const int exponent = exponent_of(values[i], least);
    out[i] = values[i] == 0 ? kNoExponent : exponent;
    outliers |= values[i] == 0 ? 0 : (exponent - lowest) | (highest - exponent);
  }
  return outliers >= 0;
}

struct Factors {
  ByK<float, kMaxFloatK> values;
  ByK<int, kMaxFloatK> exponents;
  bool is_tame = true;

  template <class Halves>
  void load(const Arithmetic& arithmetic, const Strip& strip, bool is_a) {
    const Element element = is_a ? arithmetic.a : arithmetic.b;
    const unsigned depth = arithmetic.depth * (arithmetic.sparse && !is_a ? 2 : 1);
    widen<Halves>(strip, depth, element);
    const unsigned lines = depth * line_length(element);
    for (unsigned k = 0; is_a && arithmetic.negates && k < lines; ++k) {
      line<EightFloats>(values, k) = -line<EightFloats>(values, k);
    }
    const int least = 1 - format_of(arithmetic.emulates_fp8 ? Element::f16 : element).bias();
    is_tame = find_exponents(values.data(), lines, least, exponents.data(), -kTameExponent,
                             kTameExponent);
  }

  template <class Halves>
  void widen(const Strip& strip, unsigned depth, Element element) {
    using namespace numeric;
    float* out = values.data();
    if (element == Element::f16) {
      for (unsigned tile = 0; tile < depth; ++tile) {
        const Units units = units_of(strip[tile]);
        for (std::size_t k = 0; k < kLines; ++k, out += kLines)
          Halves::widen(&units[k * kLines], out);
      }
    } else if (element == Element::bf16) {
      unpack<16>(strip, depth, out, [](std::uint32_t bits) { return numeric::widen(kBf16, bits); });
    } else if (element == Element::tf32) {
      unpack<32>(strip, depth, out,
                 [](std::uint32_t bits) { return numeric::widen(kTf32, bits >> 13); });
    } else {
      widen_bytes(strip, depth, element, out);
    }
  }
};

/// Adds the products of one strip of A and one of B to their patch.
template <class Picks>
class FusedSum {
 public:
  /// It takes the stored elements whose bits are set in `pass`.
  FusedSum(const Arithmetic& arithmetic, const Factors& a, const Factors& b, const Picks& pick,
           std::uint32_t pass)
      : arithmetic_(arithmetic), a_(a), b_(b), pick_(pick), pass_(pass) {}

  template <class Halves>
  void add_to(Sums& sums) {
    const int least = 1 - format_of(arithmetic_.sum).bias();
    const bool is_tame =
        find_exponents(sums.data(), kLines, least, largest_.data(), -2 * kTameExponent, 126);
    find_largest();
    if (is_tame && a_.is_tame && b_.is_tame) {
      add_products<float, EightFloats>(-2 * kTameExponent);
      arithmetic_.sum == Element::f16 ? finish_tame_half<Halves>(sums) : finish_tame(sums);
    } else {
      add_products<double, EightDoubles>(kNoExponent);
      add_infinities(sums);
      finish(sums);
    }
  }

 private:
  void find_largest() {
    std::array<EightInts, kLines> rows;
    copy_vectors<sizeof rows>(rows.data(), largest_.data());
    for (const unsigned stored : EachLane{pass_}) {
      const int* a = &a_.exponents[stored * kLines];
#pragma GCC unroll 8
      for (unsigned row = 0; row < kLines; ++row) {
        const EightInts exponent = a[row] + line<EightInts>(b_.exponents, pick_(row, stored));
        const EightInts before = rows[row];
        rows[row] = exponent > before ? exponent : before;
      }
    }
    copy_vectors<sizeof rows>(largest_.data(), rows.data());
  }

  template <class Real, class Reals>
  void add_products(int least_exponent) {
    ByK<Real, kLines> scales;
    for (unsigned i = 0; i < kPatchSize; ++i) {
      largest_[i] = std::max(largest_[i], least_exponent);
      scales[i] = power_of_two<Real>(arithmetic_.precision - largest_[i]);
    }
    add_some<Real, Reals>(pass_ & 0xffff, scales, units_[0]);
    add_some<Real, Reals>(pass_ & ~0xffffU, scales, units_[1]);
  }

  template <class Real, class Reals>
  void add_some(std::uint32_t elements, const ByK<Real, kLines>& scales, ByK<int, kLines>& units) {
    std::array<EightInts, kLines> rows{};
    for (const unsigned stored : EachLane{elements}) {
      const float* a = &a_.values[stored * kLines];
#pragma GCC unroll 8
      for (unsigned row = 0; row < kLines; ++row) {
        const Reals b =
            __builtin_convertvector(line<EightFloats>(b_.values, pick_(row, stored)), Reals);
        Reals product = static_cast<Real>(a[row]) * b;
        if constexpr (std::is_same_v<Real, double>) product = product * 0 == 0 ? product : 0;
        rows[row] += __builtin_convertvector(product * line<Reals>(scales, row), EightInts);
      }
    }
    copy_vectors<sizeof rows>(units.data(), rows.data());
  }

  void add_infinities(Sums& sums) const {
    for (unsigned i = 0; i < kPatchSize; ++i) {
      for (const unsigned stored : EachLane{pass_}) {
        const float a = a_.values[stored * kLines + i / kLines];
        const float b = b_.values[pick_(i / kLines, stored) * kLines + i % kLines];
        if (!std::isfinite(a) || !std::isfinite(b)) sums[i] += a * b;
      }
    }
  }

  /// C in the same units as the products.
  template <class Real>
  [[nodiscard]] int units_of(float c, unsigned i) const {
    return static_cast<int>(c * power_of_two<Real>(arithmetic_.precision - largest_[i]));
  }
  template <class Real>
  [[nodiscard]] Real unit(unsigned i) const {
    return power_of_two<Real>(largest_[i] - arithmetic_.precision);
  }
  [[nodiscard]] float with_kept_bits(float sum) const {
    return numeric::float_of(numeric::bits_of(sum) &
                             ~0U << std::max(23 - arithmetic_.precision, 0));
  }

  /// The whole sum, which has up to 33 bits, as two exact floats.
  [[nodiscard]] std::pair<float, float> split_sum(float c, unsigned i) const {
    const int more = units_of<float>(c, i);
    return {static_cast<float>((units_[0][i] >> 10) + (units_[1][i] >> 10) + (more >> 10)) * 1024,
            static_cast<float>((units_[0][i] & 1023) + (units_[1][i] & 1023) + (more & 1023))};
  }

  void finish_tame(Sums& __restrict sums) const {
    for (unsigned i = 0; i < kPatchSize; ++i) {
      const auto [high, low] = split_sum(sums[i], i);
      const float nearest = high + low;
      const bool is_too_large = (low - (nearest - high)) * nearest < 0;
      const float cut = numeric::float_of(numeric::bits_of(nearest) - (is_too_large ? 1 : 0));
      sums[i] = with_kept_bits(cut * unit<float>(i));
    }
  }

  template <class Halves>
  void finish_tame_half(Sums& __restrict sums) const {
    for (unsigned i = 0; i < kPatchSize; ++i) {
      const auto [high, low] = split_sum(sums[i], i);
      sums[i] = numeric::sum_to_odd(high, low) * unit<float>(i);
    }
    for (unsigned row = 0; row < kLines; ++row) {
      std::array<std::uint16_t, kLines> halves;
      Halves::narrow(&sums[row * kLines], halves.data());
      Halves::widen(halves.data(), &sums[row * kLines]);
      line<EightFloats>(sums, row) += 0.0F;
    }
  }

  void finish(Sums& sums) const {
    for (unsigned i = 0; i < kPatchSize; ++i) {
      if (!std::isfinite(sums[i])) {
        sums[i] = numeric::with_gpu_nan(sums[i]);
        continue;
      }
      const double exact =
          (static_cast<double>(units_of<double>(sums[i], i)) + units_[0][i] + units_[1][i]) *
          unit<double>(i);
      if (arithmetic_.sum == Element::f16) {
        sums[i] = numeric::widen(numeric::kF16, numeric::narrow(numeric::kF16, exact));
      } else {
        sums[i] = with_kept_bits(truncated_sum(exact));
      }
      // A zero is always positive, even one that a negative sum underflows to.
      sums[i] += 0.0F;
    }
  }

  const Arithmetic& arithmetic_;
  const Factors& a_;
  const Factors& b_;
  const Picks& pick_;
  std::uint32_t pass_;
  ByK<int, kLines> largest_;
  /// The sums of the first 16 products and of the rest, in units of the last bit that is kept. An
  /// int has no room for more.
  std::array<ByK<int, kLines>, 2> units_;
};

/// The stored elements that each of the sums takes, one bit each.
std::array<std::uint32_t, 2> passes_of(const Arithmetic& arithmetic) {
  const std::uint32_t all = first_lanes(arithmetic.depth * line_length(arithmetic.a));
  if (arithmetic.run == 0) return {all, 0};
  const std::uint32_t even_runs = ~0U / ((1U << arithmetic.run) + 1);
  return {all & even_runs, all & ~even_runs};
}

template <class Halves>
void multiply_strips(const Arithmetic& arithmetic, const Operands& operands) {
  const StripPicks picks(arithmetic, operands);
  const std::array passes = passes_of(arithmetic);
  std::array<Factors, kMaxRowStrips> rows;
  for (std::size_t i = 0; i < operands.rows.size(); ++i) {
    rows[i].load<Halves>(arithmetic, operands.rows[i], true);
  }
  Patch* patch = operands.sums;
  for (const Strip& strip : operands.columns) {
    Factors column;
    column.load<Halves>(arithmetic, strip, false);
    for (std::size_t i = 0; i < operands.rows.size(); ++i, ++patch) {
      Sums sums;
      copy_vectors<sizeof sums>(sums.data(), patch->data());
      if (arithmetic.emulates_fp8) sums.fill(0);
      for (unsigned pass = 0; pass < passes.size() && passes[pass] != 0; ++pass) {
        picks.with(i, [&](const auto& pick) {
          FusedSum(arithmetic, rows[i], column, pick, passes[pass]).template add_to<Halves>(sums);
        });
      }
      for (unsigned j = 0; arithmetic.emulates_fp8 && j < kPatchSize; ++j) {
        sums[j] = numeric::with_gpu_nan(sums[j] + numeric::float_of((*patch)[j]));
      }
      copy_vectors<sizeof sums>(patch->data(), sums.data());
    }
  }
}

}  // namespace

void multiply_floats(const Arithmetic& arithmetic, const Operands& operands, VectorIsa isa) {
  numeric::run_with(isa,
                    [&]<class Halves>(Halves) { multiply_strips<Halves>(arithmetic, operands); });
}

}  // namespace warpstep::matrix
