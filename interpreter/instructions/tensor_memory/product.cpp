#include "interpreter/instructions/tensor_memory/product.hpp"

#include "interpreter/instructions/matrix/product.hpp"

namespace warpstep::tmem {
namespace {

using matrix::Element;
using matrix::kLines;
using matrix::Patch;
using matrix::Strip;
using matrix::StripScales;

constexpr unsigned kWordBytes = sizeof(std::uint32_t);
constexpr unsigned kLineWords = kLineBytes / kWordBytes;

unsigned scale_count(const Product& product) {
  return product.form.scales * product.shape.depth / 2;
}

/// Scales lie in one column for each 32 rows of A, or columns of B. Those that do not fit in their
/// word go on this many columns further.
unsigned scale_pitch(unsigned count) { return count > kLanes ? 8 : 4; }

bool has_wide_elements(const Product& product) { return bits_in(*product.shape.a.element) > 8; }

/// What one quarter of one block multiplies.
class Quarter {
 public:
  Quarter(const Product& product, unsigned member, unsigned index, Cells& cells,
          std::span<const Row> shared_a, std::span<const Row> all_b)
      : rows(product.quarter_rows()),
        columns(product.shape.n / product.parts()),
        product_(product),
        cells_(cells),
        base_(index * kWarpSize),
        first_lane_(base_ + product.d.lane),
        first_row_(index % (kQuarters / product.parts()) * rows),
        first_column_(index / (kQuarters / product.parts()) * columns),
        disabled_(product.disabled[member][index] >> product.d.lane),
        shared_a_(shared_a),
        all_b_(all_b) {}

  [[nodiscard]] Row a(unsigned row) const {
    const Place* place = std::get_if<Place>(&product_.a);
    if (place == nullptr) return shared_a_[first_row_ + row];
    Row words{};
    std::memcpy(words.data(), &cells_.at(first_lane_ + row, place->column),
                std::size_t{product_.shape.depth} * kLineBytes);
    return words;
  }
  [[nodiscard]] const Row& b(unsigned column) const { return all_b_[first_column_ + column]; }
  /// Null if it is to stay as it is.
  [[nodiscard]] std::uint32_t* d(unsigned row) const {
    return has_lane(disabled_, row) ? nullptr : &cells_.at(first_lane_ + row, product_.d.column);
  }

  /// The indices for one of the two lines of a sparse row. With wide elements they take 16 bits,
  /// and rows that are 8 apart share their two lanes.
  [[nodiscard]] std::uint32_t metadata(unsigned row, unsigned line) const {
    if (!product_.shape.is_sparse) return 0;
    const unsigned column = product_.metadata.column;
    if (!has_wide_elements(product_)) return cells_.at(first_lane_ + row, column + line);
    const unsigned lane = first_lane_ + (row & ~kLines) + line * kLines;
    return cells_.at(lane, column + product_.shape.selector) >> (row / kLines % 2 * 16) & 0xffff;
  }

  [[nodiscard]] std::uint64_t a_scales(unsigned row) const {
    return scales(product_.a_scales, product_.shape.a.scale_byte, first_row_ + row, kLanes);
  }
  [[nodiscard]] std::uint64_t b_scales(unsigned column) const {
    return scales(product_.b_scales, product_.shape.b.scale_byte, column, columns);
  }

  const unsigned rows;
  const unsigned columns;

 private:
  [[nodiscard]] std::uint64_t scales(Place start, unsigned first_byte, unsigned index,
                                     unsigned count) const {
    std::uint64_t bytes = 0;
    for (unsigned scale = 0; scale < scale_count(product_); ++scale) {
      const unsigned byte = first_byte + scale;
      const unsigned column =
          start.column + index / kWarpSize + byte / kWordBytes * scale_pitch(count);
      const std::uint32_t word = cells_.at(base_ + index % kWarpSize, column);
      bytes |= std::uint64_t{word >> (byte % kWordBytes * 8) & 0xff} << (scale * 8);
    }
    return bytes;
  }

