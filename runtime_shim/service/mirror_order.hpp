// Some registered bytes exist twice, and the client carries changes across (client/mirrors.hpp).
// This has it do so whenever the host and running work signal to each other, so that neither sees a
// flag before the data that was written ahead of it.
#pragma once

#include <chrono>
#include <map>
#include <set>

#include "interpreter/device/device.hpp"
#include "runtime_shim/wire/channel.hpp"
#include "runtime_shim/wire/messages.hpp"

namespace warpstep::service {

/// It hears accesses only while there are mirrors, and a kernel runs that could signal.
class MirrorOrder : public Observer {
 public:
  /// A client that a debugger has stopped does not answer, and changes nothing either.
  MirrorOrder(wire::MirrorLine& line, std::chrono::milliseconds patience)
      : line_(line), patience_(patience) {}

  void add(Device& device, wire::Range mirror);

  [[nodiscard]] Interest interest() const override { return {.memory = !signalling_.empty()}; }
  void on_free(const Allocation& allocation, HostSite site, WarpContext* warp) override;
  void on_work_begin(WorkId id, const Work& work) override;
  void on_grid_begin(const Grid& grid) override;
  void on_work_end(WorkId id, const Work& work) override;
  void on_fault(const Fault& fault) override;
  void on_access(WarpContext& warp, MemoryAccess& access) override;

 private:
  [[nodiscard]] bool is_mirrored(wire::Range range) const;
  [[nodiscard]] bool is_host_visible(Address address) const;
  void exchange(wire::Range range);

  wire::MirrorLine& line_;
  std::chrono::milliseconds patience_;
  Device* device_ = nullptr;
  /// Each one's first address, by its end.
  std::map<Address, Address> mirrors_;
  /// The running grids that could signal.
  std::set<WorkId> signalling_;
  /// The pages that have been exchanged since such a grid last read a flag.
  std::set<Address> fresh_;
  /// Holds what those grids have written since they last wrote a flag.
  wire::Range written_;
  bool is_answer_due_ = false;
};

}  // namespace warpstep::service
