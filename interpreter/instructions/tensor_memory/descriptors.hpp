// The three descriptors of tcgen05.mma and tcgen05.cp, field by field.
#pragma once

#include <bitset>
#include <optional>
#include <string>

#include "interpreter/instructions/matrix/shared_matrix.hpp"
#include "interpreter/numeric/scales.hpp"

namespace warpstep::tmem {

inline constexpr unsigned kMaxN = 256;

/// Where a matrix lies in shared memory.
struct SharedDescriptor {
  matrix::SharedLayout layout;
  /// The leading offset is the address where rows go on after the end of their 128 bytes.
  bool has_absolute_leading = false;
  /// 1 in a descriptor that is meant for tcgen05.
  unsigned version = 0;
  bool has_valid_swizzle = true;

  [[nodiscard]] static SharedDescriptor decode(std::uint64_t bits);
};

enum class ProductKind : std::uint8_t { f16, tf32, f8f6f4, i8, mxf8f6f4, mxf4, mxf4nvf4 };
inline constexpr std::array<std::string_view, 7> kKindNames = {"f16",      "tf32", "f8f6f4",  "i8",
                                                               "mxf8f6f4", "mxf4", "mxf4nvf4"};

constexpr bool is_scaled(ProductKind kind) { return kind >= ProductKind::mxf8f6f4; }
constexpr bool is_packed(ProductKind kind) { return kind >= ProductKind::mxf4; }

struct InstructionDescriptor {
  struct Factor {
    /// Empty if the field names no type of this kind.
    std::optional<matrix::Element> element;
    bool is_negated = false;
    /// In shared memory, consecutive bytes run along m or n.
    bool is_transposed = false;
    /// The byte of its word at which a row's scales start.
    unsigned scale_byte = 0;
  };

  Factor a;
  Factor b;
  std::optional<matrix::Element> d;
  unsigned m = 0;
  unsigned n = 0;
  /// How many times 16 bytes a row of A takes, as it is stored.
  unsigned depth = 2;
  bool is_sparse = false;
  unsigned selector = 0;
  bool saturates = false;
  numeric::Scale scale = numeric::Scale::ue8m0;
  unsigned most_shift = 0;

  [[nodiscard]] static InstructionDescriptor decode(ProductKind kind, std::uint32_t bits);
  /// 0 if A has no type.
  [[nodiscard]] unsigned k() const;
};

/// The columns of B that a weight-stationary product takes for zeros, and where it starts in B.
struct ZeroColumns {
  std::bitset<kMaxN> mask;
  unsigned shift = 0;

  /// The `n` columns are `parts` equal runs, each with a pattern of its own.
  [[nodiscard]] static ZeroColumns decode(std::uint64_t bits, unsigned n, unsigned parts);
};

}  // namespace warpstep::tmem
