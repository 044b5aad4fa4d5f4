// Decides when a stalled device is worth watching, and explains a deadlock.
#pragma once

#include "interpreter/checks/blocking/loop_proof.hpp"
#include "interpreter/checks/reporting/spot.hpp"

namespace warpstep::checks {

class Deadlocks {
 public:
  Deadlocks(Device& device, Allocations& allocations, SharedRegions& shared, CodeSites& sites,
            Reporter& reporter)
      : device_(device),
        allocations_(allocations),
        shared_(shared),
        sites_(sites),
        reporter_(reporter) {}

  /// Null unless one is being attempted.
  [[nodiscard]] LoopProof* proof() const { return proof_.get(); }
  void on_stall();
  /// After work has begun or ended, what was watched so far says nothing.
  void on_work(const Work& work, bool begins);
  void abandon_proof();
  void report();

 private:
  struct Waiters;

  void add_waiters(const Grid& grid, const Block& block, const Warp& warp,
                   std::vector<Waiters>& groups);
  [[nodiscard]] std::string describe_poll(const Grid& grid, const Poll& poll, Waiters& waiters);

  Device& device_;
  Allocations& allocations_;
  SharedRegions& shared_;
  CodeSites& sites_;
  Reporter& reporter_;
  std::unique_ptr<LoopProof> proof_;
  std::uint64_t stalls_ = 0;
  /// The count of stalls at which the next attempt begins, or the present one is given up.
  std::uint64_t next_change_ = 0;
  /// The host may do anything in these.
  unsigned host_calls_ = 0;
  bool is_reported_ = false;
};

}  // namespace warpstep::checks