  const Product& product_;
  Cells& cells_;
  unsigned base_;
  unsigned first_lane_;
  unsigned first_row_;
  unsigned first_column_;
  LaneMask disabled_;
  std::span<const Row> shared_a_;
  std::span<const Row> all_b_;
};

template <class Visit>
void for_each_quarter(const Product& product, std::span<const Member> blocks, Visit visit) {
  std::vector<Row> b;
  for (const Member& block : blocks) product.b.read(block.lines, b);
  for (unsigned column = 0; column < b.size(); ++column) {
    if (product.zero_columns[column]) b[column] = {};
  }
  for (unsigned member = 0; member < blocks.size(); ++member) {
    std::vector<Row> a;
    if (const auto* rows = std::get_if<SharedRows>(&product.a)) rows->read(blocks[member].lines, a);
    for (unsigned index = 0; index < kQuarters; ++index) {
      visit(Quarter(product, member, index, *blocks[member].cells, a, b));
    }
  }
}

/// Rows or columns in the form that the arithmetic takes.
struct Strips {
  std::vector<Strip> strips;
  std::vector<StripScales> scales;

  explicit Strips(unsigned count) : strips(count / kLines), scales(count / kLines) {}

  void set(unsigned index, const Row& row, std::uint64_t own_scales) {
    for (std::size_t line = 0; line < row.size(); ++line) {
      std::memcpy(&strips[index / kLines][line][std::size_t{index % kLines} * kLineWords],
                  row[line].data(), kLineBytes);
    }
    scales[index / kLines][index % kLines] = own_scales;
  }
};

/// As mma.sp has it in a register, for the two strips from row `first` on.
matrix::Tile metadata_tile(const Product& product, const Quarter& quarter, unsigned first) {
  matrix::Tile tile{};
  for (unsigned row = 0; product.shape.is_sparse && row < 2 * kLines; ++row) {
    std::uint32_t* words = &tile[std::size_t{row % kLines} * kLineWords];
    for (unsigned line = 0; line < 2; ++line) {
      const std::uint32_t fields = quarter.metadata(first + row, line);
      if (has_wide_elements(product)) {
        words[line] |= fields << (row / kLines * 16);
      } else {
        words[2 * line + row / kLines] = fields;
      }
    }
  }
  return tile;
}

/// A few strips of rows of D, as patches.
class Sums {
 public:
  Sums(const Product& product, const Quarter& quarter, unsigned first_row, unsigned strips)
      : product_(product),
        quarter_(quarter),
        first_row_(first_row),
        strips_(strips),
        patches_(std::size_t{strips} * quarter.columns / kLines) {}

  [[nodiscard]] Patch* patches() { return patches_.data(); }

  void load() {
    for_each_run([](std::uint32_t* sums, const std::uint32_t* d) {
      std::memcpy(sums, d, kLines * kWordBytes);
    });
    if (product_.shape.d == Element::f16) {
      convert([](std::uint32_t bits) {
        return numeric::bits_of(numeric::widen(numeric::kF16, bits & 0xffff));
      });
    }
    if (product_.form.d_shift == 0) return;
    const auto factor = numeric::power_of_two<float>(-product_.form.d_shift);
    convert([=](std::uint32_t bits) { return numeric::bits_of(numeric::float_of(bits) * factor); });
  }

  void store() {
    if (product_.shape.d == Element::f16) {
      convert([](std::uint32_t bits) {
        return numeric::narrow(numeric::kF16, numeric::float_of(bits));
      });
    }
    for_each_run([](const std::uint32_t* sums, std::uint32_t* d) {
      std::memcpy(d, sums, kLines * kWordBytes);
    });
  }

 private:
  template <class Visit>
  void for_each_run(Visit visit) {
    for (unsigned row = 0; row < strips_ * kLines; ++row) {
      std::uint32_t* d = quarter_.d(first_row_ + row);
      for (unsigned column = 0; d != nullptr && column < quarter_.columns; column += kLines) {
        Patch& patch = patches_[column / kLines * strips_ + row / kLines];
        visit(&patch[std::size_t{row % kLines} * kLines], d + column);
      }
    }
  }

  template <class Convert>
  void convert(Convert each) {
    for (Patch& patch : patches_) std::ranges::transform(patch, patch.begin(), each);
  }

