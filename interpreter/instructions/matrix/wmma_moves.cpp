// wmma.load and wmma.store.
#include <cstring>
#include <utility>

#include "interpreter/access/general.hpp"
#include "interpreter/execution/row_operations.hpp"
#include "interpreter/instructions/matrix/tables.hpp"
#include "interpreter/instructions/matrix/wmma_layout.hpp"

namespace warpstep::matrix {
namespace {

using ptx::Space;

/// Bytes of one register that lie together in memory.
struct Part {
  unsigned reg = 0;
  unsigned first_byte = 0;
  /// The place of lane 0's bytes: the line, and the element in that line.
  unsigned line = 0;
  unsigned element = 0;
};

/// Its sources are the address, the stride, and what it stores.
struct FragmentMove {
  Space space = Space::generic;
  Element element = Element::f16;
  /// Whether the elements of a line follow each other in memory. If not, those of a column do.
  bool lines_are_contiguous = true;
  /// Elements from one lane of a line to the next.
  unsigned lane_step = 0;
  std::uint8_t part_size = 0;
  std::vector<Part> parts;
  /// The matrix in memory: its rows or columns, which lie a stride apart.
  unsigned runs = 0;
  unsigned run_bytes = 0;

  [[nodiscard]] unsigned register_size() const { return ptx::size_of(register_type(element)); }

