// ldmatrix, stmatrix and movmatrix.
#include <cstring>

#include "interpreter/access/general.hpp"
#include "interpreter/instructions/matrix/fragment.hpp"
#include "interpreter/instructions/matrix/tables.hpp"
#include "interpreter/memory/address_map.hpp"

namespace warpstep::matrix {
namespace {

using ptx::Space;

constexpr unsigned kLineBytes = sizeof(Tile) / kLines;

enum class Form : std::uint8_t {
  m8n8,
  transposed_m8n8,
  // The rest have bytes.
  m8n16,
  transposed_m16n16,
  transposed_m16n8,
};

struct TileMove {
  Space space = Space::generic;
  /// Of tiles, so two for each m16n16 matrix.
  std::uint8_t count = 1;
  Form form = Form::m8n8;
  /// Under 8, a line's sixteen elements are packed in memory, and each gets a byte.
  std::uint8_t element_bits = 8;
  /// `.s8.s4`, whose lines have no padding.
  bool extends_sign = false;

  /// Those that hold elements.
  [[nodiscard]] std::uint8_t line_bytes() const { return 2 * element_bits; }
};

using Bytes = std::array<std::uint8_t, sizeof(Tile)>;

void expand(std::byte* line, TileMove move) {
  __uint128_t packed = 0;
  std::memcpy(&packed, line, kLineBytes);
  const unsigned sign = move.extends_sign ? 1U << (move.element_bits - 1) : 0;
  for (unsigned i = 0; i < kLineBytes; ++i, packed >>= move.element_bits) {
    const unsigned bits = static_cast<unsigned>(packed) & ((1U << move.element_bits) - 1);
    line[i] = static_cast<std::byte>((bits ^ sign) - sign);
  }
}

/// Two tiles are sixteen lines of sixteen bytes. Their columns become the lines.
void transpose_bytes(Tile* tiles) {
  std::array<std::uint8_t, 2 * sizeof(Tile)> old;
  std::memcpy(old.data(), tiles, old.size());
  auto* bytes = reinterpret_cast<std::uint8_t*>(tiles);
  for (unsigned i = 0; i < old.size(); ++i)
    bytes[i] = old[i % kLineBytes * kLineBytes + i / kLineBytes];
}

/// A lane has two columns of a row, and then the same of the row 8 below. Columns become lines.
Tile transposed_m16n8(const Tile& tile) {
  const auto bytes = std::bit_cast<Bytes>(tile);
  Bytes lines;
  for (unsigned i = 0; i < bytes.size(); ++i) {
    const unsigned lane = i / 4;
    lines[(lane % 4 * 2 + i % 2) * kLineBytes + lane / 4 + i / 2 % 2 * 8] = bytes[i];
  }
  return std::bit_cast<Tile>(lines);
}

/// Lane n gives the address of line n % 8 of tile n / 8. Returns the lanes that gave one.
LaneMask access_lines(WarpContext& warp, const Instruction& in, AccessKind kind,
                      LanePointers& lines) {
  const auto move = in.mode<TileMove>();
  const LaneMask lanes = warp.active & first_lanes(move.count * kLines);
  const auto* addresses = warp.row<Address>(in.info->sources().front().slot);
  for (const unsigned lane : EachLane{move.space == Space::generic ? lanes : 0}) {
    if (space_of(addresses[lane]) != Space::shared) {
      warp.fault(Fault::Kind::illegal_address, lane, "a matrix row must be in shared memory",
                 addresses[lane]);
    }
  }
  lines =
      access_lanes(warp,
                   {.space = move.space,
                    .kind = kind,
                    .alignment = move.extends_sign ? move.line_bytes() : std::uint8_t{kLineBytes},
                    .size = move.line_bytes()},
                   lanes, addresses);
  return lanes;
}

std::byte* line_in(Strip& tiles, unsigned lane) {
  return reinterpret_cast<std::byte*>(tiles.data()) + std::size_t{lane} * kLineBytes;
}

void load_tiles(WarpContext& warp, const Instruction& in) {
  LanePointers lines;
  Strip tiles{};
  const auto move = in.mode<TileMove>();
  for (const unsigned lane : EachLane{access_lines(warp, in, AccessKind::load, lines)}) {
    if (move.element_bits == 8) {
      std::memcpy(line_in(tiles, lane), lines[lane], kLineBytes);
    } else {
      std::memcpy(line_in(tiles, lane), lines[lane], move.line_bytes());
      expand(line_in(tiles, lane), move);
    }
  }
  for (unsigned i = 0; i < move.count; ++i) {
    if (move.form == Form::transposed_m16n16 && i % 2 == 0) transpose_bytes(&tiles[i]);
    write_tile(warp, in.info->operands[i],
               move.form == Form::transposed_m8n8 ? transposed(tiles[i]) : tiles[i]);
  }
}

void store_tiles(WarpContext& warp, const Instruction& in) {
  const auto move = in.mode<TileMove>();
  Strip tiles{};
  for (unsigned i = 0; i < move.count; ++i) {
    const Tile tile = read_tile(warp, in.info->operands[1 + i]);
    tiles[i] = move.form == Form::m8n8              ? tile
               : move.form == Form::transposed_m8n8 ? transposed(tile)
                                                    : transposed_m16n8(tile);
  }
  LanePointers lines;
  for (const unsigned lane : EachLane{access_lines(warp, in, AccessKind::store, lines)}) {
    std::memcpy(lines[lane], line_in(tiles, lane), kLineBytes);
  }
}

void transpose_tile(WarpContext& warp, const Instruction& in) {
  write_tile(warp, in.info->operands[0], transposed(read_tile(warp, in.info->operands[1])));
}

/// `byte_forms` are those that the instruction has besides m8n8.
TileMove take_tile_move(Decoder& decoder,
                        std::initializer_list<std::pair<std::string_view, Form>> byte_forms) {
  take_sync(decoder);
  decoder.expect_operands(2);
  TileMove move{decoder.take_space(),
                decoder.take<std::uint8_t>({{"x1", 1}, {"x2", 2}, {"x4", 4}}).value_or(1)};
  if (move.space != Space::generic && move.space != Space::shared)
    decoder.reject("it needs shared memory");
  const bool transposes = decoder.take("trans");
  if (decoder.take("m8n8") && decoder.take("b16")) {
    move.form = transposes ? Form::transposed_m8n8 : Form::m8n8;
    return move;
  }
  const std::optional<Form> form = decoder.take(byte_forms);
  if (!form || transposes == (form == Form::m8n16)) decoder.reject("there is no such shape");
  move.form = *form;
  if (form == Form::transposed_m16n16) move.count *= 2;
  if (move.count > kMaxDepth) decoder.reject("it moves too many matrices");
  if (form != Form::transposed_m16n8 && decoder.take("b8x16")) {
    move.element_bits = decoder.take("b6x16_p32") ? 6 : 4;
    if (move.element_bits == 4 && !decoder.take("b4x16_p64"))
      decoder.reject("its source's format is missing");
  } else if (form == Form::m8n16 && decoder.take("s8") && decoder.take("s4")) {
    move.element_bits = 4;
    move.extends_sign = true;
  } else if (form == Form::m8n16 || !decoder.take("b8")) {
    decoder.reject("its type does not suit its shape");
  }
  return move;
}

void decode_ldmatrix(Decoder& decoder) {
  const TileMove move =
      take_tile_move(decoder, {{"m8n16", Form::m8n16}, {"m16n16", Form::transposed_m16n16}});
  const Value address = decoder.address(decoder.operand(1), move.space);
  Values results = fragment_results(decoder, 0, Element::f16, move.count);
  decoder
      .emit(straight<load_tiles>, move_effects(MemoryUse::load, 1), std::move(results), {address})
      .with_mode(move);
}

void decode_stmatrix(Decoder& decoder) {
  const TileMove move = take_tile_move(decoder, {{"m16n8", Form::transposed_m16n8}});
  Values sources = {decoder.address(decoder.operand(0), move.space)};
  append(sources, fragment_sources(decoder, 1, Element::f16, move.count));
  decoder.emit(straight<store_tiles>, move_effects(MemoryUse::store, 1), {}, std::move(sources))
      .with_mode(move);
}

void decode_movmatrix(Decoder& decoder) {
  if (take_tile_move(decoder, {}).form == Form::m8n8) decoder.reject("it needs .trans");
  const Value source = decoder.source(1, ptx::Type::b32);
  decoder.emit(straight<transpose_tile>, Effects::collective(UndefinedBits::rearranged),
               {decoder.destination(0, ptx::Type::b32)}, {source});
}

constexpr auto kInstructions = std::to_array<InstructionSpec>({
    {"ldmatrix", decode_ldmatrix, "every shape, of 16, 8, 6 and 4 bits"},
    {"stmatrix", decode_stmatrix, "m8n8 of b16, m16n8 of b8"},
    {"movmatrix", decode_movmatrix, "all forms"},
});

}  // namespace

std::span<const InstructionSpec> move_instructions() { return kInstructions; }

}  // namespace warpstep::matrix
