// mma and wmma.mma.
#include <tuple>

#include "interpreter/instructions/arithmetic/floating.hpp"
#include "interpreter/instructions/function_builder.hpp"
#include "interpreter/instructions/matrix/product.hpp"
#include "interpreter/instructions/matrix/tables.hpp"
#include "interpreter/instructions/matrix/wmma_layout.hpp"
#include "interpreter/numeric/arithmetic.hpp"
#include "interpreter/numeric/host_rounding.hpp"
#include "interpreter/numeric/vectors.hpp"

namespace warpstep::matrix {
namespace {

using numeric::Rounding;

constexpr unsigned kMaxPatches = 4;

/// For A and then for B: a register of scales, the byte to start from, and the lanes to take.
constexpr unsigned kScaleSources = 6;

/// The operation's sources are the left multiplicand, the right one, C, any metadata, and any
/// scales.
struct Product {
  Multiplicand left;
  Multiplicand right;
  Element c = Element::f32;
  Element d = Element::f32;
  Arithmetic arithmetic;
  unsigned selector = 0;
  Rounding rounding = Rounding::nearest_even;
  VectorIsa isa = VectorIsa::portable;

  [[nodiscard]] unsigned patches() const { return left.strips * right.strips; }
};

/// Of the four lanes that hold a line, one holds its scales. For A they come in twos, one for each
/// strip.
void read_scales(const WarpContext& warp, const Register* registers, unsigned blocks,
                 std::span<StripScales> strips) {
  const Tile scales = read_tile(warp, registers[0]);
  const Tile first_bytes = read_tile(warp, registers[1]);
  const Tile groups = read_tile(warp, registers[2]);
  for (std::size_t strip = 0; strip < strips.size(); ++strip) {
    for (std::size_t line = 0; line < kLines; ++line) {
      const std::size_t lane = 4 * line + (groups[4 * line] * strips.size() + strip) % 4;
      strips[strip][line] = scales[lane] >> (first_bytes[lane] % 4 / blocks * blocks * 8);
    }
  }
}

void run_product(WarpContext& warp, const Instruction& in) {
  const auto& product = in.detail<Product>();
  const Register* left = in.info->sources().data();
  const Register* right = left + product.left.registers();
  std::array<Strip, kMaxRowStrips> rows;
  std::array<Strip, 2> columns;
  std::array<Patch, kMaxPatches> patches;
  const std::span sums(patches.data(), product.patches());
  read_strips(warp, product.left, left, rows.data());
  read_strips(warp, product.right, right, columns.data());
  const Register* c = right + product.right.registers();
  const Register* rest = c + sums.size() * registers_per_patch(product.c);
  read_patches(warp, product.c, c, sums, product.isa);
  Operands operands{
      {rows.data(), product.left.strips}, {columns.data(), product.right.strips}, sums.data()};
  if (product.arithmetic.sparse) {
    operands.metadata = read_tile(warp, *rest++);
    operands.selector = product.selector;
  }
  std::array<StripScales, 3> scales;
  if (const unsigned blocks = product.arithmetic.scale_blocks; blocks != 0) {
    read_scales(warp, rest, blocks, std::span(scales).first(2));
    read_scales(warp, rest + kScaleSources / 2, blocks, std::span(scales).last(1));
    operands.row_scales = scales.data();
    operands.column_scales = &scales.back();
  }
  multiply(product.arithmetic, operands, product.isa);
  write_patches(warp, product.d, in.info->results().data(), sums, product.isa);
}

using Doubles = Lanes<double>;

/// Each sum is a chain of fused multiply-adds that starts from C.
class DoubleProduct {
 public:
  static void run(WarpContext& warp, const Instruction& in) {
    const auto& product = in.detail<Product>();
    std::optional<numeric::HostRounding> direction;
    if (product.rounding != Rounding::nearest_even) direction.emplace(product.rounding);
    numeric::run_with(product.isa, [&](auto /*halves*/) {
      DoubleProduct sums(warp, in);
      sums.compute([](double a, double b, double c) { return std::fma(a, b, c); });
      if (sums.has_nan()) sums.compute(numeric::multiply_add<double>);
      sums.write(warp);
    });
  }

 private:
  DoubleProduct(const WarpContext& warp, const Instruction& in)
      : in_(in), product_(in.detail<Product>()) {
    for (unsigned i = 0; i < in.info->sources().size(); ++i) {
      sources_[i] = warp.row<double>(in.info->sources()[i].slot);
      if (warp.active == kAllLanes) continue;
      for (unsigned lane = 0; lane < kWarpSize; ++lane) {
        masked_[i][lane] = has_lane(warp.active, lane) ? sources_[i][lane] : 0;
      }
      sources_[i] = masked_[i].data();
    }
  }

