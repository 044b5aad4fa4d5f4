// cuBLASLt's descriptors. A program may keep one in memory of its own and copy it, so each is plain
// data no larger than the header's opaque type, and begins with a mark of its kind.
#pragma once

#include "runtime_shim/libraries/blas/blas.hpp"

namespace warpstep::libraries {

struct LtHandle : Object {
  static constexpr char kKind[] = "cuBLASLt handle";
};

inline constexpr auto kDefaultType = static_cast<Type>(-1);

struct Layout {
  static constexpr char kKind[] = "matrix layout";
  const char* mark = kKind;
  Index rows = 0;
  Index columns = 0;
  Index leading = 0;
  Index batch_stride = 0;
  Index plane_offset = 0;
  Type type = Type::f32;
  int order = 0;
  int batch = 1;
  int batch_mode = 0;

  /// Checks the layout. The operands are those after `operation`.
  [[nodiscard]] Batched at(const char* name, Address address,
                           Operation operation = Operation::none) const;
};

enum class PointerMode : int { host, device, alpha_vector = 4 };
enum class ScaleMode : int { scalar = 0, lines = 3, pieces_of_lines, blocks };

struct Matmul {
  static constexpr char kKind[] = "matmul descriptor";
  const char* mark = kKind;
  Compute compute{};
  Type scale_type = Type::f32;
  PointerMode pointer_mode = PointerMode::host;
  Operation on_a = Operation::none;
  Operation on_b = Operation::none;
  Operation on_c = Operation::none;
  int fill = 2;
  unsigned epilogue = 1;
  int multiprocessors = 0;
  Type aux_type = kDefaultType;
  Type bias_type = kDefaultType;
  bool sums_fast = false;
  ScaleMode a_mode{}, b_mode{}, c_mode{}, d_mode{}, aux_mode{}, d_out_mode{};
  Address bias = 0;
  Index bias_stride = 0;
  Address aux = 0;
  Index aux_leading = 0;
  Index aux_stride = 0;
  Index alpha_vector_stride = 0;
  Index alpha_stride = 0;
  Index beta_stride = 0;
  Address a_scale = 0, b_scale = 0, c_scale = 0, d_scale = 0, aux_scale = 0, d_out_scale = 0;
  Address d_largest = 0;
  Address aux_largest = 0;
  Address emulation = 0;
};

struct Transform {
  static constexpr char kKind[] = "transform descriptor";
  const char* mark = kKind;
  Type scale_type = Type::f32;
  PointerMode pointer_mode = PointerMode::host;
  Operation on_a = Operation::none;
  Operation on_b = Operation::none;
};

struct Preference {
  static constexpr char kKind[] = "matmul preference";
  const char* mark = kKind;
  Index workspace_bytes = 0;
  Index implementations = -1;
  int search_mode = 0;
  int reductions = 7;
  int a_alignment = 256, b_alignment = 256, c_alignment = 256, d_alignment = 256;
  float most_waves = 0;
};

/// There is one algorithm, which only remembers its settings. Programs save these, so it has no
/// mark.
struct Algorithm {
  int id = 0, tile = 0, splits = 1, reduction = 0, swizzling = 0, option = 0, stages = 0;
  std::uint16_t inner_shape = 0, cluster_shape = 0;
};

void check_descriptor(const void* descriptor, const char* kind);

template <class T>
T& described(T* descriptor) {
  check_descriptor(descriptor, T::kKind);
  return *descriptor;
}

}  // namespace warpstep::libraries
