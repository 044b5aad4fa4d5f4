// Gives a process's work to its device, and tells what has become of it.
#pragma once

#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "interpreter/device/device.hpp"
#include "runtime_shim/service/host_frames.hpp"
#include "runtime_shim/service/modules.hpp"
#include "runtime_shim/service/reach.hpp"
#include "runtime_shim/service/sharer.hpp"

namespace warpstep::service {

/// Use it only while holding the device.
class Dispatcher : public Observer {
 public:
  Dispatcher(Modules& modules, const Sharer& sharer, HostFrames& frames)
      : modules_(modules), sharer_(sharer), frames_(frames) {}

  /// Returns work that should run before the next request is read, or 0.
  [[nodiscard]] WorkId submit(Device& device, wire::Submit submission);
  /// Launches from device code take numbers too, so the device's run ahead of the client's.
  [[nodiscard]] WorkId device_id(WorkId client_id) const;

  /// What a host that waited for `work` is told. It learns of the work if all is finished,
  /// unless the wait is one of warpstep's own.
  [[nodiscard]] wire::Progress progress(Device& device, const std::vector<WorkId>& work,
                                        bool is_unseen = false);
  [[nodiscard]] std::int64_t nanoseconds_between(const wire::NanosecondsBetween& timers);

  /// A host call whose turn has come, or that a fault has dropped, by the client's number.
  [[nodiscard]] std::optional<wire::DueHostCall> take_host_call(Device& device);
  void finish_host_call(Device& device, WorkId client_id);
  [[nodiscard]] bool has_output() const { return !output_.empty(); }
  [[nodiscard]] bool host_call_is_due() const { return calls_begun_ != 0; }

  void use_checker(checks::Checker* checker) { checker_ = checker; }
  /// Tells the checker, which must be there. Every use must come `after` that work, unless it is 0.
  void describe_allocation(Address address, HostSite site, WorkId after);
  [[nodiscard]] Reach& reach() { return reach_; }

  void on_fault(const Fault& fault) override;
  void on_work_begin(WorkId id, const Work& work) override;
  void on_work_end(WorkId id, const Work& work) override;
  void on_output(std::string_view text) override;

 private:
  struct Translator;
  struct ReadyCall {
    WorkId client_id = 0;
    std::vector<WorkId> after;
  };

  [[nodiscard]] WorkId goal_for_backlog(WorkId id, std::uint64_t bytes);

  Modules& modules_;
  const Sharer& sharer_;
  HostFrames& frames_;
  Device* device_ = nullptr;
  checks::Checker* checker_ = nullptr;
  Reach reach_;
  WorkId submitted_ = 0;
  /// From each client's number on, what to add to it.
  std::map<WorkId, WorkId> shifts_{{0, 0}};
  std::uint64_t backlog_ = 0;

  std::map<WorkId, std::shared_ptr<Exchange::Parcel>> downloads_;
  std::map<WorkId, wire::OrderedAllocate> allocations_;
  std::map<WorkId, std::uint32_t> timed_markers_;
  struct Timer {
    WorkId marker = 0;
    std::uint64_t time = 0;
  };
  std::map<std::uint32_t, Timer> timers_;
  std::deque<ReadyCall> ready_calls_;
  std::map<WorkId, WorkId> waiting_calls_;
  unsigned calls_begun_ = 0;
  wire::Status last_fault_ = wire::Status::success;
  std::string output_;
};

}  // namespace warpstep::service
