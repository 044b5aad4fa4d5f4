#include "interpreter/timeline/scribe.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "interpreter/device/transfers.hpp"
#include "interpreter/memory/address_map.hpp"
#include "interpreter/timeline/transfers.hpp"

namespace warpstep::timeline {
namespace {

using namespace std::chrono_literals;
using Cause = input::Write::Cause;

/// A step backwards replays about one of these, which a user does not notice.
constexpr auto kCheckpointInterval = 40ms;
/// Checkpoints of a big device come more rarely, and take about this small a part of the time.
constexpr int kTimePerCheckpointTime = 12;
/// What a byte costs to copy into fresh memory, and later to compress and write out.
constexpr auto kTimePerByte = 1ns;
/// Once they go to disk, no more checkpoints are made than would be kept for long.
constexpr std::uint64_t kGapsOnDisk = 512;
constexpr std::uint64_t kStatementsBetweenClockReads = 4096;

bool is_for_captures_only(const Input& input) {
  static const std::size_t kFirst = Input(input::Ended{}).index();
  return input.index() >= kFirst || std::holds_alternative<input::Load>(input);
}

/// Blocks that run ahead may touch no memory that others write.
class Fork final : public Observer {
 public:
  [[nodiscard]] Interest interest() const override { return {.memory = true}; }
  void on_access(WarpContext& warp, MemoryAccess& access) override {
    if (access.mode.space != ptx::Space::global) return;
    for (const unsigned lane : EachLane{access.lanes}) {
      const Address address = access.address(lane);
      if (address / kChunkBytes == private_page_) continue;
      if (!is_in_device_arena(address) || warp.environment->memory->is_shared(address)) {
        throw BatchAbandoned();
      }
      private_page_ = address / kChunkBytes;
    }
  }

