#include <spdlog/spdlog.h>

#include <algorithm>

#include "interpreter/checks/checker.hpp"
#include "interpreter/device/witness.hpp"
#include "runtime_shim/service/served_process.hpp"

namespace warpstep::service {
namespace {

MemoryKind device_kind(wire::MemoryKind kind) {
  switch (kind) {
    case wire::MemoryKind::array:
      return MemoryKind::array;
    case wire::MemoryKind::internal:
      return MemoryKind::internal;
    case wire::MemoryKind::managed:
      return MemoryKind::managed;
    case wire::MemoryKind::pinned:
      return MemoryKind::pinned;
    case wire::MemoryKind::registered:
      return MemoryKind::registered;
    default:
      return MemoryKind::device;
  }
}

}  // namespace

void ServedProcess::handle(wire::Submit& request) {
  has_work_ = true;
  const WorkId goal = dispatcher_.submit(*device_->use(), std::move(request));
  if (goal != 0) run_towards(goal);
}

void ServedProcess::handle(const wire::Wait& request) {
  using Patience = wire::Wait::Patience;
  std::vector<WorkId> work;
  for (const WorkId id : request.work) work.push_back(dispatcher_.device_id(id));
  std::sort(work.begin(), work.end());
  if (request.patience != Patience::none) {
    waiters_.push_back({mailbox_, std::move(work), request.patience == Patience::until_stuck,
                        request.is_alone, request.is_unseen});
    threads_seen_ = Clock::now();
    failed_queries_ = 0;
    return;
  }
  // Each query in a row runs twice as far, so a host that sleeps between them waits little.
  const std::uint64_t rounds =
      std::min(std::uint64_t{1} << std::min(failed_queries_, 32U), kRoundsInACall);
  for (const WorkId id : work) run_towards(id, rounds);
  const wire::Progress progress = dispatcher_.progress(*device_->use(), work);
  failed_queries_ = progress.finished ? 0 : failed_queries_ + 1;
  endpoint_.reply(mailbox_, wire::encode(progress));
}

void ServedProcess::handle(const wire::SawTrigger& request) {
  const SharedDevice::Use device = device_->use();
  const WorkId id = dispatcher_.device_id(request.launch);
  if (checker_ == nullptr || !checker_->host_saw_trigger(id)) device->note_host_sync(id);
}

void ServedProcess::handle(const wire::NextHostCall& /*request*/) { host_call_mailbox_ = mailbox_; }

void ServedProcess::handle(const wire::HostCallDone& request) {
  dispatcher_.finish_host_call(*device_->use(), request.work);
}

std::int64_t ServedProcess::handle(const wire::NanosecondsBetween& request) {
  const SharedDevice::Use device = device_->use();
  return dispatcher_.nanoseconds_between(request);
}

wire::Allocated ServedProcess::handle(const wire::Allocate& request) {
  AllocationRequest wanted{.size = request.size,
                           .kind = device_kind(request.kind),
                           .ordinal = request.device,
                           .site = request.site};
  if (request.at != 0) wanted.address = request.at;
  if (request.alias_of != 0) wanted.alias_of = request.alias_of;
  const SharedDevice::Use device = device_->use();
  const Allocation* allocation = request.borrowed != 0
                                     ? sharer_.borrow(*device, wanted, request.borrowed)
                                     : device->allocate(wanted);
  if (allocation == nullptr) return {};
  if (request.alias_of != 0) sharer_.add_mapping(*allocation, request.alias_of);
  if (checker_ != nullptr) {
    dispatcher_.describe_allocation(allocation->address, request.site,
                                    dispatcher_.device_id(request.after));
  }
  if (allocation->file_offset) touched_pages_.add(*allocation, device->memory().shared_file());
  return {allocation->address, allocation->file_offset.value_or(0)};
}

void ServedProcess::handle(const wire::Permit& request) {
  const SharedDevice::Use device = device_->use();
  note(*device,
       input::Permit{request.range.address, request.range.size, request.permissions.readers,
                     request.permissions.writers, request.is_lasting});
  dispatcher_.reach().permit(request);
}

void ServedProcess::handle(const wire::Mirrored& request) {
  mirrors_.add(*device_->use(), request.range);
}

wire::ExportId ServedProcess::handle(const wire::NewExport& /*request*/) {
  return surroundings_.exports.new_id();
}

wire::ExportId ServedProcess::handle(const wire::ExportMemory& request) {
  return sharer_.lend(*device_->use(), request);
}

std::uint64_t ServedProcess::handle(const wire::PublishRecord& request) {
  return sharer_.record(*device_->use(), request.event, dispatcher_.device_id(request.work));
}

std::uint64_t ServedProcess::handle(const wire::FindRecord& request) {
  const SharedDevice::Use device = device_->use();
  return sharer_.look_at(request.event);
}

void ServedProcess::handle(const wire::Mistake& request) {
  if (request.thread != 0) return refused_launches_.add(request);
  device_->use()->report_api_error({request.message, request.fix, request.site});
}

void ServedProcess::handle(const wire::SettleLaunches& request) {
  refused_launches_.settle(*device_->use(), request);
}

void ServedProcess::handle(const wire::Initialize& request) {
  device_->use()->write(request.address, request.bytes);
}

void ServedProcess::handle(const wire::Free& request) {
  const SharedDevice::Use device = device_->use();
  const Allocation* allocation = device->memory().find(request.address);
  touched_pages_.remove(request.address);
  if (allocation != nullptr) device->free(allocation->address, request.site);
}

void ServedProcess::handle(const wire::DescribePool& request) {
  const SharedDevice::Use device = device_->use();
  if (checker_ != nullptr) checker_->describe_pool(request.change, request.name);
}

void ServedProcess::handle(const wire::Misuse& request) {
  using Kind = wire::Misuse::Kind;
  const Address address = request.range.address;
  if (request.kind == Kind::unwritten) {
    const SharedDevice::Use device = device_->use();
    if (checker_ != nullptr) checker_->report_unwritten_use(address, request.site);
    return;
  }
  // The free that makes it a mistake may still be queued.
  if (device_->use()->memory().find(address) != nullptr) run_towards(kAllWork);
  if (request.kind != Kind::free) {
    device_->use()->check_range(address, request.range.size,
                                request.kind == Kind::read ? AccessKind::load : AccessKind::store,
                                request.site);
    return;
  }
  device_->use()->report_invalid_free(address, request.site);
}

wire::Loaded ServedProcess::handle(const wire::Load& request) {
  return modules_.load(*device_->use(), request);
}

wire::Loaded ServedProcess::handle(const wire::Vet& request) {
  return modules_.vet(device_->use()->options().gpu, request);
}

void ServedProcess::handle(const wire::Unload& request) {
  modules_.unload(*device_->use(), request.module);
}

wire::KernelInfo ServedProcess::handle(const wire::FindKernel& request) {
  return modules_.find_kernel(*device_->use(), request);
}

wire::KernelUsage ServedProcess::handle(const wire::FindUsage& request) {
  return modules_.find_usage(request);
}

std::vector<std::string> ServedProcess::handle(const wire::ListKernels& request) {
  return modules_.kernel_names(request.module);
}

void ServedProcess::handle(const wire::SetHeapSize& request) {
  device_->use()->set_limits({.heap_bytes = request.bytes});
}

void ServedProcess::handle(const wire::Recover& /*request*/) { device_->use()->clear_fault(); }

void ServedProcess::handle(wire::DefineSite& request) {
  const SharedDevice::Use device = device_->use();
  frames_.define(std::move(request));
}

void ServedProcess::handle(const wire::More& /*request*/) { endpoint_.send_more(mailbox_); }

void ServedProcess::handle(const wire::FindBusyMemory& request) {
  may_add_busy_memory_ &= request.holds_last_reply;
  // Only work that has run shows what it touches. A seed's own pace is left alone until the host
  // touches memory that the work could reach.
  const bool has_own_pace = surroundings_.options.device.schedule.seed != 0;
  if (checker_ != nullptr && (request.must_be_complete || !has_own_pace)) {
    waiters_.push_back({.mailbox = mailbox_,
                        .gives_up = true,
                        .rounds_for_busy_memory = request.must_be_complete ? UINT64_MAX : 1});
    return;
  }
  const SharedDevice::Use device = device_->use();
  reply_with_busy_memory(mailbox_, checker_ == nullptr || !view_.may_touch_shared());
}

void ServedProcess::reply_with_busy_memory(std::uint32_t mailbox, bool is_complete) {
  wire::BusyMemory busy{.is_complete = is_complete};
  if (checker_ != nullptr) {
    const auto added =
        std::exchange(may_add_busy_memory_, true) ? checker_->added_guarded_ranges() : std::nullopt;
    busy.is_addition = added.has_value();
    for (const checks::GuardedRange& range : added ? *added : checker_->guarded_ranges()) {
      busy.ranges.push_back({{range.address, range.size}, range.written});
    }
  }
  endpoint_.reply(mailbox, wire::encode(busy));
}

bool ServedProcess::handle(const wire::HostAccess& request) {
  const SharedDevice::Use device = device_->use();
  const auto [address, size] = request.range;
  return checker_ != nullptr &&
         checker_->host_access(address, size, request.is_write, request.site);
}

wire::DebuggerOrder ServedProcess::handle(const wire::DebugPoint& request) {
  Listener& listener = surroundings_.listener;
  DebuggerOrder order;
  is_before_main_ = request.is_before_main;
  switch (request.kind) {
    case wire::DebugPoint::Kind::reached_main:
      main_ = past_prologue(pid_, request.main);
      order = listener.reached_main(*this, request.has_deferred_code);
      break;
    case wire::DebugPoint::Kind::loaded:
      for (const auto& [host, variable] : request.shadows) {
        modules_.at(request.module).shadows.push_back({host, variable.size, variable.address});
      }
      order = listener.module_loaded(*this, modules_.at(request.module));
      break;
    case wire::DebugPoint::Kind::unloading:
      listener.module_unloading(*this, modules_.at(request.module));
      break;
    case wire::DebugPoint::Kind::call_failed:
      order = listener.call_failed(*this, request.call, request.error);
      break;
  }
  return {std::move(order.image), order.trap};
}

bool ServedProcess::handle(const wire::Report& request) {
  switch (request.kind) {
    case wire::Report::Kind::trace:
      spdlog::debug("{}", request.text);
      break;
    case wire::Report::Kind::note:
      remarks_.notes.push_back(request.text);
      break;
    case wire::Report::Kind::unchecked:
      remarks_.cannot_check.push_back(request.text);
      break;
    case wire::Report::Kind::unsupported:
      remarks_.cannot_check.push_back(
          request.text +
          " is not supported, so the call fails; docs/api.md and docs/libraries.md list what is");
      break;
    case wire::Report::Kind::hidden_runtime:
      explain_hidden_runtime(request.text, name_, remarks_);
      break;
  }
  return true;
}

std::string ServedProcess::handle(const wire::TakeFindings& /*request*/) {
  return surroundings_.listener.take_findings(*this);
}

bool ServedProcess::handle(const wire::Exiting& /*request*/) {
  end(true);
  return true;
}

}  // namespace warpstep::service
