#include "interpreter/instructions/tensor_memory/product_rules.hpp"

#include <fmt/core.h>

namespace warpstep::tmem {
namespace {

using matrix::Element;
using Problem = std::optional<std::string>;

Problem problem_with_types(const InstructionDescriptor& shape, const ProductForm& form) {
  if (!shape.a.element || !shape.b.element || !shape.d) {
    return fmt::format("gives {} a type that .kind::{} does not have",
                       !shape.a.element   ? 'A'
                       : !shape.b.element ? 'B'
                                          : 'D',
                       kKindNames[static_cast<unsigned>(form.kind)]);
  }
  if (shape.d == Element::f16 &&
      (shape.a.element == Element::bf16 || shape.b.element == Element::bf16)) {
    return "adds products of bf16 in f16";
  }
  if (form.kind == ProductKind::i8 && (shape.a.is_negated || shape.b.is_negated)) {
    return "negates integers";
  }
  if (is_packed(form.kind) && (shape.a.is_transposed || shape.b.is_transposed)) {
    return "transposes packed e2m1";
  }
  return std::nullopt;
}

Problem problem_with_m(const InstructionDescriptor& shape, const ProductForm& form) {
  const unsigned most = kLanes * form.members;
  const bool needs_all_lanes = is_scaled(form.kind) && (form.members == 1 || form.is_sparse);
  const unsigned least =
      std::max(needs_all_lanes ? most : most / (form.is_weight_stationary ? 4 : 2),
               form.shifts_a ? kLanes : 0);
  if (std::has_single_bit(shape.m) && shape.m >= least && shape.m <= most) return std::nullopt;
  if (least == most) return fmt::format("has M = {}, where this form takes {}", shape.m, most);
  return fmt::format("has M = {}, where this form takes powers of two from {} to {}", shape.m,
                     least, most);
}

Problem problem_with_n(const InstructionDescriptor& shape, const ProductForm& form) {
  if (form.is_weight_stationary) {
    if (shape.n == 64 || shape.n == 128 || (shape.n == kMaxN && !form.is_sparse))
      return std::nullopt;
    return fmt::format("has N = {}, where .ws takes 64, 128 or, if dense, 256", shape.n);
  }
  const bool is_coarse = (shape.b.is_transposed && bits_in(*shape.b.element) == 8) ||
                         (form.kind == ProductKind::i8 && (form.members == 2 || shape.n > 32));
  const unsigned step = (is_coarse ? 16 : 8) * form.members;
  if (shape.n != 0 && shape.n % step == 0 && shape.n <= kMaxN) return std::nullopt;
  return fmt::format("has N = {}, where this form takes multiples of {} up to {}", shape.n, step,
                     kMaxN);
}

Problem problem_with_scales(const InstructionDescriptor& shape, const ProductForm& form,
                            unsigned capability) {
  if (form.scales == 0) return std::nullopt;
  if (shape.depth == 3 && (capability != 103 || form.is_sparse)) {
    return "has K = 96, which only dense products on sm_103a take";
  }
  if (shape.scale == numeric::Scale::ue4m3 && form.scales != 4) {
    return "has scales of ue4m3, which only .kind::mxf4nvf4 with .block16 takes";
  }
  const unsigned step = shape.depth == 3 ? form.scales / 2 : form.scales;
  if (shape.a.scale_byte % step == 0 && shape.b.scale_byte % step == 0) return std::nullopt;
  return fmt::format("has scale factor ids {} and {}, where this form takes multiples of {}",
                     shape.a.scale_byte, shape.b.scale_byte, step);
}

}  // namespace

Problem problem_with(const InstructionDescriptor& shape, const ProductForm& form,
                     unsigned capability) {
  if (shape.is_sparse != form.is_sparse) {
    return form.is_sparse ? "lacks the sparsity bit that .sp needs" : "is sparse, which needs .sp";
  }
  if (Problem problem = problem_with_types(shape, form)) return problem;
  if (Problem problem = problem_with_m(shape, form)) return problem;
  if (Problem problem = problem_with_n(shape, form)) return problem;
  return problem_with_scales(shape, form, capability);
}

Problem problem_with(const SharedRows& rows) {
  const SharedDescriptor descriptor = SharedDescriptor::decode(rows.descriptor);
  if (!descriptor.has_valid_swizzle) return "names no swizzle mode";
  if (rows.is_transposed && descriptor.layout.has_wide_atoms() != (rows.element_bits == 32)) {
    return "does not suit a transposed matrix: tf32, and no other type, takes the 128-byte swizzle "
           "with 32-byte atoms";
  }
  return std::nullopt;
}

}  // namespace warpstep::tmem
