// Chooses how each ld, st, atom and red reaches memory. Nothing else does.
//
// All routes give the same results and tell observers the same. They are listed from the most
// particular to the most general. An instruction starts on the first that its form allows, and at
// run time a handler passes addresses that it does not know on to a later one.
#pragma once

#include "interpreter/access/addressing.hpp"
#include "interpreter/base/vector_isa.hpp"

namespace warpstep {

enum class Route : std::uint8_t {
  /// Shared addresses that are fixed for a launch, whose pattern the prologue has found.
  studied,
  /// Loads of neighbouring words through one address, which share one gather.
  grouped,
  /// One register a lane, at one address in local memory.
  local,
  /// One register a lane, at addresses that are consecutive, alike or near each other.
  row,
  /// Any lanes within one piece of memory, tested all at once.
  spread,
  /// Anything else, lane by lane, and every fault.
  general,
};

[[nodiscard]] Route route_for(VectorIsa isa, const AccessDetail& access, Addressing addressing);

/// Whether the optimiser may set Addressing::is_studied, given an address that is fixed for the
/// launch; and Addressing::is_grouped, given neighbours.
[[nodiscard]] bool can_be_studied(VectorIsa isa, const AccessDetail& access, Addressing addressing);
[[nodiscard]] bool can_be_grouped(VectorIsa isa, const AccessDetail& access, Addressing addressing);

/// The handler of the instruction, which must then have `access` as its detail.
[[nodiscard]] Handler choose_handler(VectorIsa isa, AccessDetail& access, Addressing addressing);

/// Gives the accesses of one program their Instruction::cache_slot.
class CacheSlots {
 public:
  [[nodiscard]] std::uint16_t take(AccessKind kind, ptx::Space space);

 private:
  /// How many global loads, and how many other global accesses, have one.
  std::array<unsigned, 2> taken_{};
};

}  // namespace warpstep
