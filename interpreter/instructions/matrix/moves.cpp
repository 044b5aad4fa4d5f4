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

struct TileMove {
  Space space = Space::generic;
  std::uint8_t count = 1;
  bool transposes = false;
};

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
  lines = access_lanes(
      warp, {.space = move.space, .kind = kind, .alignment = kLineBytes, .size = kLineBytes}, lanes,
      addresses);
  return lanes;
}

std::byte* line_in(Strip& tiles, unsigned lane) {
  return reinterpret_cast<std::byte*>(tiles.data()) + std::size_t{lane} * kLineBytes;
}

void load_tiles(WarpContext& warp, const Instruction& in) {
  LanePointers lines;
  Strip tiles{};
  for (const unsigned lane : EachLane{access_lines(warp, in, AccessKind::load, lines)}) {
    std::memcpy(line_in(tiles, lane), lines[lane], kLineBytes);
  }
  const auto move = in.mode<TileMove>();
  for (unsigned i = 0; i < move.count; ++i) {
    write_tile(warp, in.info->operands[i], move.transposes ? transposed(tiles[i]) : tiles[i]);
  }
}

void store_tiles(WarpContext& warp, const Instruction& in) {
  const auto move = in.mode<TileMove>();
  Strip tiles{};
  for (unsigned i = 0; i < move.count; ++i) {
    const Tile tile = read_tile(warp, in.info->operands[1 + i]);
    tiles[i] = move.transposes ? transposed(tile) : tile;
  }
  LanePointers lines;
  for (const unsigned lane : EachLane{access_lines(warp, in, AccessKind::store, lines)}) {
    std::memcpy(lines[lane], line_in(tiles, lane), kLineBytes);
  }
}

void transpose_tile(WarpContext& warp, const Instruction& in) {
  write_tile(warp, in.info->operands[0], transposed(read_tile(warp, in.info->operands[1])));
}

TileMove take_tile_move(Decoder& decoder) {
  take_sync(decoder);
  if (!decoder.take("m8n8") || !decoder.take("b16")) decoder.reject("sm_90 has only .m8n8 of .b16");
  decoder.expect_operands(2);
  const TileMove move{decoder.take_space(),
                      decoder.take<std::uint8_t>({{"x1", 1}, {"x2", 2}, {"x4", 4}}).value_or(1),
                      decoder.take("trans")};
  if (move.space != Space::generic && move.space != Space::shared)
    decoder.reject("it needs shared memory");
  return move;
}

void decode_ldmatrix(Decoder& decoder) {
  const TileMove move = take_tile_move(decoder);
  const Value address = decoder.address(decoder.operand(1), move.space);
  Values results = fragment_results(decoder, 0, Element::f16, move.count);
  decoder
      .emit(straight<load_tiles>, move_effects(MemoryUse::load, 1), std::move(results), {address})
      .with_mode(move);
}

void decode_stmatrix(Decoder& decoder) {
  const TileMove move = take_tile_move(decoder);
  Values sources = {decoder.address(decoder.operand(0), move.space)};
  append(sources, fragment_sources(decoder, 1, Element::f16, move.count));
  decoder.emit(straight<store_tiles>, move_effects(MemoryUse::store, 1), {}, std::move(sources))
      .with_mode(move);
}

void decode_movmatrix(Decoder& decoder) {
  if (!take_tile_move(decoder).transposes) decoder.reject("it needs .trans");
  const Value source = decoder.source(1, ptx::Type::b32);
  decoder.emit(straight<transpose_tile>, Effects::collective(UndefinedBits::rearranged),
               {decoder.destination(0, ptx::Type::b32)}, {source});
}

constexpr auto kInstructions = std::to_array<InstructionSpec>({
    {"ldmatrix", decode_ldmatrix, "m8n8 of b16; .x1, .x2, .x4, .trans"},
    {"stmatrix", decode_stmatrix, "m8n8 of b16; .x1, .x2, .x4, .trans"},
    {"movmatrix", decode_movmatrix, "all forms"},
});

}  // namespace

std::span<const InstructionSpec> move_instructions() { return kInstructions; }

}  // namespace warpstep::matrix