 private:
  Address private_page_ = 0;
};

}  // namespace

Scribe::Scribe(Machine& machine, Log& log, bool goes_back, bool is_for_capture)
    : machine_(machine),
      log_(log),
      goes_back_(goes_back),
      is_for_capture_(is_for_capture),
      pages_(log.store, true),
      foreign_(pages_, std::bind_front(&Scribe::note_foreign_write, this)),
      indexer_(machine, log) {
  if (!goes_back) return;
  pages_.follow(machine.memory);
  pages_.soil(kEverything);
  for (const auto& [id, entry] : machine.state.queue.entries()) {
    log.uploads[id].append(log.store, upload_of(*entry.work));
    on_submit(id, *entry.work, nullptr);
  }
  for (const auto& [id, grid] : machine.state.grids) on_grid_begin(grid);
  checkpoint();
}

std::unique_ptr<Observer> Scribe::fork(const Grid& /*grid*/) { return std::make_unique<Fork>(); }

void Scribe::append(Input input, Instant at, std::span<const std::byte> bytes) {
  if (!goes_back_ && log_.is_cut_short) return;
  log_.entries.emplace_back(Entry{at, std::move(input), {}, beginning_})
      .payload.append(log_.store, bytes);
  bytes_logged_ += sizeof(Entry) + bytes.size();
  indexer_.forbid_leap();
  if (goes_back_ || bytes_logged_ < log_.memory_budget / 64) return;
  bytes_logged_ = 0;
  const std::uint64_t kept = log_.bookkeeping_bytes();
  if (kept < log_.memory_budget && log_.store->fit_in(log_.memory_budget - kept)) return;
  // Without its start, a capture is of no use.
  log_.is_cut_short = true;
  log_.entries = {};
  log_.uploads = {};
}

void Scribe::on_input(Input input, std::span<const std::byte> bytes) {
  settle();
  const auto* made = std::get_if<input::Allocate>(&input);
  if (made == nullptr || made->allocation.name.empty()) log_initial_values();
  if (!is_for_capture_ && is_for_captures_only(input)) return;
  const bool is_at_gap = goes_back_ && beginning_ == 0 && machine_.state.resident.empty();
  if (is_at_gap) indexer_.cut();
  if (made != nullptr) note_allocation(*made);
  const auto* write = std::get_if<input::Write>(&input);
  if (write != nullptr) foreign_.learn(write->address, bytes);
  if (auto* submit = std::get_if<input::Submit>(&input)) {
    const std::span<const std::byte> upload = upload_of(*submit->work);
    if (!upload.empty() && (goes_back_ || !log_.is_cut_short)) {
      log_.uploads[submit->id].append(log_.store, upload);
    }
    bytes_logged_ += upload.size();
    submit->work = bare(std::move(submit->work));
  }
  if (write != nullptr && write->is_foreign()) {
    note_foreign_write(*write, bytes);
  } else {
    append(std::move(input), machine_.now(), bytes);
  }
  if (is_at_gap) indexer_.cut();
}

void Scribe::note_allocation(const input::Allocate& made) {
  const Allocation& allocation = made.allocation;
  layout_.reset();
  pages_.add(machine_.memory, allocation.address);
  if (allocation.file_offset || made.is_borrowed) open_to_others(allocation.address, false);
  if (!allocation.name.empty()) new_variables_.push_back(allocation.address);
  if (made.is_own && goes_back_) log_.own_allocations[machine_.state.own_allocations] = made;
}

void Scribe::log_initial_values() {
  for (const Address address : std::exchange(new_variables_, {})) {
    const Allocation* variable = machine_.memory.find(address);
    if (variable == nullptr) continue;
    std::span<const std::byte> bytes(variable->bytes, variable->size);
    while (!bytes.empty() && is_zero(bytes.last(std::min(bytes.size(), kChunkBytes)))) {
      bytes = bytes.first(bytes.size() - std::min(bytes.size(), kChunkBytes));
    }
    foreign_.learn(address, bytes);
    // A capture loads the code, and so makes them itself.
    if (bytes.empty() || !goes_back_) continue;
    append(input::Write{address, bytes.size(), Cause::initial_value}, machine_.now(), bytes);
  }
}

void Scribe::open_to_others(Address address, bool has_content) {
  pages_.open_to_others(address, has_content);
  if (!std::exchange(has_foreign_, true)) machine_.observers.refresh();
}

void Scribe::on_lend(Address address) {
  settle();
  open_to_others(address, true);
}

void Scribe::on_free(const Allocation& allocation, HostSite /*site*/, WarpContext* /*warp*/) {
  settle();
  layout_.reset();
  indexer_.forbid_leap();
  if (!machine_.memory.is_last_in_mapping(allocation.address)) return;
  pages_.remove(allocation.address);
  indexer_.writes.forget_granules();
}

void Scribe::note_foreign_write(const input::Write& write, std::span<const std::byte> bytes) {
  append(write, in_front_.value_or(machine_.now()), bytes);
  if (!goes_back_) return;
  if (in_front_) ++in_front_->position;
  ++machine_.environment.position;
  indexer_.note_tick();
  indexer_.writes.add(Range::of(write.address, write.size));
}

void Scribe::note_touch(Range range, bool writes) {
  FootprintBuilder& footprint = writes ? indexer_.writes : indexer_.reads;
  if (writes) pages_.soil(range);
  if (!in_arena(range.begin, kReservationArena)) return footprint.add(range);
  for (const Range alias : pages_.aliases_of(range)) footprint.add(alias);
}

void Scribe::on_access(WarpContext& warp, MemoryAccess& access) {
  if (has_foreign_) note_foreign_access(warp, access);
  if (access.withheld != 0 && goes_back_) {
    log_.withheld.emplace(
        machine_.environment.position,
        Withheld{access.mode.kind, access.withheld, access.address(lowest_lane(access.withheld))});
  }
  if (!goes_back_) return;
  each_range(access, [&](Range range) {
    indexer_.note_access(range, access.mode.kind);
    if (access.mode.kind != AccessKind::store) {
      indexer_.reads.add_granules(range, [&](Range granule) { note_touch(granule, false); });
    }
    if (access.mode.kind != AccessKind::load) {
      indexer_.writes.add_granules(range, [&](Range granule) { note_touch(granule, true); });
    }
  });
}

void Scribe::note_foreign_access(WarpContext& warp, const MemoryAccess& access) {
  const AccessMode& mode = access.mode;
  if (mode.space != ptx::Space::global || access.lanes == 0) return;
  settle();
  const Range hull = hull_of(access);
  bool is_foreign = false;
  pages_.each_view(hull, [&](const auto& view, Range) { is_foreign |= view.known != nullptr; });
  if (!is_foreign) return;

  const bool is_signal = mode.order == Order::is_volatile ||
                         (mode.order != Order::weak && mode.scope == Scope::system);
  const InstructionInfo& info = *warp.current->info;
  const std::span<const Register> data = info.sources(Role::data);
  const bool stores_registers = mode.kind == AccessKind::store && mode.agent == Agent::thread &&
                                !data.empty() && mode.size <= data.size() * sizeof(std::uint64_t);
  const auto note = [&](Range range, unsigned lane) {
    foreign_.look(range, warp.grid->id, is_signal);
    if (is_signal && stores_registers) {
      const std::size_t size = mode.size / data.size();
      for (std::size_t part = 0; part < data.size(); ++part) {
        foreign_.will_store(Range::of(range.begin + part * size, size),
                            warp.warp->get(data[part], lane));
      }
    } else if (mode.kind != AccessKind::load) {
      foreign_.will_write(range, is_signal);
    }
  };
  in_front_ = machine_.now();
  in_front_->position -= goes_back_ ? 1 : 0;
  if (access.is_consecutive && access.lanes == kAllLanes && !is_signal) {
    note(hull, 0);
  } else {
    for (const unsigned lane : EachLane{access.lanes})
      note(Range::of(access.address(lane), mode.size), lane);
  }
  if (is_signal && mode.kind != AccessKind::store && info.result_count == 1 && mode.size <= 8 &&
      (mode.kind == AccessKind::load || std::has_single_bit(access.lanes))) {
    const unsigned lane = lowest_lane(access.lanes);
    signal_load_ = {warp.warp, info.operands.front(), lane,
                    Range::of(access.address(lane), mode.size), *in_front_};
    trace_bit().set(*warp.warp);
  }
  in_front_.reset();
  is_unsettled_ = true;
}

void Scribe::settle() {
  if (!std::exchange(is_unsettled_, false)) return;
  if (const std::optional<SignalLoad> load = std::exchange(signal_load_, {})) {
    trace_bit().clear(*load->warp);
    const std::uint64_t value = load->warp->get(load->result, load->lane);
    in_front_ = load->at;
    foreign_.correct(load->range.begin,
                     std::as_bytes(std::span(&value, 1)).first(load->range.size()));
    in_front_.reset();
  }
  foreign_.settle();
}

bool Scribe::is_over(WorkId id, const WaitValue& wait) {
  if (wait.elsewhere) {
    if (!*wait.elsewhere) return false;
    if (log_.releases.try_emplace(id, log_.end_entry()).second) {
      append(input::Release{id}, machine_.now());
    }
    return true;
  }
  const Range range = Range::of(wait.address, wait.size);
  if (!log_.awaited.overlaps(range)) log_.awaited.add({{range}, 1}, FootprintBuilder::kMostRanges);
  settle();
  // The answer must be that for the bytes in the log.
  for (foreign_.look(range, id, true);;) {
    const std::uint64_t entries = log_.end_entry();
    const bool answer = is_satisfied(machine_.memory, wait);
    foreign_.look(range, id, true);
    if (log_.end_entry() == entries) return answer;
  }
}

void Scribe::on_submit(WorkId id, const Work& work, WarpContext* warp) {
  if (warp != nullptr) indexer_.forbid_leap();
  if (goes_back_ && std::holds_alternative<Launch>(work.action)) {
    log_.launches[id] = {machine_.state.queue.entries().at(id).work};
  }
}

void Scribe::look_everywhere() {
  constexpr int kTimePerLookingTime = 20;
  constexpr auto kFreeLookingTime = 200ms;
  const Clock::time_point now = Clock::now();
  if (looking_time_ > kFreeLookingTime + (now - started_) / kTimePerLookingTime) return;
  foreign_.look_everywhere();
  looking_time_ += Clock::now() - now;
}

void Scribe::on_work_begin(WorkId id, const Work& work) {
  settle();
  log_initial_values();
  indexer_.forbid_leap();
  indexer_.end_soon();
  if (has_foreign_ && goes_back_) look_everywhere();
  if (!is_transfer(work)) return;
  indexer_.note_tick();
  for (const AccessKind kind : {AccessKind::load, AccessKind::store}) {
    for (const Range range : ranges_of(work, kind)) {
      if (has_foreign_) foreign_.look(range, id, false);
      if (has_foreign_ && kind == AccessKind::store) foreign_.will_write(range, false);
      if (goes_back_) note_touch(range, kind == AccessKind::store);
    }
  }
  is_unsettled_ = has_foreign_;
}

void Scribe::on_grid_begin(const Grid& grid) {
  if (!goes_back_) return;
  LaunchRecord& launch = log_.launches.at(grid.id);
  launch.program = grid.program;
  launch.begin = machine_.environment.position;
}

void Scribe::on_work_end(WorkId id, const Work& work) {
  settle();
  indexer_.end_soon();
  if (const auto launch = log_.launches.find(id); launch != log_.launches.end()) {
    launch->second.end = machine_.environment.position;
  }
  if (!is_for_capture_ || work.parent != 0) return;
  beginning_ = 0;
  append(input::Ended{id}, machine_.now());
}

void Scribe::on_fault(const Fault& fault) {
  if (signal_load_) trace_bit().clear(*std::exchange(signal_load_, {})->warp);
  settle();
  beginning_ = 0;
  if (!goes_back_) return;
  append(input::Faulted{std::make_shared<const Fault>(fault)}, machine_.now());
  indexer_.cut();
  for (const auto& [id, entry] : machine_.state.queue.entries()) {
    const auto launch = log_.launches.find(id);
    if (launch == log_.launches.end()) continue;
    launch->second.end = machine_.environment.position;
    launch->second.has_faulted = id == fault.work;
  }
}

void Scribe::after_move() {
  beginning_ = 0;
  settle();
  if (!new_variables_.empty()) log_initial_values();
  if (!goes_back_) return;
  // A checkpoint at a gap costs the index nothing, so a kernel gets time to reach one.
  constexpr std::uint64_t kPatience = 64 * kStatementsBetweenClockReads;
  if (indexer_.cut_if_due() || machine_.environment.position - position_tended_ >= kPatience) {
    tend();
  }
}

void Scribe::tend() {
  const std::uint64_t position = position_tended_ = machine_.environment.position;
  const std::uint64_t gap = position - log_.checkpoints.back().at.position;
  const Clock::duration cost = checkpoint_time_ + pages_.bytes_copied() * kTimePerByte;
  const bool is_due =
      Clock::now() - last_checkpoint_ >=
          std::max<Clock::duration>(kCheckpointInterval, cost * kTimePerCheckpointTime) &&
      (!log_.store->uses_disk() || gap >= position / kGapsOnDisk);
  // Only what lies before a checkpoint can be forgotten.
  if (is_due || bytes_logged_ > log_.memory_budget / 8) checkpoint();
}

void Scribe::catch_up() {
  settle();
  log_initial_values();
  if (goes_back_) indexer_.cut();
}

void Scribe::checkpoint() {
  const Clock::time_point began = Clock::now();
  catch_up();
  if (!layout_) layout_ = layout_of(machine_.memory);
  log_.add_checkpoint(machine_, log_.end_entry(), layout_, pages_);
  log_.keep_within_budget(machine_.environment.position, true);
  bytes_logged_ = 0;
  last_checkpoint_ = Clock::now();
  checkpoint_time_ = last_checkpoint_ - began;
}

void Scribe::note_step(input::Steps step, Instant from) {
  settle();
  const std::uint64_t position = machine_.environment.position;
  // What the step found of the host's writes comes before it, and its fault after it.
  std::optional<Entry> fault;
  if (machine_.state.fault && !log_.entries.empty() &&
      std::holds_alternative<input::Faulted>(log_.entries.back().input)) {
    fault = std::move(log_.entries.back());
    log_.entries.pop_back();
  }
  step.count = position != from.position ? 1 : 0;
  from.position = position - step.count;
  const bool may_grow =
      log_.end_entry() > log_.checkpoints.back().next_entry && step.count != 0 && !from.is_mid_turn;
  auto* last = may_grow ? std::get_if<input::Steps>(&log_.entries.back().input) : nullptr;
  if (last != nullptr && last->count != 0 &&
      log_.entries.back().at.position + last->count == from.position &&
      std::tie(last->grid, last->block, last->warp, last->lane, last->alone) ==
          std::tie(step.grid, step.block, step.warp, step.lane, step.alone)) {
    ++last->count;
  } else {
    append(step, from);
  }
  if (fault) log_.entries.push_back(std::move(*fault));
  indexer_.forbid_leap();
  indexer_.cut_if_due();
  if (position - position_tended_ >= kStatementsBetweenClockReads) tend();
}

void Scribe::assign(input::Assign assignment) {
  catch_up();
  const Range range = Range::of(assignment.address, assignment.size);
  foreign_.look(range, 0, false);
  foreign_.will_write(range, false);
  note_touch(range, true);
  assignment.perform();
  foreign_.settle();
  append(std::move(assignment), machine_.now());
}

void Scribe::revert(Range range, const GlobalMemory& past) {
  pages_.soil(range);
  pages_.each_view(range, [&](const PageTables::View& view, Range part) {
    const std::byte* old = past.bytes_at(part.begin, part.size());
    const std::uint64_t skip = part.begin - view.mapping.address;
    std::byte* const known = (view.known != nullptr ? view.known : view.bytes) + skip;
    for (std::uint64_t at = 0; old != nullptr && at < part.size(); ++at) {
      if (known[at] != old[at]) view.bytes[skip + at] = known[at] = old[at];
    }
  });
}

}  // namespace warpstep::timeline
