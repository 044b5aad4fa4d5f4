// What follows a product of cuBLASLt: scales, bias, activation, and their gradients.
#pragma once

#include "runtime_shim/libraries/lt/descriptors.hpp"

namespace warpstep::libraries {

[[nodiscard]] inline bool is_fp8(Type type) { return is_among(type, {Type::e4m3, Type::e5m2}); }

/// A device's f32 scale factor, or 1 where there is none.
[[nodiscard]] double scale_at(const Run& run, const char* name, Address address);

class Epilogue {
 public:
  /// Checks the types and sizes, but not the pointers: heuristics are asked before those are set.
  Epilogue(const Matmul& matmul, Type inputs, Type c_type, const Operand& d);
  void check_pointers() const;

  /// Stores the bias gradient that comes from an input, if one is asked for.
  void sum_inputs(const Run& run, Index item, const Matrix& a, const Matrix& b) const;
  void apply(const Run& run, Index item, Matrix& values) const;

 private:
  [[nodiscard]] bool has(unsigned flags) const { return (matmul_.epilogue & flags) != 0; }
  void add_bias(const Run& run, Index item, Matrix& values) const;
  void rectify(const Run& run, Index item, Matrix& values) const;
  void apply_gelu(const Run& run, Index item, Matrix& values) const;

  Matmul matmul_;
  Batched bias_;
  /// For ReLU, bytes that hold a bit for each row.
  Batched aux_;
};

}  // namespace warpstep::libraries
