// Says why threads wait for ever in one of the units: at an mbarrier, in a warpgroup's wait, or
// for registers.
#pragma once

#include "interpreter/checks/reporting/reporter.hpp"
#include "interpreter/instructions/async/barrier_ledger.hpp"

namespace warpstep::checks {

struct Stall {
  /// When one mistake stalls a pipeline, the other waits are its effects. The most telling leads.
  enum class Clue : std::uint8_t { none, untouched, arrivals, bytes, certain };

  Clue clue = Clue::none;
  /// "waiting for ...".
  std::string reason;
  std::string fix;
  /// Who has come, and who was expected.
  std::vector<Site> sites;
};

/// "lacks 48 bytes and none of its 1 arrival".
[[nodiscard]] std::string describe_lack(const async::BarrierRecord& record);

[[nodiscard]] Stall stall_at_mbarrier(const Grid& grid, Block& block, Address address,
                                      const Reporter& reporter);

/// For a warp that runs `in` again and again; nothing unless a unit holds it there.
[[nodiscard]] std::optional<Stall> stall_in_instruction(Block& block, const Warp& warp,
                                                        const Instruction& in);

}  // namespace warpstep::checks