  /// Only then do the GPU's bits differ from the host's.
  [[nodiscard]] bool has_nan() const {
    std::int64_t nans = 0;
    for (unsigned i = 0; i < in_.info->result_count; ++i) {
      for (const double sum : results_[i]) nans |= std::isnan(sum) ? -1 : 0;
    }
    return nans != 0;
  }

  template <class MultiplyAdd>
  void compute(MultiplyAdd multiply_add) {
    const double* const* right = &sources_[product_.left.registers()];
    const double* const* c = right + product_.right.registers();
    for (unsigned i = 0; i < in_.info->result_count; ++i) {
      Doubles sums;
      numeric::copy_vectors<sizeof sums>(sums.data(), c[i]);
      for (unsigned k = 0; k < 4 * product_.left.depth; ++k) {
        const double* a = sources_[product_.left.register_of(i / 2, k / 4)] + k % 4;
        // The four lanes of a row hold every other column.
        const double* column = right[k / 4] + i % 2 * 4 + k % 4;
        const std::array b = {column[0], column[8], column[16], column[24]};
#pragma GCC unroll 8
        for (unsigned first = 0; first < kWarpSize; first += 4) {
          for (unsigned j = 0; j < 4; ++j) {
            sums[first + j] = multiply_add(a[first], b[j], sums[first + j]);
          }
        }
      }
      numeric::copy_vectors<sizeof sums>(results_[i].data(), sums.data());
    }
  }

  void write(const WarpContext& warp) const {
    for (unsigned i = 0; i < in_.info->result_count; ++i) {
      write_lanes(warp, in_.slot(i), results_[i]);
    }
  }

  /// m16n8k16 has 8 registers of A, 4 of B and 4 of C.
  static constexpr unsigned kMaxSources = 16;

  const Instruction& in_;
  const Product& product_;
  std::array<const double*, kMaxSources> sources_;
  /// Lanes that take no part read as zeros.
  std::array<Doubles, kMaxSources> masked_;
  std::array<Doubles, 4> results_;
};

/// Volta's m8n8k4: four products at once, each on two groups of four lanes that lie 16 apart.
/// Later GPUs compute it with ordinary f32 instructions.
class QuadProduct {
 public:
  struct Mode {
    bool a_by_rows = true;
    bool b_by_rows = false;
    Element c = Element::f32;
    Element d = Element::f32;
  };

  static void run(WarpContext& warp, const Instruction& in) {
    QuadProduct(warp, in).write(warp, in);
  }

 private:
  static constexpr unsigned kFirstB = 2;
  static constexpr unsigned kFirstC = 4;

  QuadProduct(const WarpContext& warp, const Instruction& in) : mode_(in.mode<Mode>()) {
    Tile* tile = sources_.data();
    for (const Register reg : in.info->sources()) *tile++ = read_tile(warp, reg);
  }

  void write(const WarpContext& warp, const Instruction& in) const {
    const bool is_half = mode_.d == Element::f16;
    std::array<Tile, 8> results{};
    for (unsigned lane = 0; lane < kWarpSize; ++lane) {
      for (unsigned i = 0; i < 8; ++i) {
        const unsigned row = lane / 16 * 4 + (is_half ? lane % 4 : (lane & 1) + (i & 2));
        const unsigned column = is_half ? i : (i & 5) + (lane & 2);
        const float c = mode_.c == Element::f16 ? half(kFirstC, lane_of(lane, row), column)
                                                : numeric::float_of(sources_[kFirstC + i][lane]);
        const float sum = numeric::add(dot(lane, row, column), c);
        results[is_half ? i / 2 : i][lane] |=
            is_half ? numeric::narrow(numeric::kF16, sum) << (i % 2 * 16) : numeric::bits_of(sum);
      }
    }
    const Tile* tile = results.data();
    for (const Register reg : in.info->results()) write_tile(warp, reg, *tile++);
  }

  [[nodiscard]] float dot(unsigned lane, unsigned row, unsigned column) const {
    float sum = mode_.d == Element::f16 ? -0.0F : 0.0F;
    for (unsigned k = 0; k < 4; ++k) {
      // Products of halves are exact.
      sum += factor(0, mode_.a_by_rows, lane, row, k) *
             factor(kFirstB, !mode_.b_by_rows, lane, column, k);
    }
    return sum;
  }

  [[nodiscard]] float factor(unsigned first, bool along_k, unsigned lane, unsigned line,
                             unsigned k) const {
    return along_k ? half(first, lane_of(lane, line), k)
                   : half(first, lane_of(lane, (line & 4) + k), line % 4);
  }

  [[nodiscard]] float half(unsigned first, unsigned lane, unsigned index) const {
    return numeric::widen(numeric::kF16,
                          sources_[first + index / 2][lane] >> (index % 2 * 16) & 0xffff);
  }

