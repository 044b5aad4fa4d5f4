#include "runtime_shim/libraries/fft/transform.hpp"

#include <algorithm>
#include <bit>
#include <kissfft/kissfft.hh>
#include <numbers>

namespace warpstep::libraries {
namespace {

using Complex = std::complex<double>;
using Signal = std::vector<Complex>;

/// KISS FFT takes time in proportion to the length's prime factors.
bool has_large_factor(std::size_t length) {
  constexpr std::size_t kLargestQuickFactor = 61;
  for (std::size_t factor = 2; factor <= kLargestQuickFactor; ++factor) {
    while (length % factor == 0) length /= factor;
  }
  return length > 1;
}

/// The forward transform of one length. An awkward one becomes Bluestein's convolution with a
/// chirp.
class Fourier {
 public:
  explicit Fourier(std::size_t length)
      : padded_(has_large_factor(length) ? std::bit_ceil(2 * length) : length),
        kiss_(padded_, false) {
    if (padded_ == length) return;
    kernel_.resize(padded_);
    for (std::size_t i = 0; i < length; ++i) {
      const auto turns = static_cast<double>(i * i % (2 * length)) / static_cast<double>(length);
      chirp_.push_back(std::polar(1.0, -std::numbers::pi * turns));
      kernel_[i] = kernel_[(padded_ - i) % padded_] =
          std::conj(chirp_[i]) / static_cast<double>(padded_);
    }
    kernel_ = direct(kernel_);
  }

  [[nodiscard]] Signal operator()(const Signal& signal) const {
    if (chirp_.empty()) return direct(signal);
    Signal work(padded_);
    for (std::size_t i = 0; i < signal.size(); ++i) work[i] = signal[i] * chirp_[i];
    work = direct(work);
    for (std::size_t i = 0; i < padded_; ++i) work[i] = std::conj(work[i] * kernel_[i]);
    work = direct(work);
    work.resize(signal.size());
    for (std::size_t i = 0; i < signal.size(); ++i) work[i] = std::conj(work[i]) * chirp_[i];
    return work;
  }

 private:
  [[nodiscard]] Signal direct(const Signal& signal) const {
    Signal result(padded_);
    kiss_.transform(signal.data(), result.data());
    return result;
  }

  std::size_t padded_;
  kissfft<double> kiss_;
  Signal chirp_;
  Signal kernel_;
};

/// An axis whose elements are `stride` apart. It has `given` of them before, and `kept` after.
struct Axis {
  Index length;
  Index stride;
  Index given;
  Index kept;
};

Matrix transform_along(const Axis& axis, const Matrix& values) {
  const Index lines = values.size() / axis.given;
  Matrix result(Type::c64, lines * axis.kept);
  const Fourier fourier(axis.length);
  Signal signal(axis.length);
  for (Index line = 0; line < lines; ++line) {
    const auto start = [&](const Matrix& of, Index count) {
      return reinterpret_cast<Complex*>(of.data()) + line / axis.stride * axis.stride * count +
             line % axis.stride;
    };
    const Complex* from = start(values, axis.given);
    for (Index i = 0; i < axis.length; ++i) {
      signal[i] = i < axis.given ? from[i * axis.stride] : std::conj(signal[axis.length - i]);
    }
    const Signal spectrum = fourier(signal);
    Complex* to = start(result, axis.kept);
    for (Index i = 0; i < axis.kept; ++i) to[i * axis.stride] = spectrum[i];
  }
  return result;
}

}  // namespace

Matrix fourier_transform(FourierKind kind, std::span<const Index> sizes, Matrix values) {
  using enum FourierKind;
  const Index last = sizes.back();
  const Index half = kind == from_real || kind == to_real ? last / 2 + 1 : last;
  const bool is_inverse = kind == inverse || kind == to_real;
  if (is_inverse) values.conjugate();
  if (kind != to_real) values = transform_along({last, 1, last, half}, values);
  Index stride = half;
  for (std::size_t axis = sizes.size() - 1; axis-- > 0; stride *= sizes[axis]) {
    values = transform_along({sizes[axis], stride, sizes[axis], sizes[axis]}, values);
  }
  if (kind == to_real) values = transform_along({last, 1, half, last}, values);
  if (is_inverse) values.conjugate();
  return values;
}

}  // namespace warpstep::libraries
