// One process's part in sharing memory and events, and in mapping the same pages twice.
#pragma once

#include <sys/types.h>

#include <set>

#include "interpreter/device/shared_device.hpp"
#include "runtime_shim/service/exports.hpp"

namespace warpstep::checks {
class Checker;
}

namespace warpstep::service {

/// Use it only while holding the device.
class Sharer : public Observer {
 public:
  Sharer(Exports& exports, pid_t pid) : exports_(exports), pid_(pid) {}

  void use_checker(checks::Checker* checker) { checker_ = checker; }
  /// The process ends. Returns what could not be checked.
  [[nodiscard]] std::set<std::string> leave();

  [[nodiscard]] wire::ExportId lend(Device& device, const wire::ExportMemory& request);
  /// Null if the memory is on offer no more.
  const Allocation* borrow(Device& device, AllocationRequest request, wire::ExportId id);
  /// `view` shows the pages of cuMemCreate that lie at `pages`.
  void add_mapping(const Allocation& view, Address pages);

  /// Returns the record's number.
  [[nodiscard]] std::uint64_t record(Device& device, wire::ExportId event, WorkId work);
  /// The number of the event's newest record, or 0. await_record refers to it.
  [[nodiscard]] std::uint64_t look_at(wire::ExportId event);
  [[nodiscard]] WaitValue await_record() const;

  /// Whether another process could be waiting for this one's work.
  [[nodiscard]] bool is_watched() const { return shares_memory_ || !pending_.empty(); }
  /// Tells the checkers of this process's work that other hosts have waited for, which may have
  /// told this one's. It takes the device by itself, if need be.
  void hear_of_waits(SharedDevice& device);
  /// As Device::advance.
  Progress advance(Device& device, WorkId goal, bool host_waits);

  void on_submit(WorkId id, const Work& work, WarpContext* warp) override;
  void on_work_end(WorkId id, const Work& work) override;
  void on_free(const Allocation& allocation, HostSite site, WarpContext* warp) override;
  void on_fault(const Fault& fault) override;

 private:
  /// From cuMemCreate.
  struct Pages {
    std::shared_ptr<checks::SharedBytes> shared;
    std::set<Address> views;
    /// Without `shared`: what had been written when the last view went, as offsets and sizes.
    std::vector<std::pair<std::uint64_t, std::uint64_t>> written;
  };

  /// False where nothing is checked.
  bool start_checks();
  const std::shared_ptr<checks::SharedBytes>& bytes_of(Pages& pages, std::uint64_t size);
  void keep_written(Pages& pages, const Allocation& view);
  void finish(EventRecord& record, WorkId work);
  /// The work will never run, and nobody must wait for it.
  void drop_records();

  Exports& exports_;
  pid_t pid_;
  checks::Checker* checker_ = nullptr;
  std::unique_ptr<checks::SharedMemory> checks_;
  bool shares_memory_ = false;
  std::map<Address, wire::ExportId> lent_;
  std::map<Address, Pages> pages_;
  /// The pages that each mapping shows.
  std::map<Address, Address> views_;
  std::multimap<WorkId, std::shared_ptr<EventRecord>> pending_;
  std::shared_ptr<EventRecord> last_seen_;
  std::map<WorkId, std::shared_ptr<EventRecord>> awaited_;
};

}  // namespace warpstep::service
