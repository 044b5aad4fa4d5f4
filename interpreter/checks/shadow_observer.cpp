#include "interpreter/checks/shadow_observer.hpp"

#include <utility>

#include "interpreter/device/device.hpp"
#include "interpreter/execution/misuse.hpp"

namespace warpstep::checks {
namespace {

Occasion occasion_of(const WarpContext* warp) {
  return warp != nullptr ? Occasion{warp->ref(), lowest_lane(warp->active)} : Occasion{};
}

}  // namespace

ShadowObserver::ShadowObserver(Device& device, Options options)
    : device_(device),
      options_(std::move(options)),
      is_enabled_(options_.kinds.any_needs(Needs::warp_events)),
      is_debugged_(device.options().fidelity == Fidelity::exact) {}

Interest ShadowObserver::interest() const {
  return {.sync = is_enabled_,
          .memory = is_enabled_,
          .instructions = is_enabled_ && options_.record_positions};
}

Caller ShadowObserver::caller_of(HostSite site, const WarpContext* warp) {
  if (warp == nullptr) return {site};
  return {blocks_.sites.id_at(*warp), warp->block->index,
          warp->thread_index(lowest_lane(warp->active))};
}

void ShadowObserver::on_load(const LinkedModule& module) {
  allocations_.describe_variables(module);
}

void ShadowObserver::on_allocate(const Allocation& allocation, WarpContext* warp) {
  allocations_.add(allocation, caller_of(allocation.site, warp));
}

void ShadowObserver::on_free(const Allocation& allocation, HostSite site, WarpContext* warp) {
  allocations_.remove(allocation.address, caller_of(site, warp));
}

void ShadowObserver::on_invalid_free(Address address, HostSite site, WarpContext* warp) {
  lifetimes_.report_invalid_free(address, caller_of(site, warp), occasion_of(warp));
}

void ShadowObserver::on_invalid_range(Address address, std::uint64_t size, AccessKind kind,
                                      HostSite site) {
  blocks_.bounds.report_range(address, size, kind, site);
}

void ShadowObserver::forget_dropped_work() {
  if (!is_dropping_work_ || !device_.grids().empty()) return;
  is_dropping_work_ = device_.fault().has_value();
  blocks_.works.drop_all();
}

void ShadowObserver::on_submit(WorkId id, const Work& work, WarpContext* warp) {
  if (!device_.fault()) forget_dropped_work();
  allocations_.on_submit(id, work.parent);
  if (!is_enabled_) return;
  blocks_.works.submit(
      id, work, warp != nullptr ? blocks_.threads.release(*warp, warp->active) : VectorClock{});
}

void ShadowObserver::on_work_begin(WorkId id, const Work& work) {
  allocations_.on_work_begin(device_, id);
  if (is_enabled_) transfers_.begin(blocks_.works.begin(id, work), work);
}

void ShadowObserver::on_work_end(WorkId id, const Work& work) {
  WorkInfo* info = is_enabled_ ? blocks_.works.find(id) : nullptr;
  if (info == nullptr) return;
  if (const auto* wait = std::get_if<WaitValue>(&work.action)) {
    blocks_.threads.stream_reads_flag(*info, wait->address);
  }
  blocks_.races.on_work_end(id);
  blocks_.works.end(id);
}

void ShadowObserver::on_host_sync(WorkId id) {
  forget_dropped_work();
  blocks_.works.host_waited_for(id);
  blocks_.races.on_host_sync();
  if (blocks_.works.all_settled()) blocks_.threads.forget_flags();
}

void ShadowObserver::on_grid_begin(const Grid& grid) {
  if (is_enabled_) resources_.on_grid_begin(grid);
}

void ShadowObserver::on_misuse(WarpContext& warp, const Misuse& misuse) {
  if (misuse.kind == Misuse::Kind::stack_may_overflow && options_.kinds.has(Kind::stack_overflow)) {
    resources_.on_deep_stack(*warp.grid);
  }
}

void ShadowObserver::on_fault(const Fault& fault) {
  blocks_.races.block_ends().clear();
  was_cut_short_ = is_dropping_work_ = true;
  const bool is_bad_address =
      fault.kind == Fault::Kind::illegal_address || fault.kind == Fault::Kind::misaligned_address;
  if (!is_bad_address || fault.instruction == nullptr) return;
  blocks_.bounds.report_fault(fault, device_.grids().at(fault.work),
                              device_.blocks()[fault.warp.block]);
}

void ShadowObserver::on_deadlock() { was_cut_short_ = true; }

void ShadowObserver::on_block_begin(const Grid& grid, Block& block) {
  blocks_.begin_block(grid, block, trace_bit());
  resources_.on_block_begin(grid, block, device_.blocks());
  if (!is_debugged_ || !blocks_.follows_values) return;
  for (Warp& warp : block.warps) trace_bit().set(warp);
}

void ShadowObserver::on_block_end(const Grid& grid, Block& block) {
  if (block.cluster.size() > 1) blocks_.races.block_ends().end_block(block);
  blocks_.threads.end_block(block);
  blocks_.syncs.end_block(block);
  blocks_.races.on_block_end(grid);
}

void ShadowObserver::on_sync(WarpContext& warp, const SyncEvent& event) {
  if (event.kind == SyncEvent::Kind::discard)
    return allocations_.undefine(event.address, event.size);
  blocks_.on_sync(warp, event);
}

void ShadowObserver::on_async(WarpContext& warp, const AsyncEvent& event) {
  blocks_.on_async(warp, event);
}

void ShadowObserver::on_tensor(WarpContext& warp, const TensorEvent& event) {
  blocks_.on_tensor(warp, event);
}

void ShadowObserver::on_mask_problem(WarpContext& warp, const MaskProblem& problem) {
  blocks_.on_mask_problem(warp, problem);
}

void ShadowObserver::on_access(WarpContext& warp, MemoryAccess& access) {
  blocks_.on_access(warp, access);
}

void ShadowObserver::before_instruction(WarpContext& warp, const Instruction& in) {
  if (!trace_bit().is_set(*warp.warp)) return;
  blocks_.values.before_instruction(warp, in);
  if (!is_debugged_ && !blocks_.values.needs_tracing(warp.ref())) trace_bit().clear(*warp.warp);
}

std::unique_ptr<Observer> ShadowObserver::fork(const Grid& grid) {
  if (is_debugged_ || !ShadowFork::can_follow(grid, blocks_)) return nullptr;
  auto idle = std::find_if(forks_.begin(), forks_.end(),
                           [](const auto& checker) { return checker.use_count() == 1; });
  if (idle == forks_.end()) {
    idle =
        forks_.insert(idle, std::make_shared<ShadowFork>(device_, options_, allocations_, blocks_));
  }
  return ShadowFork::follow(*idle, grid);
}

}  // namespace warpstep::checks
