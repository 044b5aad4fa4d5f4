#include "interpreter/device/device.hpp"

#include "interpreter/device/device_runtime.hpp"
#include "interpreter/device/linker.hpp"
#include "interpreter/device/machine.hpp"
#include "interpreter/device/residency.hpp"
#include "interpreter/device/scheduler.hpp"

namespace warpstep {

struct Device::Parts : Machine {
  using Machine::Machine;

  DeviceRuntime runtime{*this};
  Scheduler scheduler{*this};
  std::uint64_t api_calls = 0;

  ~Parts() { timeline.reset(); }
};

Device::Device(DeviceOptions options)
    : parts_(std::make_unique<Parts>(*this, std::move(options))) {}

Device::~Device() = default;

const DeviceOptions& Device::options() const { return parts_->options; }
const DeviceLimits& Device::limits() const { return parts_->state.limits; }

void Device::set_limits(DeviceLimits limits) {
  parts_->note(input::SetLimits{limits});
  parts_->state.limits = limits;
}

void Device::add_observer(Observer& observer) { parts_->observers.add(observer); }
void Device::remove_observer(Observer& observer) { parts_->observers.remove(observer); }

std::shared_ptr<const LinkedModule> Device::load(
    std::vector<std::shared_ptr<const ptx::Module>> units, int ordinal,
    std::span<const Placement> placements, std::shared_ptr<const ptx::Resources> resources) {
  std::shared_ptr<const LinkedModule> module =
      parts_->code.load(std::move(units), ordinal, placements, std::move(resources));
  parts_->note(input::Load{module, !placements.empty() && is_beside_twin(placements.front())});
  parts_->observers.tell(&Observer::on_load, *module);
  return module;
}

void Device::unload(const LinkedModule& module) {
  parts_->observers.tell(&Observer::on_unload, module);
  parts_->code.unload(module);
}

const std::vector<std::shared_ptr<const LinkedModule>>& Device::modules() const {
  return parts_->code.modules();
}

std::shared_ptr<const Program> Device::program(const Kernel& kernel) {
  return parts_->code.program(kernel);
}

void Device::instrument_with(Instrumenter* instrumenter) {
  parts_->code.instrument_with(instrumenter);
}

GlobalMemory& Device::memory() { return parts_->memory; }
const GlobalMemory& Device::memory() const { return parts_->memory; }

const Allocation* Device::allocate(const AllocationRequest& request) {
  return parts_->allocate_for_host(request);
}

bool Device::free(Address address, HostSite site) {
  parts_->note(input::Free{address, site});
  return parts_->free(address, site, nullptr);
}

void Device::write(Address address, std::span<const std::byte> bytes, bool is_by_host) {
  std::byte* place = memory().bytes_at(address, bytes.size());
  if (place == nullptr) return;
  using Cause = input::Write::Cause;
  parts_->note(input::Write{address, bytes.size(), is_by_host ? Cause::host : Cause::runtime},
               bytes);
  std::copy(bytes.begin(), bytes.end(), place);
}

std::shared_ptr<const SharedPages> Device::lend(Address address) {
  std::shared_ptr<const SharedPages> pages = memory().lend(address);
  if (pages && witness() != nullptr) witness()->on_lend(address);
  return pages;
}

void Device::report_invalid_free(Address address, HostSite site) {
  parts_->note(input::InvalidFree{address, site});
  parts_->observers.tell(&Observer::on_invalid_free, address, site, nullptr);
}

bool Device::check_range(Address address, std::uint64_t size, AccessKind kind, HostSite site) {
  // Mappings in a reserved range join up.
  const bool is_reserved = in_arena(address, kReservationArena);
  const Allocation* allocation = memory().find(address);
  if (size == 0 || (is_reserved ? memory().bytes_at(address, size) != nullptr
                                : allocation != nullptr && allocation->holds(address, size))) {
    return true;
  }
  parts_->note(input::InvalidRange{address, size, kind, site});
  parts_->observers.tell(&Observer::on_invalid_range, address, size, kind, site);
  return false;
}

void Device::report_api_error(const ApiError& error) {
  parts_->note(input::Mistake{error});
  parts_->observers.tell(&Observer::on_api_error, error);
}

WorkId Device::submit(Work work) {
  parts_->require_launchable(work);
  const WorkId id = parts_->state.next_work++;
  if (witness() != nullptr) parts_->note(input::Submit{id, std::make_shared<const Work>(work)});
  parts_->submit(id, std::move(work), nullptr);
  return id;
}

bool Device::is_finished(WorkId id) const { return !parts_->state.queue.entries().contains(id); }

std::map<WorkId, std::shared_ptr<const Work>> Device::queued_work() const {
  std::map<WorkId, std::shared_ptr<const Work>> queued;
  for (const auto& [id, entry] : parts_->state.queue.entries())
    queued.emplace_hint(queued.end(), id, entry.work);
  return queued;
}

Progress Device::advance(WorkId goal, bool host_waits) {
  return parts_->scheduler.advance(goal, host_waits);
}

WorkId Device::goal_at_api_call() {
  const std::uint64_t seed = options().schedule.seed;
  const auto& entries = parts_->state.queue.entries();
  Random random(mix_bits(~seed) + ++parts_->api_calls);
  if (seed == 0 || entries.empty()) return 0;
  // Each seed picks a pace, from a device that keeps up with the host to one that lags.
  constexpr std::array<std::uint64_t, 4> kOdds = {1, 2, 8, 64};
  if (!random.one_in(kOdds[mix_bits(seed) % kOdds.size()])) return 0;
  const WorkId oldest = entries.begin()->first;
  return entries.lower_bound(oldest + random.below(entries.rbegin()->first - oldest + 1))->first;
}

void Device::note_host_sync(WorkId id) {
  parts_->note(input::HostSync{id});
  parts_->state.queue.forget(id);
  parts_->observers.tell(&Observer::on_host_sync, id);
}

void Device::finish_host_call(WorkId id) {
  parts_->note(input::FinishCall{id});
  parts_->end_work(id);
}

std::uint64_t Device::time() const { return parts_->state.time; }

const std::optional<Fault>& Device::fault() const { return parts_->state.fault; }

void Device::clear_fault() {
  parts_->note(input::Recover{});
  if (fault()) drop_all_work(*parts_);
  parts_->state.fault.reset();
}

void Device::declare_deadlock() { parts_->state.is_deadlocked = true; }
std::uint64_t Device::blocks_run_ahead() const { return parts_->scheduler.blocks_run_ahead(); }
std::uint64_t Device::switch_count() const { return parts_->state.random_schedule.switches; }

const std::map<WorkId, Grid>& Device::grids() const { return parts_->state.grids; }
BlockTable& Device::blocks() { return parts_->state.blocks; }
const BlockTable& Device::blocks() const { return parts_->state.blocks; }
std::optional<WarpRef> Device::current_warp() const { return parts_->state.current; }

void Device::request_stop() { parts_->context.stop_wanted = true; }
void Device::watch(const ptx::Instruction& statement, bool watched) {
  parts_->code.watch(statement, watched);
}
void Device::set_waypoints(FunctionRef function, const Waypoints& waypoints) {
  parts_->code.set_waypoints(function, waypoints);
}
std::uint64_t Device::position() const { return parts_->environment.position; }

void Device::stop_at(std::optional<std::uint64_t> position) {
  parts_->environment.stop_position = position.value_or(~std::uint64_t{0});
}

std::optional<std::uint32_t> Device::start_block(WorkId grid, Dim3 index) {
  DeviceState& state = parts_->state;
  const auto found = state.grids.find(grid);
  if (found == state.grids.end()) return std::nullopt;
  Grid& running = found->second;
  const Dim3 extent = running.launch().grid;
  if (index.x >= extent.x || index.y >= extent.y || index.z >= extent.z) return std::nullopt;
  if (!running.has_started(index)) {
    running.started_early.insert(running.cluster_of(index));
    start_cluster(*parts_, running, running.cluster_of(index));
  }
  for (const std::uint32_t slot : state.resident) {
    if (state.blocks[slot].grid == grid && state.blocks[slot].index == index) return slot;
  }
  return std::nullopt;
}

StepResult Device::step(WarpRef warp, unsigned lane, bool alone) {
  return parts_->scheduler.step(warp, lane, alone);
}

Instant Device::now() const { return parts_->now(); }
void Device::pause_at(std::optional<Instant> instant) { parts_->pause = instant; }

void Device::place_by(std::function<void(AllocationRequest&)> placer) {
  parts_->placer = std::move(placer);
}

Witness* Device::witness() const { return parts_->witness; }
Timeline* Device::timeline() const { return parts_->timeline.get(); }
Machine& Device::machine() { return *parts_; }

}  // namespace warpstep
