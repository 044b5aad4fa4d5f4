#pragma once

#include "gdbstub/target/target.hpp"

namespace warpstep::gdb {

/// Where a value lies. Unlike gdb's addresses, it means the same at every moment.
struct Location {
  /// Generic stands for a register.
  ptx::Space space = ptx::Space::global;
  /// In that space, or in the register's cell.
  timeline::Range range;
  /// For shared memory any thread of the block, and for local memory and registers the thread.
  LaneId owner;
  Register reg;
  /// For a register, the calls that were in progress in its frame.
  unsigned depth = 0;
  bool is_in_outer_frame = false;
  /// For a register that gdb has named: its address there, which follows a variable as it moves.
  MemoryRange shown;

  [[nodiscard]] bool is_register() const { return space == ptx::Space::generic; }
};

/// Nothing for an address with no value now, and for one that is no memory or register.
[[nodiscard]] std::optional<Location> locate(Target& target, MemoryRange range,
                                             const std::optional<LaneId>& looking);

/// What one of gdb's writes puts in one location. A timeline keeps a list of them as its note.
struct AssignedPart {
  Location location;
  std::string bytes;
};
/// Call before the write.
[[nodiscard]] std::vector<AssignedPart> parts_of(Target& target, const MemoryWrite& write,
                                                 const std::optional<LaneId>& looking);

}  // namespace warpstep::gdb
