// Hands each event to the checkers that keep shadow memory: what they know of each allocation and
// each byte.
#pragma once

#include "interpreter/checks/errors/resource_doubts.hpp"
#include "interpreter/checks/races/transfers.hpp"
#include "interpreter/checks/shadow_fork.hpp"

namespace warpstep::checks {

class ShadowObserver final : public Observer {
 public:
  ShadowObserver(Device& device, Options options);

  [[nodiscard]] Interest interest() const override;
  void on_load(const LinkedModule& module) override;
  void on_allocate(const Allocation& allocation, WarpContext* warp) override;
  void on_free(const Allocation& allocation, HostSite site, WarpContext* warp) override;
  void on_invalid_free(Address address, HostSite site, WarpContext* warp) override;
  void on_invalid_range(Address address, std::uint64_t size, AccessKind kind,
                        HostSite site) override;
  void on_submit(WorkId id, const Work& work, WarpContext* warp) override;
  void on_work_begin(WorkId id, const Work& work) override;
  void on_work_end(WorkId id, const Work& work) override;
  void on_host_sync(WorkId id) override;
  void on_grid_begin(const Grid& grid) override;
  void on_misuse(WarpContext& warp, const Misuse& misuse) override;
  void on_fault(const Fault& fault) override;
  void on_deadlock() override;
  void on_block_begin(const Grid& grid, Block& block) override;
  void on_block_end(const Grid& grid, Block& block) override;
  void on_sync(WarpContext& warp, const SyncEvent& event) override;
  void on_async(WarpContext& warp, const AsyncEvent& event) override;
  void on_tensor(WarpContext& warp, const TensorEvent& event) override;
  void on_mask_problem(WarpContext& warp, const MaskProblem& problem) override;
  void on_access(WarpContext& warp, MemoryAccess& access) override;
  void before_instruction(WarpContext& warp, const Instruction& in) override;
  [[nodiscard]] std::unique_ptr<Observer> fork(const Grid& grid) override;

 private:
  friend class Checker;

  [[nodiscard]] Caller caller_of(HostSite site, const WarpContext* warp);
  /// The device does not say when work ends by a fault.
  void forget_dropped_work();

  Device& device_;
  Options options_;
  /// Some checker needs to see the warps run.
  bool is_enabled_;
  /// A debugger restores warps from checkpoints, their bits too, so they stay traced for good.
  bool is_debugged_;
  /// The program did not get to clean up, so what is left is no leak.
  bool was_cut_short_ = false;
  /// From a fault until the device has recovered.
  bool is_dropping_work_ = false;

  ResourceDoubts resources_;
  Allocations allocations_;
  BlockCheckers blocks_{device_, options_, allocations_};
  std::vector<std::shared_ptr<ShadowFork>> forks_;
  Lifetimes lifetimes_{allocations_, blocks_.reporter};
  Transfers transfers_{allocations_, blocks_.reporter, blocks_.races, lifetimes_, blocks_.bounds};
};

}  // namespace warpstep::checks