  void add_register(unsigned reg, unsigned line, unsigned first_element) {
    part_size =
        static_cast<std::uint8_t>(lines_are_contiguous ? register_size() : bits_in(element) / 8);
    for (unsigned i = 0; i * part_size < register_size(); ++i) {
      parts.push_back({reg, i * part_size, line, first_element + i});
    }
  }
};

/// A fragment has up to 8 registers of 2 parts, or 4 of 4.
using PartPointers = std::array<LanePointers, 16>;

void access_parts(WarpContext& warp, const Instruction& in, AccessKind kind,
                  PartPointers& pointers) {
  const auto& move = in.detail<FragmentMove>();
  const auto* bases = warp.row<Address>(in.info->sources()[0].slot);
  const auto* strides = warp.row<std::int32_t>(in.info->sources()[1].slot);
  const std::int64_t bits = bits_in(move.element);
  Lanes<Address> origins;
  for (unsigned lane = 0; lane < kWarpSize; ++lane) {
    const std::int64_t line = lane / 4;
    const std::int64_t element = std::int64_t{lane % 4} * move.lane_step;
    const std::int64_t index =
        move.lines_are_contiguous ? line * strides[lane] + element : element * strides[lane] + line;
    origins[lane] = bases[lane] + (index * bits >> 3);
  }
  const AccessMode mode{
      .space = move.space, .kind = kind, .alignment = move.part_size, .size = move.part_size};
  LanePointers* next = pointers.data();
  for (const Part& part : move.parts) {
    const std::int64_t major = move.lines_are_contiguous ? part.line : part.element;
    const std::int64_t minor = move.lines_are_contiguous ? part.element : part.line;
    Lanes<Address> addresses;
    for (unsigned lane = 0; lane < kWarpSize; ++lane) {
      addresses[lane] = origins[lane] + ((major * strides[lane] + minor) * bits >> 3);
    }
    *next++ = access_lanes(warp, mode, warp.active, addresses.data());
  }
}

/// The shortcut for a whole warp that names one matrix.
std::optional<LanePointers> access_runs(WarpContext& warp, const Instruction& in, AccessKind kind) {
  const auto& move = in.detail<FragmentMove>();
  const auto* bases = warp.row<Address>(in.info->sources()[0].slot);
  const auto* strides = warp.row<std::int32_t>(in.info->sources()[1].slot);
  const std::int64_t pitch_bits = std::int64_t{strides[0]} * bits_in(move.element);
  if (warp.active != kAllLanes || pitch_bits % 8 != 0 || !is_uniform(bases) ||
      !is_uniform(strides)) {
    return std::nullopt;
  }
  const AccessMode mode{.space = move.space,
                        .kind = kind,
                        .alignment = move.part_size,
                        .size = static_cast<std::uint16_t>(move.run_bytes)};
  return try_access_runs(warp, mode, bases[0], pitch_bits / 8, move.runs);
}

template <bool Loads, std::size_t Size>
void move_bytes(std::byte* cell, std::byte* memory) {
  std::memcpy(Loads ? cell : memory, Loads ? memory : cell, Size);
}

template <bool Loads>
std::byte* cells_of(const WarpContext& warp, const Instruction& in, const Part& part) {
  return warp.row<std::byte>(in.slot(Loads ? part.reg : 2 + part.reg)) + part.first_byte;
}

template <bool Loads, std::size_t Size>
void move_runs(WarpContext& warp, const Instruction& in, const LanePointers& runs) {
  constexpr std::size_t kCell = std::max<std::size_t>(Size, 4);
  const auto& move = in.detail<FragmentMove>();
  const std::size_t bits = bits_in(move.element);
  const std::size_t step = move.lane_step;
  const bool along_runs = move.lines_are_contiguous;
  for (const Part part : move.parts) {
    std::byte* cells = cells_of<Loads>(warp, in, part);
    const std::size_t skip = (along_runs ? part.element : part.line) * bits / 8;
    std::byte* const* first = &runs[along_runs ? part.line : part.element];
    if (along_runs && step * bits == 8 * kCell) {
#pragma GCC unroll 8
      for (std::size_t line = 0; line < kLines; ++line) {
        move_bytes<Loads, 4 * kCell>(cells + line * 4 * kCell, first[line] + skip);
      }
    } else if (Loads && Size == 2) {
      // The two parts of a register make one tile on its side.
      if (part.first_byte != 0) continue;
      Tile tile;
      for (std::size_t i = 0; i < kLines; ++i) std::memcpy(&tile[4 * i], first[i] + skip, 16);
      std::memcpy(cells, transposed(tile).data(), sizeof tile);
    } else {
      for (std::size_t j = 0; j < 4; ++j) {
        std::byte* const run = along_runs ? nullptr : first[j * step] + skip;
#pragma GCC unroll 8
        for (std::size_t line = 0; line < kLines; ++line) {
          move_bytes<Loads, Size>(
              cells + (4 * line + j) * kCell,
              along_runs ? first[line] + skip + j * step * Size : run + line * Size);
        }
      }
    }
  }
}

template <bool Loads, std::size_t Size>
void move_fragment(WarpContext& warp, const Instruction& in) {
  constexpr AccessKind kKind = Loads ? AccessKind::load : AccessKind::store;
  if (const auto runs = access_runs(warp, in, kKind))
    return move_runs<Loads, Size>(warp, in, *runs);
  const auto& move = in.detail<FragmentMove>();
  PartPointers pointers;
  access_parts(warp, in, kKind, pointers);
  const std::size_t cell_size = move.register_size();
  const LanePointers* memory = pointers.data();
  for (const Part& part : move.parts) {
    std::byte* cells = cells_of<Loads>(warp, in, part);
    for (const unsigned lane : EachLane{warp.active}) {
      move_bytes<Loads, Size>(cells + lane * cell_size, (*memory)[lane]);
    }
    ++memory;
  }
}

template <bool Loads>
Handler fragment_handler(unsigned part_size) {
  constexpr std::array kHandlers = {
      straight<move_fragment<Loads, 1>>, straight<move_fragment<Loads, 2>>,
      straight<move_fragment<Loads, 4>>, straight<move_fragment<Loads, 8>>};
  return kHandlers[std::countr_zero(part_size)];
}

/// Each returns the number of distinct registers.
unsigned lay_out_multiplicand(FragmentMove& move, const Multiplicand& layout) {
  move.lane_step = line_length(move.element) / 4;
  for (unsigned strip = 0; strip < layout.strips; ++strip) {
    for (unsigned tile = 0; tile < layout.depth; ++tile) {
      move.add_register(layout.register_of(strip, tile), strip * kLines,
                        tile * line_length(move.element));
    }
  }
  return layout.registers();
}

unsigned lay_out_sums(FragmentMove& move, Shape shape) {
  move.lane_step = 2;
  unsigned reg = 0;
  for (unsigned column = 0; column < std::min(shape.m, shape.n); column += kLines) {
    for (unsigned row = 0; row < std::max(shape.m, shape.n); row += kLines) {
      for (unsigned i = 0; i < registers_per_patch(move.element); ++i)
        move.add_register(reg++, row, column + i);
    }
  }
  return reg;
}

enum class Matrix : std::uint8_t { a, b, c, d };

/// The address, and the stride, which by default is the length of a row or column.
Values locate(Decoder& decoder, std::size_t address, Space space, unsigned default_stride) {
  decoder.expect_operands(2, 3);
  return {decoder.address(decoder.operand(address), space),
          decoder.operand_count() == 3 ? decoder.source(2, ptx::Type::u32)
                                       : decoder.constant(default_stride, Width::word)};
}

void emit_fragment_load(Decoder& decoder, FragmentMove move, Values sources, unsigned distinct,
                        unsigned count) {
  const Values results = fragment_results(decoder, 0, move.element, count);
  const Handler run = fragment_handler<true>(move.part_size);
  decoder
      .emit(run, move_effects(MemoryUse::load, 2), {results.begin(), results.begin() + distinct},
            std::move(sources))
      .with_detail(std::move(move));
  for (unsigned i = distinct; i < count; ++i) decoder.emit_copy(results[i], results[i % distinct]);
}

void decode_fragment_move(Decoder& decoder, Matrix matrix) {
  take_sync(decoder);
  const WmmaLayout layout{take_shape(decoder)};
  const Shape shape = layout.shape;
  const bool by_rows = take_layout(decoder);
  const bool holds_sums = matrix >= Matrix::c;
  const bool lines_are_rows = holds_sums ? !layout.is_transposed() : matrix == Matrix::a;
  FragmentMove move{decoder.take_space(), take_element(decoder), by_rows == lines_are_rows};
  if (!(holds_sums ? layout.allows_sums(move.element) : layout.allows_multiplicand(move.element)) ||
      (bits_in(move.element) < 8 && !move.lines_are_contiguous)) {
    decoder.reject("its shape or layout does not suit its type");
  }
  const unsigned rows = matrix == Matrix::b ? shape.k : shape.m;
  const unsigned columns = matrix == Matrix::a ? shape.k : shape.n;
  move.runs = by_rows ? rows : columns;
  move.run_bytes = (by_rows ? columns : rows) * bits_in(move.element) / 8;
  Values sources =
      locate(decoder, matrix == Matrix::d ? 0 : 1, move.space, by_rows ? columns : rows);
  if (!holds_sums) {
    const Multiplicand side = layout.multiplicand(matrix == Matrix::a, move.element);
    const unsigned distinct = lay_out_multiplicand(move, side);
    return emit_fragment_load(decoder, std::move(move), std::move(sources), distinct,
                              WmmaLayout::registers(side));
  }
  const unsigned count = lay_out_sums(move, shape);
  if (matrix == Matrix::c)
    return emit_fragment_load(decoder, std::move(move), std::move(sources), count, count);
  append(sources, fragment_sources(decoder, 1, move.element, count));
  const Handler run = fragment_handler<false>(move.part_size);
  decoder.emit(run, move_effects(MemoryUse::store, 2), {}, std::move(sources))
      .with_detail(std::move(move));
}

void decode_wmma_load(Decoder& decoder) {
  const auto matrix = decoder.take<Matrix>({{"a", Matrix::a}, {"b", Matrix::b}, {"c", Matrix::c}});
  if (!matrix) decoder.reject("it needs .a, .b or .c");
  decode_fragment_move(decoder, *matrix);
}

void decode_wmma_store(Decoder& decoder) {
  decoder.take("d");
  decode_fragment_move(decoder, Matrix::d);
}

constexpr auto kInstructions = std::to_array<InstructionSpec>({
    {"wmma.load", decode_wmma_load, "every shape, type and layout"},
    {"wmma.store", decode_wmma_store, "every shape, type and layout"},
});

}  // namespace

std::span<const InstructionSpec> wmma_move_instructions() { return kInstructions; }

}  // namespace warpstep::matrix
