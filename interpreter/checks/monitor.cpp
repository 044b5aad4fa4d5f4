#include "interpreter/checks/monitor.hpp"

#include <utility>

#include "interpreter/device/device.hpp"
#include "interpreter/instructions/async/async_event.hpp"

namespace warpstep::checks {
namespace {

bool needs_warps(KindSet kinds) {
  for (const Kind kind : {Kind::deadlock, Kind::leak, Kind::invalid_free}) kinds.set(kind, false);
  return kinds != KindSet{};
}

Occasion occasion_of(const WarpContext* warp) {
  return warp != nullptr ? Occasion{warp->ref(), lowest_lane(warp->active)} : Occasion{};
}

}  // namespace

Monitor::Monitor(Device& device, Options options)
    : device_(device),
      options_(std::move(options)),
      is_enabled_(needs_warps(options_.kinds)),
      is_debugged_(device.options().fidelity == Fidelity::exact) {
  device_.add_observer(*this);
}

Monitor::~Monitor() { device_.remove_observer(*this); }

Interest Monitor::interest() const {
  return {.sync = is_enabled_,
          .memory = is_enabled_ || is_proving_,
          .instructions = is_enabled_ && options_.record_positions};
}

void Monitor::refresh() {
  const bool is_proving = deadlocks_.proof() != nullptr;
  if (std::exchange(is_proving_, is_proving) != is_proving) device_.add_observer(*this);
  trace_tainted_warps();
}

void Monitor::trace_tainted_warps() {
  for (Block& block : device_.blocks()) {
    for (const unsigned index : EachLane{block.grid != 0 ? block.live_warps : 0}) {
      block.warps[index].traced |= blocks_.values.has_taint({block.slot, index});
    }
  }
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

void Monitor::on_submit(WorkId id, const Work& work, WarpContext* warp) {
  if (!is_enabled_) return;
  blocks_.works.submit(
      id, work, warp != nullptr ? blocks_.threads.release(*warp, warp->active) : Knowledge{});
}

void Monitor::on_work_begin(WorkId id, const Work& work) {
  deadlocks_.on_work(work, true);
  if (is_proving_) refresh();
  if (is_enabled_) transfers_.begin(blocks_.works.begin(id, work), work);
}

void Monitor::on_work_end(WorkId id, const Work& work) {
  deadlocks_.on_work(work, false);
  if (is_proving_) refresh();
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
  const bool is_bad_address =
      fault.kind == Fault::Kind::illegal_address || fault.kind == Fault::Kind::misaligned_address;
  if (!is_bad_address || fault.instruction == nullptr) return;
  blocks_.bounds.report_fault(fault, device_.grids().at(fault.work),
                              device_.blocks()[fault.warp.block]);
}

void Monitor::on_stall() {
  deadlocks_.on_stall();
  if (is_proving_ != (deadlocks_.proof() != nullptr)) refresh();
}

void Monitor::on_deadlock() {
  was_cut_short_ = true;
  deadlocks_.report();
}

void Monitor::on_block_begin(const Grid& grid, Block& block) {
  blocks_.begin_block(grid, block);
  if (!is_debugged_ || !blocks_.follows_values) return;
  for (Warp& warp : block.warps) warp.traced = true;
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
  if (LoopProof* proof = deadlocks_.proof()) proof->on_access(warp, access);
  if (is_enabled_) blocks_.on_access(warp, access);
}

void Monitor::before_instruction(WarpContext& warp, const Instruction& in) {
  if (!warp.warp->traced) return;
  if (is_enabled_) blocks_.values.before_instruction(warp, in);
  if (LoopProof* proof = deadlocks_.proof()) {
    proof->before_instruction(warp, in);
    if (!proof->has_failed()) return;
    // Now, because a warp that is busy and not polling has a long turn ahead.
    deadlocks_.abandon_proof();
    trace_tainted_warps();
  } else if (!is_debugged_ && !blocks_.values.has_taint(warp.ref())) {
    warp.warp->traced = false;
  }
}

std::unique_ptr<BatchObserver> Monitor::follow_batches(const Grid& grid) {
  if (is_proving_ || is_debugged_ || !BatchChecker::can_follow(grid, blocks_)) return nullptr;
  auto idle = std::find_if(batch_checkers_.begin(), batch_checkers_.end(),
                           [](const auto& checker) { return checker.use_count() == 1; });
  if (idle == batch_checkers_.end()) {
    idle = batch_checkers_.insert(
        idle, std::make_shared<BatchChecker>(device_, options_, allocations_, blocks_));
  }
  return BatchChecker::follow(*idle, grid);
}

}  // namespace warpstep::checks