  const Product& product_;
  const Quarter& quarter_;
  unsigned first_row_;
  unsigned strips_;
  std::vector<Patch> patches_;
};

void multiply_quarter(const Product& product, const Quarter& quarter) {
  const InstructionDescriptor& shape = product.shape;
  const matrix::Arithmetic arithmetic{.a = *shape.a.element,
                                      .b = *shape.b.element,
                                      .sum = *shape.d,
                                      .depth = shape.depth,
                                      .sparse = shape.is_sparse,
                                      .negates = shape.a.is_negated != shape.b.is_negated,
                                      .saturates = shape.saturates,
                                      .scale_blocks = scale_count(product),
                                      .scale = shape.scale};
  Strips columns(quarter.columns);
  for (unsigned column = 0; column < quarter.columns; ++column) {
    columns.set(column, quarter.b(column), quarter.b_scales(column));
  }
  const unsigned step = shape.is_sparse ? 2 * kLines : quarter.rows;
  for (unsigned first = 0; first < quarter.rows; first += step) {
    Strips rows(step);
    for (unsigned row = 0; row < step; ++row) {
      rows.set(row, quarter.a(first + row), quarter.a_scales(first + row));
    }
    Sums sums(product, quarter, first, step / kLines);
    if (product.accumulates) sums.load();
    matrix::multiply(arithmetic,
                     {.rows = rows.strips,
                      .columns = columns.strips,
                      .sums = sums.patches(),
                      .metadata = metadata_tile(product, quarter, first),
                      .row_scales = rows.scales.data(),
                      .column_scales = columns.scales.data()},
                     product.form.isa);
    sums.store();
  }
}

void spread_in_quarter(const Product& product, const Quarter& quarter) {
  const std::uint32_t sum_bits = product.shape.d == Element::f16 ? 0xffff : ~0U;
  const std::uint32_t kept_bits = product.accumulates ? sum_bits : 0;
  std::array<std::uint32_t, kMaxN> columns{};
  for (unsigned column = 0; column < quarter.columns; ++column) {
    columns[column] = quarter.b(column) != Row{} || quarter.b_scales(column) != 0 ? 1 : 0;
  }
  for (unsigned row = 0; row < quarter.rows; ++row) {
    const bool is_spoilt = quarter.a(row) != Row{} || quarter.a_scales(row) != 0 ||
                           (quarter.metadata(row, 0) | quarter.metadata(row, 1)) != 0;
    std::uint32_t* d = quarter.d(row);
    for (unsigned column = 0; d != nullptr && column < quarter.columns; ++column) {
      d[column] = is_spoilt | ((columns[column] | (d[column] & kept_bits)) != 0) ? sum_bits : 0;
    }
  }
}

}  // namespace

unsigned Product::parts() const {
  const bool fills_lanes = form.is_weight_stationary || (form.members == 2 && !form.is_sparse);
  return fills_lanes ? kLanes * form.members / shape.m : 1;
}

unsigned Product::quarter_rows() const { return shape.m / form.members * parts() / kQuarters; }

void Product::add_areas(std::uint32_t rank, unsigned member, std::vector<Area>& areas) const {
  const LaneMask own = first_lanes(quarter_rows()) << d.lane;
  const LaneSet lanes = {own, own, own, own};
  const unsigned columns = shape.n / parts();
  LaneSet enabled = lanes;
  for (unsigned index = 0; index < kQuarters; ++index) enabled[index] &= ~disabled[member][index];
  if (accumulates) areas.push_back({rank, enabled, d.column, columns});
  if (const Place* place = std::get_if<Place>(&a)) {
    areas.push_back({rank, lanes, place->column, shape.depth * kLineWords});
  }
  if (shape.is_sparse) {
    areas.push_back(has_wide_elements(*this)
                        ? Area{rank, lanes, metadata.column + shape.selector, 1}
                        : Area{rank, lanes, metadata.column, 2});
  }
  const auto add_scales = [&](Place start, unsigned first_byte, unsigned count) {
    for (unsigned word = 0; word * kWordBytes < first_byte + scale_count(*this); ++word) {
      areas.push_back({rank, kEveryLane, start.column + word * scale_pitch(count),
                       (count + kWarpSize - 1) / kWarpSize});
    }
  };
  if (form.scales != 0) {
    add_scales(a_scales, shape.a.scale_byte, shape.m / form.members);
    add_scales(b_scales, shape.b.scale_byte, columns);
  }
  areas.push_back({rank, enabled, d.column, columns, true});
}

void Product::multiply(std::span<const Member> blocks) const {
  for_each_quarter(*this, blocks, [&](const Quarter& each) { multiply_quarter(*this, each); });
}

void Product::spread_undefined(std::span<const Member> blocks) const {
  for_each_quarter(*this, blocks, [&](const Quarter& each) { spread_in_quarter(*this, each); });
}

}  // namespace warpstep::tmem
