// Discrete Fourier transforms in double precision, with no scaling.
#pragma once

#include <span>

#include "runtime_shim/libraries/base/matrix.hpp"

namespace warpstep::libraries {

enum class FourierKind : std::uint8_t { forward, inverse, from_real, to_real };

/// `values` is of c64, and holds a batch of signals, whose last axis runs fastest. Where one
/// side is real, the other has only the first `n / 2 + 1` elements of that axis.
[[nodiscard]] Matrix fourier_transform(FourierKind kind, std::span<const Index> sizes,
                                       Matrix values);

}  // namespace warpstep::libraries
