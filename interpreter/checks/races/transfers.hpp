// The accesses that copies, fills, stand-ins and stream-ordered frees make.
#pragma once

#include "interpreter/checks/memory/bounds.hpp"
#include "interpreter/checks/memory/lifetimes.hpp"
#include "interpreter/checks/races/race_checker.hpp"

namespace warpstep::checks {

class Transfers {
 public:
  Transfers(Allocations& allocations, Reporter& reporter, RaceChecker& races, Lifetimes& lifetimes,
            Bounds& bounds)
      : allocations_(allocations),
        reporter_(reporter),
        races_(races),
        lifetimes_(lifetimes),
        bounds_(bounds) {}

  /// Before the work has any effect.
  void begin(const WorkInfo& info, const Work& work);

 private:
  struct Piece {
    Region* region = nullptr;
    std::uint64_t offset = 0;
    std::uint64_t length = 0;
  };

  /// As much of a range as one allocation holds; without a region where none does.
  [[nodiscard]] Piece piece_at(const Endpoint& endpoint, std::uint64_t skip, std::uint64_t length,
                               const WorkInfo& info, AccessKind kind);
  void transfer(const WorkInfo& info, const Endpoint& to, const Endpoint* from, Extent extent);
  void spoil(const WorkInfo& info, const Endpoint& to, std::uint64_t size);
  void exchange(const WorkInfo& info, const Exchange& exchange);
  void free(const WorkInfo& info, Address address);

  Allocations& allocations_;
  Reporter& reporter_;
  RaceChecker& races_;
  Lifetimes& lifetimes_;
  Bounds& bounds_;
};

}  // namespace warpstep::checks
