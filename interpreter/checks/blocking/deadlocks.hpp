// Decides when a stalled device is worth watching, and explains a deadlock.
#pragma once

#include "interpreter/checks/blocking/loop_proof.hpp"
#include "interpreter/checks/reporting/memory_place.hpp"

namespace warpstep::checks {

struct Stall;

class Deadlocks final : public Observer {
 public:
  Deadlocks(Device& device, Allocations& allocations, SharedRegions& shared, CodeSites& sites,
            Reporter& reporter)
      : device_(device),
        allocations_(allocations),
        shared_(shared),
        sites_(sites),
        reporter_(reporter) {}

  [[nodiscard]] Interest interest() const override { return {.memory = hears_accesses_}; }
  void on_work_begin(WorkId id, const Work& work) override;
  void on_work_end(WorkId id, const Work& work) override;
  void on_stall() override;
  void on_deadlock() override;
  void on_access(WarpContext& warp, MemoryAccess& access) override;
  void before_instruction(WarpContext& warp, const Instruction& in) override;

 private:
  struct Waiters;

  void advance_proof();
  void abandon_proof();
  /// After work has begun or ended, what was watched so far says nothing.
  void start_afresh();
  /// Has the device report accesses for as long as a proof is being attempted.
  void update_interest();
  void add_waiters(const Grid& grid, Block& block, const Warp& warp, std::vector<Waiters>& groups);
  [[nodiscard]] Stall explain_poll(const Grid& grid, Block& block, const Poll& poll,
                                   Waiters& waiters);

  Device& device_;
  Allocations& allocations_;
  SharedRegions& shared_;
  CodeSites& sites_;
  Reporter& reporter_;
  /// Null unless one is being attempted.
  std::unique_ptr<LoopProof> proof_;
  bool hears_accesses_ = false;
  std::uint64_t stalls_ = 0;
  /// The count of stalls at which the next attempt begins, or the present one is given up.
  std::uint64_t next_change_ = 0;
  /// The host may do anything in these.
  unsigned host_calls_ = 0;
  bool is_reported_ = false;
};

}  // namespace warpstep::checks
