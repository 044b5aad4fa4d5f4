// One warp instruction that has run, with all that it read and wrote.
#pragma once

#include <optional>
#include <vector>

#include "interpreter/execution/warp_context.hpp"

namespace warpstep::gdb {

/// One lane's bytes in one access. The pieces of an atomic are in the order of its lanes' turns,
/// and each has the bytes before and after its own turn.
struct Piece {
  ptx::Space space = ptx::Space::global;
  AccessKind kind = AccessKind::load;
  /// For shared memory, its block's place in the grid.
  std::uint64_t block = 0;
  unsigned lane = 0;
  Address address = 0;
  std::vector<std::byte> before;
  /// Empty for a load.
  std::vector<std::byte> after;
  /// Until the step is finished.
  const std::byte* place = nullptr;

  [[nodiscard]] bool is_at(const Piece& other) const {
    return space == other.space && block == other.block && address == other.address;
  }
};

/// At most 8 bytes that a step reads or writes: in a lane's register, or in one of its pieces.
struct Spot {
  std::optional<Register> reg;
  std::size_t piece = 0;
  unsigned lane = 0;
  unsigned offset = 0;
  unsigned size = 0;

  [[nodiscard]] std::uint64_t mask() const { return ~std::uint64_t{0} >> (64 - 8 * size); }
  [[nodiscard]] bool overlaps(const Spot& other) const {
    return reg == other.reg && (reg ? lane == other.lane : piece == other.piece) &&
           offset < other.offset + other.size && other.offset < offset + size;
  }
};

struct Step {
  struct Row {
    Register reg;
    Lanes<std::uint64_t> cells;
  };

  /// Call before the instruction runs.
  Step(const WarpContext& warp, const Instruction& instruction, std::uint64_t at);
  void add(const WarpContext& warp, const MemoryAccess& access);
  /// Call after it has run, and before its warp does anything else.
  void finish(const Warp& warp);
  /// Takes in the next instruction of the same statement.
  void absorb(const Step& next);

  /// The instruction, and then its callers.
  [[nodiscard]] std::vector<const Instruction*> stack() const;
  /// Nothing for a register that is no source, or no result.
  [[nodiscard]] std::optional<std::uint64_t> before(const Spot& spot) const;
  [[nodiscard]] std::optional<std::uint64_t> after(const Spot& spot) const;

  const Instruction* in;
  /// Device::position() while its statement ran.
  std::uint64_t position;
  LaneMask lanes;
  /// The calls in progress.
  unsigned depth;
  /// Those calls, from the inside out.
  std::vector<const Instruction*> callers;
  /// It does arithmetic with a float result.
  bool computes_floats;
  std::vector<Row> sources;
  std::vector<Row> results;
  std::vector<Piece> pieces;
};

/// A lane's bytes in an access, or null if they are not there.
[[nodiscard]] const std::byte* bytes_of(const WarpContext& warp, const MemoryAccess& access,
                                        unsigned lane);
[[nodiscard]] unsigned size_of(Register reg);

}  // namespace warpstep::gdb
