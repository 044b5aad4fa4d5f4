#include "interpreter/instructions/tensor_memory/descriptors.hpp"

namespace warpstep::tmem {
namespace {

using matrix::Element;

constexpr unsigned field(std::uint64_t bits, unsigned first, unsigned count = 1) {
  return static_cast<unsigned>(bits >> first) & ((1U << count) - 1);
}

std::optional<Element> factor_type(ProductKind kind, unsigned code) {
  using enum Element;
  using Codes = std::array<std::optional<Element>, 8>;
  if (kind == ProductKind::f16) return Codes{f16, bf16}[code];
  if (kind == ProductKind::tf32) return Codes{std::nullopt, std::nullopt, tf32}[code];
  if (kind == ProductKind::i8) return Codes{u8, s8}[code];
  if (is_packed(kind)) return Codes{std::nullopt, packed_e2m1}[code];
  return Codes{e4m3, e5m2, std::nullopt, e2m3, e3m2, e2m1}[code];
}

std::optional<Element> sum_type(ProductKind kind, unsigned code) {
  if (is_scaled(kind)) return Element::f32;
  if (kind == ProductKind::i8) return code == 2 ? std::optional(Element::s32) : std::nullopt;
  if (code == 0 && kind != ProductKind::tf32) return Element::f16;
  return code == 1 ? std::optional(Element::f32) : std::nullopt;
}

}  // namespace

SharedDescriptor SharedDescriptor::decode(std::uint64_t bits) {
  // The other fields are those of wgmma.
  SharedDescriptor descriptor{.layout = matrix::SharedLayout::of(bits),
                              .has_absolute_leading = field(bits, 52) != 0,
                              .version = field(bits, 46, 3),
                              .has_valid_swizzle = field(bits, 61) == 0 || field(bits, 62, 2) == 0};
  if (field(bits, 61, 3) == 1) {
    descriptor.layout.swizzle = textures::Swizzle::bytes128;
    descriptor.layout.atom = textures::Atom::bytes32;
  }
  return descriptor;
}

InstructionDescriptor InstructionDescriptor::decode(ProductKind kind, std::uint32_t bits) {
  const auto factor = [&](unsigned type, unsigned flags, unsigned scale_byte) {
    return Factor{factor_type(kind, field(bits, type, 3)), field(bits, flags) != 0,
                  field(bits, flags + 2) != 0, is_scaled(kind) ? field(bits, scale_byte, 2) : 0};
  };
  InstructionDescriptor result{.a = factor(7, 13, 29),
                               .b = factor(10, 14, 4),
                               .d = sum_type(kind, field(bits, 4, 2)),
                               .m = field(bits, 24, 5) * 16,
                               .n = field(bits, 17, 6) * 8,
                               .is_sparse = field(bits, 2) != 0};
  if (is_scaled(kind)) {
    result.depth = is_packed(kind) && field(bits, 31) != 0 ? 3 : 2;
    result.scale = field(bits, 23) != 0 ? numeric::Scale::ue8m0 : numeric::Scale::ue4m3;
  } else {
    result.selector = field(bits, 0, 2);
    result.saturates = field(bits, 3) != 0;
    result.most_shift = field(bits, 30, 2) == 0 ? 0 : 4U << field(bits, 30, 2);
  }
  return result;
}

unsigned InstructionDescriptor::k() const {
  return a.element ? depth * matrix::line_length(*a.element) * (is_sparse ? 2 : 1) : 0;
}

// The manual's table swaps the meanings of the two spans. Its examples and CUTLASS agree with this.
ZeroColumns ZeroColumns::decode(std::uint64_t bits, unsigned n, unsigned parts) {
  ZeroColumns result{.shift = field(bits, 56, 6)};
  const unsigned zeros = field(bits, 40, 8) + 1;
  const unsigned used = field(bits, 48, 8) + 1;
  for (unsigned column = 0; field(bits, 39) != 0 && column < n; ++column) {
    const unsigned part = column / (n / parts);
    const unsigned start = field(bits, 8 * part, 8) + (field(bits, 32 + part) != 0 ? 0 : zeros);
    result.mask[column] = (start + column % (n / parts)) % (zeros + used) < zeros;
  }
  return result;
}

}  // namespace warpstep::tmem
