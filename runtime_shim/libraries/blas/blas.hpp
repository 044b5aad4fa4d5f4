// What the files of cuBLAS share, with each other and with cuBLASLt.
#pragma once

#include "runtime_shim/libraries/base/arithmetic.hpp"
#include "runtime_shim/libraries/base/handle.hpp"
#include "runtime_shim/libraries/base/run.hpp"

namespace warpstep::libraries {

struct BlasHandle : Handle {
  static constexpr char kKind[] = "cuBLAS handle";
  /// What only tunes the real library, by its place in helpers.cpp's list.
  std::array<int, 4> settings{};
  /// From cublasSetWorkspace.
  Address workspace = 0;
  std::size_t workspace_bytes = 0;

  /// For products and reductions, which a GPU may compute in parts.
  void use_workspace() const { libraries::use_workspace(workspace, workspace_bytes); }
};

/// The type that the call's name gives: f32 in cublasSgemm, c32 in cublasIcamax and cublasScnrm2.
[[nodiscard]] Type named_type();
void check_increment(const char* name, Index increment);
void check_fill(Fill fill);
void check_side(Side side);

/// cublasComputeType_t.
enum class Compute : int {};

/// The type in which products are summed, which is also the usual one of alpha and beta.
[[nodiscard]] Type accumulator_of(Compute compute, bool is_complex);
/// Whether cuBLAS multiplies matrices of these types.
[[nodiscard]] bool can_multiply(Type inputs, Type output, Type accumulator);
/// Integer products need the columns of their inputs aligned.
void check_alignment(const Operand& input);

/// c = alpha a + beta b.
void add_matrices(Stream stream, const Factor& alpha, const Batched& a, const Factor& beta,
                  const Batched& b, const Batched& c, Index count);

}  // namespace warpstep::libraries
