#include "interpreter/checks/monitor.hpp"

#include <utility>

#include "interpreter/checks/errors/errors.hpp"
#include "interpreter/device/device.hpp"
#include "interpreter/instructions/async/async_event.hpp"

namespace warpstep::checks {
namespace {

Occasion occasion_of(const WarpContext* warp) {
  return warp != nullptr ? Occasion{warp->ref(), lowest_lane(warp->active)} : Occasion{};
}

}  // namespace

Monitor::Monitor(Device& device, Options options)
    : device_(device),
      options_(std::move(options)),
      is_enabled_(options_.kinds.any_needs(Needs::warp_events)),
      is_debugged_(device.options().fidelity == Fidelity::exact) {
  device_.add_observer(deadlocks_);
  device_.add_observer(*this);
}

Monitor::~Monitor() {
  device_.remove_observer(*this);
  device_.remove_observer(deadlocks_);
}

Interest Monitor::interest() const {
  return {.sync = is_enabled_,
          .memory = is_enabled_,
          .instructions = is_enabled_ && options_.record_positions};
}

Caller Monitor::caller_of(HostSite site, const WarpContext* warp) {
  if (warp == nullptr) return {site};
  return {blocks_.sites.id_at(*warp), warp->block->index,
          warp->thread_index(lowest_lane(warp->active))};
}

void Monitor::on_load(const LinkedModule& module) { allocations_.describe_variables(module); }

void Monitor::on_allocate(const Allocation& allocation, WarpContext* warp) {
  allocations_.add(allocation, caller_of(allocation.site, warp));
}

void Monitor::on_free(const Allocation& allocation, HostSite site, WarpContext* warp) {
  allocations_.remove(allocation.address, caller_of(site, warp));
}

void Monitor::on_invalid_free(Address address, HostSite site, WarpContext* warp) {
  lifetimes_.report_invalid_free(address, caller_of(site, warp), occasion_of(warp));
}

void Monitor::on_invalid_range(Address address, std::uint64_t size, AccessKind kind,
                               HostSite site) {
  blocks_.bounds.report_range(address, size, kind, site);
}

void Monitor::on_api_error(const ApiError& error) { report_api_error(error, blocks_.reporter); }

void Monitor::on_submit(WorkId id, const Work& work, WarpContext* warp) {
  if (!is_enabled_) return;
  blocks_.works.submit(
      id, work, warp != nullptr ? blocks_.threads.release(*warp, warp->active) : Knowledge{});
}

void Monitor::on_work_begin(WorkId id, const Work& work) {
  if (is_enabled_) transfers_.begin(blocks_.works.begin(id, work), work);
}

void Monitor::on_work_end(WorkId id, const Work& work) {
  WorkInfo* info = is_enabled_ ? blocks_.works.find(id) : nullptr;
  if (info == nullptr) return;
  if (const auto* wait = std::get_if<WaitValue>(&work.action)) {
    blocks_.threads.stream_reads_flag(*info, wait->address);
  }
  blocks_.works.end(id);
}

void Monitor::on_host_sync(WorkId id) {
  blocks_.works.host_waited_for(id);
  if (blocks_.works.all_settled()) blocks_.threads.forget_flags();
}

void Monitor::on_fault(const Fault& fault) {
  was_cut_short_ = true;
  if (fault.instruction == nullptr) return;
  const Grid& grid = device_.grids().at(fault.work);
  const Block& block = device_.blocks()[fault.warp.block];
  if (fault.kind == Fault::Kind::illegal_address || fault.kind == Fault::Kind::misaligned_address) {
    blocks_.bounds.report_fault(fault, grid, block);
  } else {
    report_fault(fault, grid, block, blocks_.sites, blocks_.reporter);
  }
}

void Monitor::on_deadlock() { was_cut_short_ = true; }

void Monitor::on_block_begin(const Grid& grid, Block& block) {
  blocks_.begin_block(grid, block, trace_bit());
  if (!is_debugged_ || !blocks_.follows_values) return;
  for (Warp& warp : block.warps) trace_bit().set(warp);
}

void Monitor::on_block_end(const Grid& /*grid*/, Block& block) { blocks_.threads.end_block(block); }

void Monitor::on_sync(WarpContext& warp, const SyncEvent& event) { blocks_.on_sync(warp, event); }

void Monitor::on_async(WarpContext& warp, const AsyncEvent& event) {
  blocks_.threads.on_async(warp, event,
                           event.kind == AsyncEvent::Kind::issue ? blocks_.sites.id_at(warp) : 0);
}

void Monitor::on_mask_problem(WarpContext& warp, const MaskProblem& problem) {
  blocks_.on_mask_problem(warp, problem);
}

void Monitor::on_access(WarpContext& warp, MemoryAccess& access) {
  if (is_enabled_) blocks_.on_access(warp, access);
}

void Monitor::before_instruction(WarpContext& warp, const Instruction& in) {
  if (!trace_bit().is_set(*warp.warp)) return;
  blocks_.values.before_instruction(warp, in);
  if (!is_debugged_ && !blocks_.values.has_taint(warp.ref())) trace_bit().clear(*warp.warp);
}

std::unique_ptr<BatchObserver> Monitor::follow_batches(const Grid& grid) {
  if (is_debugged_ || !BatchChecker::can_follow(grid, blocks_)) return nullptr;
  auto idle = std::find_if(batch_checkers_.begin(), batch_checkers_.end(),
                           [](const auto& checker) { return checker.use_count() == 1; });
  if (idle == batch_checkers_.end()) {
    idle = batch_checkers_.insert(
        idle, std::make_shared<BatchChecker>(device_, options_, allocations_, blocks_));
  }
  return BatchChecker::follow(*idle, grid);
}

}  // namespace warpstep::checks
