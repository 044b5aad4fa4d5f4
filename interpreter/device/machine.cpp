#include "interpreter/device/machine.hpp"

#include <fmt/core.h>

#include "interpreter/execution/barriers.hpp"
#include "ptx/demangle.hpp"

namespace warpstep {

Machine::Machine(Device& owner, DeviceOptions with_options)
    : device(owner),
      options(std::move(with_options)),
      memory(options.gpu.memory_bytes),
      code(owner) {
  const Schedule& schedule = options.schedule;
  environment.memory = &memory;
  environment.blocks = &state.blocks;
  environment.independent_threads = schedule.simt == Simt::independent;
  if (schedule.seed != 0) environment.random_schedule = &state.random_schedule;
  if (schedule.switches) environment.allowed_switches = &*schedule.switches;
  state.random_schedule.random = Random(schedule.seed);
  state.random_schedule.switches = schedule.first_switch;
  state.launches = schedule.first_launch;
  observers.refresh();
}

const Allocation* Machine::allocate_for_host(AllocationRequest request) {
  return allocate(request, false, nullptr);
}

const Allocation* Machine::allocate(AllocationRequest request, WarpContext* warp) {
  return allocate(request, true, warp);
}

const Allocation* Machine::allocate(AllocationRequest& request, bool is_own, WarpContext* warp) {
  if (placer && !request.address) placer(request);
  const Allocation* allocation = memory.allocate(request);
  if (allocation == nullptr) return nullptr;
  if (witness != nullptr) {
    note(input::Allocate{*allocation, memory.mapping_at(allocation->address), is_own,
                         request.borrowed != nullptr, request.alias_of.value_or(0)});
  }
  ++state.commitments;
  state.own_allocations += is_own ? 1 : 0;
  observers.tell(&Observer::on_allocate, *allocation, warp);
  return allocation;
}

bool Machine::free(Address address, HostSite site, WarpContext* warp) {
  const auto found = memory.allocations().find(address);
  if (found == memory.allocations().end()) {
    observers.tell(&Observer::on_invalid_free, address, site, warp);
    return false;
  }
  ++state.commitments;
  observers.tell(&Observer::on_free, found->second, site, warp);
  context.forget_global_ranges();
  return memory.free(address);
}

void Machine::require_launchable(const Work& work) {
  if (const auto* launch = std::get_if<Launch>(&work.action)) {
    const std::uint64_t static_shared = code.program(launch->kernel)->static_shared_bytes;
    if (const auto refusal = check_launch(options.gpu, *launch, static_shared)) {
      throw ptx::Error(fmt::format("cannot launch {}: {}",
                                   ptx::demangle(launch->kernel.entry.function().name),
                                   refusal->reason));
    }
  }
}

void Machine::submit(WorkId id, Work work, WarpContext* warp) {
  if (warp != nullptr) ++state.commitments;
  // New work may be what a polling kernel is waiting for.
  state.is_deadlocked = false;
  const Work& queued = state.queue.add(id, std::move(work));
  observers.tell(&Observer::on_submit, id, queued, warp);
}

void Machine::end_work(WorkId id) {
  constexpr std::uint64_t kNanosecondsPerWork = 2048;
  ++state.commitments;
  for (const auto& [finished, work] : state.queue.end(id)) {
    state.time += kNanosecondsPerWork;
    ++state.milestones;
    observers.tell(&Observer::on_work_end, finished, *work);
  }
  for (auto& [other, grid] : state.grids) {
    if (!grid.has_prerequisites || state.queue.entries().at(other).prerequisites != 0) continue;
    grid.has_prerequisites = false;
    for (Block& block : state.blocks) {
      if (block.grid == other) end_wait_for_prerequisites(block);
    }
  }
}

}  // namespace warpstep
