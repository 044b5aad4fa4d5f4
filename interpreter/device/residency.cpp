#include "interpreter/device/residency.hpp"

#include <fmt/core.h>

#include "interpreter/device/transfers.hpp"
#include "interpreter/execution/executor.hpp"
#include "model/placement.hpp"
#include "ptx/machine_code/resources.hpp"

namespace warpstep {
namespace {

constexpr std::uint64_t kWidestShuffle = 128;

/// Draws a launch's ways from the seed and its number alone, so that it can be repeated by itself.
void draw_schedule(Machine& machine, Grid& grid) {
  constexpr std::array<std::uint64_t, 6> kSwitchOdds = {2, 4, 16, 64, 512, 8192};
  // Primes above the widest shuffle, so that each visits all of a window.
  constexpr std::array<std::uint64_t, 6> kStrides = {131, 257, 383, 521, 769, 1031};
  constexpr std::uint64_t kMostWantedBlocks = 8;
  DeviceState& state = machine.state;
  Random random(mix_bits(machine.options.schedule.seed) + grid.number);
  grid.first_cluster = random.below(1 << 20);
  grid.cluster_stride = kStrides[random.below(kStrides.size())];
  if (state.grids.size() > 1) return;
  state.wanted_blocks = 1 + random.below(kMostWantedBlocks);
  state.random_schedule.switch_odds = kSwitchOdds[random.below(kSwitchOdds.size())];
  state.random_schedule.seed = random.next();
  state.random_schedule.switch_points = 0;
  state.random_schedule.random = random;
}

void begin_grid(Machine& machine, WorkId id, std::shared_ptr<const Work> work) {
  Grid& grid = machine.state.grids[id];
  grid.id = id;
  grid.number = machine.state.launches++;
  grid.work = std::move(work);
  grid.has_prerequisites = machine.state.queue.entries().at(id).prerequisites != 0;
  grid.program = machine.code.program(grid.launch().kernel);
  // A multiprocessor holds at least one block.
  const std::uint64_t clusters =
      machine.options.gpu.multiprocessors / grid.launch().cluster.volume();
  grid.shuffle_window =
      machine.options.is_lenient ? kWidestShuffle : std::min(clusters, kWidestShuffle);
  if (grid.launch().cooperative) {
    const Allocation* workspace =
        machine.allocate({.size = 64, .kind = MemoryKind::internal}, nullptr);
    if (workspace != nullptr) grid.workspace = workspace->address;
  }
  if (machine.environment.random_schedule != nullptr) draw_schedule(machine, grid);
  machine.observers.tell(&Observer::on_grid_begin, grid);
}

// Events' times are made up, and the same in every run. They are near what the interpreter takes,
// so that a tuner which repeats its work for a tenth of a second of them ends soon.
constexpr std::uint64_t kBytesInNanosecond = 4;
constexpr std::uint64_t kNanosecondsForStatement = 16;

template <class Transfer>
void transfer(Machine& machine, WorkId id, const Transfer& what, Address address,
              std::uint64_t bytes) {
  machine.state.time += bytes / kBytesInNanosecond;
  const bool is_replayed = machine.witness != nullptr && machine.witness->replays_transfer(id);
  if (is_replayed || perform(machine.memory, what)) return;
  throw FaultRaised({.kind = Fault::Kind::illegal_address,
                     .reason = "a queued copy or fill reaches memory that is not mapped",
                     .address = address,
                     .work = id});
}

Block& occupy_slot(DeviceState& state) {
  if (state.vacant.empty()) {
    state.vacant.push_back(static_cast<std::uint32_t>(state.blocks.size()));
    state.blocks.emplace_back().slot = state.vacant.back();
  }
  state.resident.push_back(state.vacant.back());
  state.vacant.pop_back();
  return state.blocks[state.resident.back()];
}

void vacate_slot(DeviceState& state, Block& block) {
  const auto place = std::find(state.resident.begin(), state.resident.end(), block.slot);
  if (static_cast<std::size_t>(place - state.resident.begin()) < state.turn) --state.turn;
  state.resident.erase(place);
  state.vacant.push_back(block.slot);
  if (state.current && state.current->block == block.slot) state.current.reset();
  block.grid = 0;
}

bool has_room_for(Grid& grid, std::uint64_t blocks) {
  // Few grids get past this, and so few need the kernel's registers to be counted.
  if (blocks <= grid.shuffle_window * grid.launch().cluster.volume()) return true;
  if (grid.capacity == 0) {
    const Program& program = *grid.program;
    grid.capacity = most_resident_blocks(program.gpu, grid.launch(), program.static_shared_bytes);
  }
  return blocks <= grid.capacity;
}

std::uint64_t next_in_turn(Grid& grid) {
  while (grid.started_early.erase(grid.cluster_at(grid.cursor)) != 0) ++grid.cursor;
  return grid.cluster_at(grid.cursor);
}

/// The clusters that are left will start in the order of their indices.
void stop_shuffling(Grid& grid) {
  if (grid.cluster_stride == 1) return;
  while (grid.cursor % grid.shuffle_window != 0)
    grid.started_early.insert(grid.cluster_at(--grid.cursor));
  grid.first_cluster = 0;
  grid.cluster_stride = 1;
}

model::Placement::Needs needs_of(const Grid& grid) {
  const Launch& launch = grid.launch();
  const ptx::KernelResources* resources = launch.kernel.resources();
  const model::KernelLimits limits{resources != nullptr ? resources->registers : 0,
                                   grid.program->static_shared_bytes};
  return {needs_of(grid.program->gpu, limits, launch.block.volume(), launch.dynamic_shared_bytes),
          resources != nullptr ? resources->barriers : 0U};
}

/// Whether the blocks of other launches leave room for `blocks` of this one.
bool has_room_beside_others(const Machine& machine, const Grid& grid, std::uint64_t blocks) {
  const std::uint64_t all = machine.state.resident.size() - grid.resident_blocks + blocks;
  if (all == blocks || all <= machine.options.gpu.multiprocessors) return true;
  // A block may wait for an earlier one, which the seed has put later in the window.
  if (machine.environment.random_schedule != nullptr && grid.resident_blocks != 0 &&
      blocks <= grid.shuffle_window * grid.launch().cluster.volume()) {
    return true;
  }
  model::Placement placement(machine.options.gpu);
  const int ordinal = grid.launch().kernel.module->ordinal;
  for (const auto& [id, other] : machine.state.grids) {
    if (id == grid.id || other.resident_blocks == 0 ||
        other.launch().kernel.module->ordinal != ordinal) {
      continue;
    }
    placement.add(needs_of(other), other.resident_blocks);
  }
  return placement.add(needs_of(grid), blocks);
}

/// For a launch that has begun: whether each of its blocks has ended or let dependent grids start.
bool has_triggered(const DeviceState& state, WorkId id) {
  const auto found = state.grids.find(id);
  if (found == state.grids.end()) return true;
  const Grid& grid = found->second;
  return grid.finished_blocks + grid.resident_blocks == grid.launch().grid.volume() &&
         std::all_of(state.resident.begin(), state.resident.end(), [&](std::uint32_t slot) {
           const Block& block = state.blocks[slot];
           return block.grid != id || block.has_triggered || block.live_warps == 0;
         });
}

}  // namespace

bool can_begin(const Machine& machine, WorkId id) {
  const Work& work = *machine.state.queue.entries().at(id).work;
  if (const auto* wait = std::get_if<WaitValue>(&work.action))
    return machine.witness != nullptr ? machine.witness->is_over(id, *wait)
                                      : is_satisfied(machine.memory, *wait);
  return std::all_of(work.prerequisites.begin(), work.prerequisites.end(),
                     [&](WorkId other) { return has_triggered(machine.state, other); });
}

void begin_work(Machine& machine, WorkId id) {
  const std::shared_ptr<const Work> work = machine.state.queue.entries().at(id).work;
  machine.state.queue.begin(id);
  if (machine.witness != nullptr) machine.witness->before_work(id);
  machine.observers.tell(&Observer::on_work_begin, id, *work);
  ++machine.state.milestones;
  ++machine.state.commitments;
  if (is_transfer(*work) && machine.environment.counts_statements) ++machine.environment.position;
  if (std::holds_alternative<Launch>(work->action)) return begin_grid(machine, id, work);
  if (std::holds_alternative<HostCall>(work->action)) return;
  if (const auto* copy = std::get_if<Copy>(&work->action))
    transfer(machine, id, *copy, copy->to.address, copy->extent.bytes());
  if (const auto* fill = std::get_if<Fill>(&work->action))
    transfer(machine, id, *fill, fill->to.address,
             fill->pattern_size != 0 ? fill->extent.bytes() : 0);
  if (const auto* exchange = std::get_if<Exchange>(&work->action))
    transfer(machine, id, *exchange, exchange->runs.at(0).start, exchange->parcel->bytes.size());
  if (const auto* free = std::get_if<Free>(&work->action))
    machine.free(free->address, work->site, nullptr);
  machine.end_work(id);
}

bool can_start_cluster(const Machine& machine, Grid& grid) {
  const Launch& launch = grid.launch();
  const std::uint64_t blocks = grid.resident_blocks + launch.cluster.volume();
  return grid.finished_blocks + grid.resident_blocks < launch.grid.volume() &&
         (launch.cooperative || has_room_for(grid, blocks)) &&
         has_room_beside_others(machine, grid, blocks);
}

void start_next_cluster(Machine& machine, Grid& grid) {
  const std::uint64_t cluster = next_in_turn(grid);
  ++grid.cursor;
  start_cluster(machine, grid, cluster);
}

std::optional<std::uint64_t> cancel_next_cluster(Grid& grid, std::uint64_t asker, Random* random) {
  constexpr std::uint64_t kFailureOdds = 4;
  const Launch& launch = grid.launch();
  const std::uint64_t size = launch.cluster.volume();
  if (launch.cooperative || grid.finished_blocks + grid.resident_blocks == launch.grid.volume() ||
      (random != nullptr ? random->one_in(kFailureOdds)
                         : has_room_for(grid, launch.grid.volume()))) {
    return std::nullopt;
  }
  std::uint64_t cluster = 0;
  if (random != nullptr) {
    stop_shuffling(grid);
    cluster = next_in_turn(grid);
    if (cluster < asker) return std::nullopt;
    ++grid.cursor;
  } else {
    cluster = std::max({grid.cursor, grid.capacity / size,
                        grid.started_early.empty() ? 0 : *grid.started_early.rbegin() + 1});
    if (cluster >= grid.cluster_count()) return std::nullopt;
    grid.started_early.insert(grid.started_early.end(), cluster);
  }
  grid.finished_blocks += size;
  return cluster;
}

void start_cluster(Machine& machine, Grid& grid, std::uint64_t cluster) {
  DeviceState& state = machine.state;
  const auto size = static_cast<std::uint32_t>(grid.launch().cluster.volume());
  for (std::uint32_t rank = 0; rank < size; ++rank) occupy_slot(state).cluster_rank = rank;
  const std::span<const std::uint32_t> slots = std::span(state.resident).last(size);
  grid.resident_blocks += size;
  state.milestones += size;
  for (const std::uint32_t slot : slots) {
    Block& block = state.blocks[slot];
    block.cluster.assign(slots.begin(), slots.end());
    prepare_block(machine.context, grid, block, grid.block_in(cluster, block.cluster_rank));
    if (Random* random = machine.context.random()) {
      for (Warp& warp : block.warps) warp.priority = random->next() | kInitialPriority;
    }
  }
  for (const std::uint32_t slot : slots) {
    for (Observer* observer : machine.environment.sync_observers)
      observer->on_block_begin(grid, state.blocks[slot]);
  }
}

void retire(Machine& machine, Block& block) {
  DeviceState& state = machine.state;
  Grid& grid = state.grids.at(block.grid);
  finish_block(machine.context, grid, block);
  for (const std::uint32_t slot : block.cluster) {
    if (state.blocks[slot].live_warps != 0) return;
  }
  for (const std::uint32_t slot : block.cluster) {
    for (Observer* observer : machine.environment.sync_observers)
      observer->on_block_end(grid, state.blocks[slot]);
  }
  for (const std::uint32_t slot : block.cluster) vacate_slot(state, state.blocks[slot]);
  grid.resident_blocks -= static_cast<std::uint32_t>(block.cluster.size());
  grid.finished_blocks += block.cluster.size();
  if (grid.finished_blocks == grid.launch().grid.volume()) end_grid(machine, grid);
}

bool replace_by_next_block(Machine& machine, Grid& grid, Block& block) {
  DeviceState& state = machine.state;
  if (machine.environment.random_schedule != nullptr || state.resident.size() != 1 ||
      state.grids.begin()->first != grid.id || !grid.started_early.empty() ||
      grid.finished_blocks + 1 == grid.launch().grid.volume() ||
      (machine.witness != nullptr && machine.witness->wants_gap(grid))) {
    return false;
  }
  const std::vector<Observer*>& observers = machine.environment.sync_observers;
  finish_block(machine.context, grid, block);
  for (Observer* observer : observers) observer->on_block_end(grid, block);
  state.current.reset();
  ++grid.finished_blocks;
  ++state.milestones;
  prepare_block(machine.context, grid, block, grid.block_in(grid.cursor++, 0));
  for (Observer* observer : observers) observer->on_block_begin(grid, block);
  return true;
}

void skip_blocks(Machine& machine, Grid& grid, std::uint64_t count) {
  machine.state.milestones += count;
  grid.cursor += count / grid.launch().cluster.volume();
  grid.finished_blocks += count;
  if (grid.finished_blocks == grid.launch().grid.volume()) end_grid(machine, grid);
}

void end_grid(Machine& machine, Grid& grid) {
  const WorkId id = grid.id;
  const FunctionRef entry = grid.launch().kernel.entry;
  const std::uint64_t warps = (grid.launch().block.volume() + kWarpSize - 1) / kWarpSize;
  machine.state.time +=
      grid.finished_blocks * warps * entry.body().instructions.size() * kNanosecondsForStatement;
  if (grid.workspace != 0) machine.environment.services->free_internal(grid.workspace);
  machine.state.grids.erase(id);
  machine.end_work(id);
}

void drop_all_work(Machine& machine) {
  DeviceState& state = machine.state;
  while (!state.resident.empty()) vacate_slot(state, state.blocks[state.resident.back()]);
  state.grids.clear();
  state.queue.clear();
}

}  // namespace warpstep