  /// Member 0 to 7 of the lanes that work with `lane`.
  static unsigned lane_of(unsigned lane, unsigned member) {
    return (lane & 12) + member % 4 + member / 4 * 16;
  }

  Mode mode_;
  std::array<Tile, 12> sources_{};
};

void emit_quad_product(Decoder& decoder, QuadProduct::Mode mode) {
  decoder.expect_operands(4);
  if (mode.c == Element::f32 && mode.d != Element::f32) decoder.reject("an f32 C needs an f32 D");
  Values sources = fragment_sources(decoder, 1, Element::f16, 2);
  append(sources, fragment_sources(decoder, 2, Element::f16, 2));
  append(sources, fragment_sources(decoder, 3, mode.c, 4 * registers_per_patch(mode.c)));
  Values results = fragment_results(decoder, 0, mode.d, 4 * registers_per_patch(mode.d));
  decoder
      .emit(straight<QuadProduct::run>, Effects::collective(UndefinedBits::multiplied),
            std::move(results), std::move(sources))
      .with_mode(mode);
}

/// The scales' operands start at `first`.
void add_scales(Decoder& decoder, std::size_t first, Values& sources) {
  for (const std::size_t operand : {first, first + 2}) {
    sources.push_back(decoder.source(operand, ptx::Type::b32));
    const Values selectors = decoder.sources(decoder.operand(operand + 1), ptx::Type::u16);
    if (selectors.size() != 2) decoder.reject("each scale needs {byte-id, thread-id}");
    append(sources, selectors);
  }
}

/// `sources` holds the multiplicands so far.
void emit_product(Decoder& decoder, Product product, Values sources) {
  Arithmetic& arithmetic = product.arithmetic;
  arithmetic.a = product.left.element;
  arithmetic.b = product.right.element;
  arithmetic.sum = product.c == Element::f16 ? product.d : product.c;
  arithmetic.depth = product.left.depth;
  expect_types(decoder, arithmetic.a, arithmetic.b, product.c);
  expect_types(decoder, arithmetic.a, arithmetic.b, product.d);
  take_integer_options(decoder, arithmetic);
  const bool is_double = arithmetic.a == Element::f64;
  if (is_double)
    product.rounding = arithmetic::take_rounding(decoder).value_or(Rounding::nearest_even);
  product.isa = decoder.isa();

  const std::size_t unscaled = arithmetic.sparse ? 6 : 4;
  decoder.expect_operands(unscaled + (arithmetic.scale_blocks != 0 ? 4 : 0));
  append(sources, fragment_sources(decoder, 3, product.c,
                                   product.patches() * registers_per_patch(product.c)));
  if (arithmetic.sparse) {
    sources.push_back(decoder.source(4, ptx::Type::b32));
    product.selector = sparsity_selector(decoder, 5, arithmetic);
  }
  if (arithmetic.scale_blocks != 0) add_scales(decoder, unscaled, sources);
  Values results =
      fragment_results(decoder, 0, product.d, product.patches() * registers_per_patch(product.d));
  decoder
      .emit(is_double ? straight<DoubleProduct::run> : straight<run_product>,
            Effects::collective(UndefinedBits::multiplied), std::move(results), std::move(sources))
      .with_detail(product);
}

bool is_mma_shape(Shape shape, Element element, bool sparse) {
  const unsigned tile = line_length(element) * (sparse ? 2 : 1);
  const bool has_short_form = !sparse && (element == Element::f64 || !is_float(element));
  return (shape == Shape{8, 8, tile} && has_short_form) || shape == Shape{16, 8, tile} ||
         shape == Shape{16, 8, 2 * tile} || (shape == Shape{16, 8, 16} && element == Element::f64);
}

/// Each generation keeps its own number of bits, and adds its own number of products in a step.
/// The H100's were measured; the others are those of MMA-Sim and of Khattak and Mikaitis's models.
void set_generation(Decoder& decoder, Element element, Arithmetic& arithmetic) {
  const unsigned capability = decoder.function().draft.program.gpu.capability;
  if (!is_float(element)) return;
  if (capability < 90) {
    arithmetic.precision = is_fp8(element) ? 13 : 24;
    arithmetic.run = line_length(element);
  } else if (is_fp8(element) && capability < 120) {
    arithmetic.emulates_fp8 = true;
    arithmetic.run = 2;
  }
}

enum class Kind : std::uint8_t { plain, f8f6f4, mxf8f6f4, mxf4, mxf4nvf4 };

void take_scaling(Decoder& decoder, Kind kind, Arithmetic& arithmetic) {
  using numeric::Scale;
  const auto scale = decoder.take<Scale>({{"ue8m0", Scale::ue8m0}, {"ue4m3", Scale::ue4m3}});
  const unsigned blocks =
      decoder.take<unsigned>({{"scale_vec::1X", 1}, {"scale_vec::2X", 2}, {"scale_vec::4X", 4}})
          .value_or(kind == Kind::mxf8f6f4 ? 1 : 2);
  if (!decoder.take("block_scale") || !scale || (blocks == 1) != (kind == Kind::mxf8f6f4)) {
    decoder.reject("it needs .block_scale, a type of scale, and as many as its kind has");
  }
  arithmetic.scale = *scale;
  arithmetic.scale_blocks = blocks;
}

void decode_mma(Decoder& decoder) {
  take_sync(decoder);
  const bool sparse = decoder.take("sp") || decoder.take("sp::ordered_metadata");
  const Shape shape = take_shape(decoder);
  const bool a_by_rows = take_layout(decoder);
  const bool b_by_rows = take_layout(decoder);
  const Kind kind = decoder
                        .take<Kind>({{"kind::f8f6f4", Kind::f8f6f4},
                                     {"kind::mxf8f6f4", Kind::mxf8f6f4},
                                     {"kind::mxf4", Kind::mxf4},
                                     {"kind::mxf4nvf4", Kind::mxf4nvf4}})
                        .value_or(Kind::plain);
  const auto take_factor = [&] {
    const Element element = take_element(decoder);
    const bool suits =
        kind >= Kind::mxf4 ? element == Element::e2m1 : kind == Kind::plain || is_fp8(element);
    if (!suits) decoder.reject("its types do not suit its kind");
    return kind >= Kind::mxf4 ? Element::packed_e2m1 : element;
  };
  const Element d = take_element(decoder);
  const Element a = take_factor();
  const Element b = take_factor();
  const Element c = take_element(decoder);
  if (a == Element::f16 && shape == Shape{8, 8, 4} && !sparse) {
    expect_types(decoder, a, b, c);
    expect_types(decoder, a, b, d);
    return emit_quad_product(decoder, {a_by_rows, b_by_rows, c, d});
  }
  if (!a_by_rows || b_by_rows || !is_mma_shape(shape, a, sparse)) {
    decoder.reject("there is no such shape or layout for this type");
  }
  Product product{Multiplicand::left(a, shape.m, sparse ? shape.k / 2 : shape.k),
                  Multiplicand::right(b, shape.n, shape.k), c, d};
  product.arithmetic.sparse = sparse;
  set_generation(decoder, a, product.arithmetic);
  if (kind >= Kind::mxf8f6f4) {
    if (c != Element::f32 || d != c) decoder.reject("with scales its sums must be f32");
    take_scaling(decoder, kind, product.arithmetic);
    if (product.left.depth != 2) decoder.reject("there is no such shape for this kind");
  }
  Values sources = fragment_sources(decoder, 1, a, product.left.registers());
  append(sources, fragment_sources(decoder, 2, b, product.right.registers()));
  emit_product(decoder, product, std::move(sources));
}

void decode_wmma(Decoder& decoder) {
  take_sync(decoder);
  const WmmaLayout layout{take_shape(decoder)};
  // The loads have already put the fragments in order.
  std::ignore = take_layout(decoder);
  std::ignore = take_layout(decoder);
  const Element d = take_element(decoder);
  const Element second = take_element(decoder);
  // With f16 multiplicands, only D and C are named.
  const bool is_half = second == Element::f16 || second == Element::f32;
  const Element a = is_half ? Element::f16 : second;
  const Element b = is_half ? Element::f16 : take_element(decoder);
  const Element c = is_half ? second : take_element(decoder);
  if (!layout.allows_multiplicand(a)) decoder.reject("its shape does not suit its types");

  const bool a_is_left = !layout.is_transposed();
  Product product{layout.multiplicand(a_is_left, a_is_left ? a : b),
                  layout.multiplicand(!a_is_left, a_is_left ? b : a), c, d};
  set_generation(decoder, a, product.arithmetic);
  if (a == Element::tf32) product.arithmetic.run = line_length(a);
  const auto distinct_registers = [&](std::size_t operand, const Multiplicand& side) {
    Values values = fragment_sources(decoder, operand, side.element, WmmaLayout::registers(side));
    values.resize(side.registers());
    return values;
  };
  Values sources = distinct_registers(a_is_left ? 1 : 2, product.left);
  append(sources, distinct_registers(a_is_left ? 2 : 1, product.right));
  emit_product(decoder, product, std::move(sources));
}

constexpr auto kInstructions = std::to_array<InstructionSpec>({
    {"mma", decode_mma, "every type and shape; .sp, .kind and .block_scale"},
    {"wmma.mma", decode_wmma, "every shape and type, with an H100's fragment layouts"},
});

}  // namespace

std::span<const InstructionSpec> warp_product_instructions() { return kInstructions; }

}  // namespace warpstep::matrix
