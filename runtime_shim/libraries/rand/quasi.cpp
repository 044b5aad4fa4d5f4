// Sobol's sequence, with Joe and Kuo's direction numbers.
#include <boost/random/sobol.hpp>
#include <cmath>
#include <cstring>
#include <numbers>

#include "runtime_shim/libraries/rand/sequence.hpp"

namespace warpstep::libraries {
namespace {

/// The x at which the normal distribution's upper tail is `tail`, which is at most 1/2. Newton's
/// method on the tail's logarithm, which is concave, comes down to it from above.
double normal_quantile(double tail) {
  double x = std::sqrt(-2 * std::log(tail));
  for (int step = 0; step < 7; ++step) {
    const double beyond = std::erfc(x / std::numbers::sqrt2) / 2;
    const double density = std::exp(-x * x / 2) / std::sqrt(2 * std::numbers::pi);
    x += std::log(beyond / tail) * beyond / density;
  }
  return x;
}

class Sobol : public Sequence {
 public:
  Sobol(bool is_wide, unsigned dimensions, std::uint64_t offset)
      : is_wide_(is_wide), engine_(dimensions), at_origin_(offset == 0) {
    // Boost leaves out the first point.
    if (offset > 1) engine_.seed(offset - 1);
  }

  void fill(Distribution distribution, Matrix& values) override {
    const auto dimensions = static_cast<Index>(engine_.dimension());
    const Index points = values.rows() / dimensions;
    for (Index point = 0; point < points; ++point, at_origin_ = false) {
      for (Index axis = 0; axis < dimensions; ++axis) {
        put(distribution, values, axis * points + point, at_origin_ ? 0 : engine_());
      }
    }
  }

 private:
  void put(Distribution distribution, Matrix& values, Index at, std::uint64_t bits) const {
    const int width = is_wide_ && values.type() == Type::f64 ? 53 : 32;
    if (distribution == Distribution::bits) {
      const std::uint64_t word = is_wide_ ? bits : bits >> 32;
      std::memcpy(values.data(at), &word, size_of(values.type()));
    } else if (distribution == Distribution::normal) {
      const std::uint64_t word = bits >> (64 - width);
      const bool is_upper = word > std::uint64_t{1} << (width - 1);
      const double tail =
          std::ldexp(static_cast<double>(is_upper ? ~bits >> (64 - width) : word) + 0.5, -width);
      values.set(at, 0, normal_quantile(tail) * (is_upper ? 1 : -1));
    } else if (values.type() == Type::f32) {
      values.set(at, 0, uniform_float(bits >> 32));
    } else {
      values.set(at, 0, is_wide_ ? uniform_double(bits >> 11) : std::ldexp((bits >> 32) + 1, -32));
    }
  }

  bool is_wide_;
  boost::random::sobol engine_;
  bool at_origin_;
};

}  // namespace

std::unique_ptr<Sequence> sobol(bool is_wide, unsigned dimensions, std::uint64_t offset) {
  static_assert(boost::random::default_sobol_table::max_dimension == kMostSobolDimensions);
  return std::make_unique<Sobol>(is_wide, dimensions, offset);
}

}  // namespace warpstep::libraries
