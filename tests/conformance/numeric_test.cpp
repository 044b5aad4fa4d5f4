// The numeric functions against references that owe nothing to them or to the recording.
#include <array>
#include <cfenv>
#include <cmath>
#include <random>
#include <utility>

#include "interpreter/numeric/host_rounding.hpp"
#include "interpreter/numeric/narrow_float.hpp"
#include "interpreter/numeric/special_functions.hpp"
#include "tests/support/catch.hpp"

namespace warpstep::numeric {
namespace {

constexpr std::array kDirections = {std::pair{Rounding::toward_zero, FE_TOWARDZERO},
                                    std::pair{Rounding::down, FE_DOWNWARD},
                                    std::pair{Rounding::up, FE_UPWARD}};

float on_host(int direction, const volatile double& value) {
  std::fesetround(direction);
  const volatile auto result = static_cast<float>(value);
  std::fesetround(FE_TONEAREST);
  return result;
}

TEST_CASE("directed conversions agree with the C library's rounding modes") {
  std::mt19937_64 random(GENERATE(1U, 2U));
  for (int i = 0; i < 10000; ++i) {
    const double value = std::ldexp(static_cast<double>(static_cast<std::int64_t>(random())),
                                    static_cast<int>(random() % 300) - 225);
    const volatile double operand = value;
    for (const auto& [rounding, host] : kDirections) {
      CAPTURE(value, host);
      volatile float result = 0;
      {
        const HostRounding direction(rounding);
        result = static_cast<float>(operand);
      }
      REQUIRE(bits_of(float{result}) == bits_of(on_host(host, operand)));
      REQUIRE(bits_of(rounded<float>(value, rounding)) == bits_of(on_host(host, operand)));
    }
  }
}

TEST_CASE("narrowing picks the right neighbour between every two values of a format") {
  const Format format = GENERATE(kF16, kBf16, kE4m3, kE5m2);
  for (std::uint32_t low = 0; low < format.largest_finite(); ++low) {
    const float exact = widen(format, low);
    const float tie = exact + (widen(format, low + 1) - exact) / 2;
    const std::uint32_t sign = format.sign_bit();
    const std::array got = {narrow(format, exact, Rounding::up),
                            narrow(format, std::nextafter(tie, 0.0F)),
                            narrow(format, tie),
                            narrow(format, std::nextafter(double{tie}, 1e300)),
                            narrow(format, tie, Rounding::nearest_away),
                            narrow(format, -tie, Rounding::down),
                            narrow(format, -tie, Rounding::toward_zero)};
    REQUIRE(got ==
            std::array{low, low, low + low % 2, low + 1, low + 1, sign + low + 1, sign + low});
  }
}

TEST_CASE("approximations stay within the bounds of the PTX manual") {
  const auto relative = [](float got, double exact) { return std::fabs(got / exact - 1); };
  for (std::uint32_t bits = bits_of(0x1p-20F); bits < bits_of(100.0F); bits += 20011) {
    const float x = float_of(bits);
    const double exact = x;
    CAPTURE(bits);
    REQUIRE(relative(sfu::reciprocal(x), 1 / exact) <= 0x1p-23);
    REQUIRE(relative(sfu::root(x), std::sqrt(exact)) <= 0x1p-23);
    REQUIRE(relative(sfu::reciprocal_root(x), 1 / std::sqrt(exact)) <= std::exp2(-22.9));
    REQUIRE(relative(sfu::exp2(-x), std::exp2(-exact)) <= 0x1p-22);
    REQUIRE(relative(sfu::tanh(x), std::tanh(exact)) <= 0x1p-11);
    const double logarithm = std::log2(exact);
    REQUIRE(std::fabs(sfu::log2(x) - logarithm) <= 0x1p-22 * std::max(1.0, std::fabs(logarithm)));
    REQUIRE(std::fabs(sfu::sine(x) - std::sin(2 * M_PI * exact)) <= std::exp2(-20.5));
    REQUIRE(std::fabs(sfu::cosine(x) - std::cos(2 * M_PI * exact)) <= std::exp2(-20.5));
  }
}

}  // namespace
}  // namespace warpstep::numeric
