#include "interpreter/timeline/replayer.hpp"

#include <algorithm>
#include <utility>

#include "interpreter/device/transfers.hpp"
#include "interpreter/timeline/transfers.hpp"

namespace warpstep::timeline {
namespace {

using namespace std::chrono_literals;

/// Whether it advances the position.
bool is_tick(const Input& input) {
  const auto* write = std::get_if<input::Write>(&input);
  const auto* steps = std::get_if<input::Steps>(&input);
  return (write != nullptr && write->is_foreign()) || (steps != nullptr && steps->count != 0);
}

}  // namespace

AllocationRequest request_for(const input::Allocate& made) {
  const Allocation& allocation = made.allocation;
  return {.size = allocation.size,
          .kind = allocation.kind,
          .ordinal = allocation.ordinal,
          .name = allocation.name,
          .site = allocation.site,
          .address = allocation.address,
          .mapping = made.mapping};
}

/// Each returns false if the replay has gone astray.
struct Replayer::Applier {
  Replayer& replayer;
  const Entry& entry;
  Device& device = replayer.machine_.device;
  Traveller* traveller = replayer.traveller_;

  bool operator()(const input::Allocate& made) const {
    return made.is_own || device.allocate(request_for(made)) != nullptr;
  }
  bool operator()(const input::Free& free) const {
    device.free(free.address, free.site);
    return true;
  }
  bool operator()(const input::Write& write) const {
    std::byte* bytes = device.memory().bytes_at(write.address, write.size);
    if (bytes == nullptr) return false;
    if (write.is_foreign()) ++replayer.machine_.environment.position;
    replayer.pages_.soil(Range::of(write.address, write.size));
    if (write.is_foreign() && traveller != nullptr)
      traveller->on_write(Range::of(write.address, write.size));
    entry.payload.read(bytes);
    return true;
  }
  bool operator()(const input::Submit& submit) const {
    return device.submit(*submit.work) == submit.id;
  }
  bool operator()(const input::FinishCall& call) const {
    device.finish_host_call(call.id);
    return true;
  }
  bool operator()(const input::HostSync& sync) const {
    device.note_host_sync(sync.id);
    return true;
  }
  bool operator()(const input::SetLimits& set) const {
    device.set_limits(set.limits);
    return true;
  }
  bool operator()(const input::Recover& /*recover*/) const {
    device.clear_fault();
    return true;
  }
  bool operator()(const input::Steps& steps) const {
    const auto block = std::ranges::find_if(device.blocks(), [&](const Block& each) {
      return each.grid == steps.grid && each.index == steps.block;
    });
    if (block == device.blocks().end()) return false;
    const std::uint64_t before = device.position();
    device.step({block->slot, steps.warp}, steps.lane, steps.alone);
    replayer.soil_since(before);
    return steps.count == 0 || device.position() != before;
  }
  bool operator()(const input::StartBlock& start) const {
    return device.start_block(start.grid, start.index).has_value();
  }
  bool operator()(const input::Assign& assignment) const {
    replayer.pages_.soil(Range::of(assignment.address, assignment.size));
    if (traveller != nullptr) traveller->before_assignment();
    assignment.perform();
    if (traveller != nullptr) traveller->after_assignment();
    return true;
  }
  bool operator()(const input::Faulted& faulted) const {
    Machine& machine = replayer.machine_;
    if (machine.state.fault) return true;
    machine.observers.tell(&Observer::on_fault, machine.state.fault.emplace(*faulted.fault));
    machine.context.stop_wanted = false;
    return true;
  }
  template <class Other>
  bool operator()(const Other& /*other*/) const {
    return true;
  }
};

void Replayer::leave_present() {
  const auto place = [this](AllocationRequest& request) {
    const auto made = log_.own_allocations.find(machine_.state.own_allocations);
    if (made != log_.own_allocations.end() && made->second.allocation.size == request.size) {
      request = request_for(made->second);
    }
  };
  const Instant now = machine_.now();
  present_ = {std::move(machine_.state), now, std::exchange(machine_.witness, this),
              std::exchange(machine_.placer, place)};
  machine_.memory.swap(other_memory_);
  machine_.observers.add(*this);
  listen(traveller_);
}

void Replayer::return_to_present() {
  machine_.state = std::move(present_->state);
  machine_.environment.position = present_->at.position;
  machine_.witness = present_->witness;
  machine_.placer = std::move(present_->placer);
  present_.reset();
  is_partial_ = false;
  partials_.clear();
  machine_.memory.swap(other_memory_);
  machine_.context.forget_global_ranges();
  machine_.context.stop_wanted = machine_.context.switch_wanted = false;
  machine_.observers.remove(*this);
  machine_.observers.mute_all_but({});
}

void Replayer::listen(Traveller* traveller) {
  traveller_ = traveller;
  if (is_in_past()) machine_.observers.mute_all_but({this, traveller});
}

void Replayer::restore(const Checkpoint& checkpoint, const Footprint* needed) {
  is_partial_ = true;
  machine_.state = *checkpoint.state;
  machine_.environment.position = checkpoint.at.position;
  machine_.context.stop_wanted = machine_.context.switch_wanted = false;
  machine_.context.forget_global_ranges();
  next_entry_ = checkpoint.next_entry;
  if (layout_ != checkpoint.layout) {
    layout_.reset();
    machine_.memory.imitate(checkpoint.layout->mappings, checkpoint.layout->allocations);
    pages_.follow(machine_.memory);
    layout_ = checkpoint.layout;
  }
  for (const Range range : needed != nullptr ? needed->ranges() : std::vector{kEverything}) {
    pages_.load(checkpoint.pages, range);
  }
  is_partial_ = needed != nullptr;
  idle_stretches_.clear();
  divider_.reset();
  if (!is_partial_) partials_.clear();
  next_checkpoint_ = Clock::now() + 40ms;
  // The statement that a warp stood in front of must be heard again.
  for (Block& block : machine_.state.blocks) {
    for (Warp& warp : block.warps) warp.announced = false;
  }
  if (traveller_ != nullptr) traveller_->on_restore(true);
}

void Replayer::soil_since(std::uint64_t position) {
  log_.index.each_write({position - (position != 0 ? 1 : 0), machine_.environment.position},
                        [&](Range range) { pages_.soil(range); });
}

Replayer::Way Replayer::approach(Instant instant) {
  // An observer may halt the device once before it has moved.
  constexpr unsigned kMostIdleSlices = 3;
  const Instant from = machine_.now();
  const bool is_there =
      from.position == instant.position &&
      (instant.is_mid_turn ? from.is_mid_turn : from.milestones >= instant.milestones);
  if (from.position > instant.position || is_there || idle_slices_ == kMostIdleSlices) {
    idle_slices_ = 0;
    return from.position >= instant.position ? Way::arrived : Way::lost;
  }
  Device& device = machine_.device;
  const std::optional<Instant> pause = machine_.pause;
  device.stop_at(instant.position);
  device.pause_at(instant.is_mid_turn ? std::nullopt : std::optional(instant));
  const Progress progress = device.advance(kAllWork, false);
  device.stop_at(std::nullopt);
  device.pause_at(pause);
  soil_since(from.position);
  const Instant to = machine_.now();
  const bool has_moved = progress == Progress::running || to.position != from.position ||
                         to.milestones != from.milestones;
  idle_slices_ = has_moved ? 0 : idle_slices_ + 1;
  return Way::going;
}

Replayer::Way Replayer::take_entry() {
  const Entry& entry = log_.entry(next_entry_);
  if (const Way way = approach(entry.at); way != Way::arrived) return way;
  if (!entry.at.is_mid_turn) machine_.state.is_mid_turn = false;
  if (!std::visit(Applier{*this, entry}, entry.input)) return Way::lost;
  const auto* steps = std::get_if<input::Steps>(&entry.input);
  if (steps == nullptr || machine_.environment.position >= entry.at.position + steps->count) {
    ++next_entry_;
  }
  return Way::going;
}

void Replayer::skip_ahead() {
  const std::uint64_t position = machine_.environment.position;
  const auto next = std::ranges::find_if(
      log_.checkpoints, [&](const Checkpoint& each) { return each.at.position > position; });
  log_.has_gone_astray = true;
  if (next != log_.checkpoints.end()) return restore(*next);
  return_to_present();
  if (traveller_ != nullptr) traveller_->on_restore(true);
}

bool Replayer::replay(std::uint64_t goal) {
  const std::uint64_t position = machine_.environment.position;
  const Instant end = present();
  const Entry* entry = next_entry_ < log_.end_entry() ? &log_.entry(next_entry_) : nullptr;
  Way way = Way::going;
  if (entry == nullptr || entry->at.position > goal) {
    way = approach(goal < end.position ? Instant{goal, 0, true} : end);
  } else {
    way = is_tick(entry->input) && position >= goal ? approach(entry->at) : take_entry();
  }
  if (way == Way::lost) {
    skip_ahead();
    return machine_.environment.position >= goal || !is_in_past();
  }
  if (way == Way::going && position < end.position && Clock::now() >= next_checkpoint_)
    checkpoint();
  if (way == Way::arrived && position >= end.position) {
    return_to_present();
    if (traveller_ != nullptr) traveller_->on_restore(false);
  }
  return way == Way::arrived;
}

void Replayer::checkpoint() {
  constexpr int kTimePerCheckpointTime = 8;
  if (is_partial_ || machine_.environment.position >= present().position) return;
  const Clock::time_point began = Clock::now();
  if (!layout_) layout_ = layout_of(machine_.memory);
  log_.add_checkpoint(machine_, next_entry_, layout_, pages_);
  log_.keep_within_budget(machine_.environment.position, false);
  const Clock::time_point now = Clock::now();
  next_checkpoint_ = now + std::max<Clock::duration>(40ms, (now - began) * kTimePerCheckpointTime);
}

bool Replayer::run_through(std::uint64_t entry, Instant instant) {
  Way way = Way::going;
  while (way == Way::going) {
    const bool is_due = next_entry_ < entry && (!is_tick(log_.entry(next_entry_).input) ||
                                                machine_.environment.position < instant.position);
    way = is_due ? take_entry() : approach(instant);
  }
  return way == Way::arrived;
}

bool Replayer::is_over(WorkId id, const WaitValue& wait) {
  if (!wait.elsewhere) return is_satisfied(machine_.memory, wait);
  const auto release = log_.releases.find(id);
  return release != log_.releases.end() && release->second < next_entry_;
}

bool Replayer::replays_transfer(WorkId id) {
  const Work& work = *machine_.state.queue.entries().at(id).work;
  const std::size_t stretch = log_.index.stretch_after(machine_.environment.position - 1);
  if (is_download(work) || std::ranges::binary_search(idle_stretches_, stretch, std::greater{}))
    return true;
  const auto upload = log_.uploads.find(id);
  if (upload == log_.uploads.end()) return false;
  const Work whole = with_buffer(work, upload->second);
  if (const auto* copy = std::get_if<Copy>(&whole.action)) return perform(machine_.memory, *copy);
  const auto* exchange = std::get_if<Exchange>(&whole.action);
  return exchange != nullptr && perform(machine_.memory, *exchange);
}

void Replayer::on_allocate(const Allocation& allocation, WarpContext* /*warp*/) {
  layout_.reset();
  pages_.add(machine_.memory, allocation.address);
}

void Replayer::on_free(const Allocation& allocation, HostSite /*site*/, WarpContext* /*warp*/) {
  layout_.reset();
  if (machine_.memory.is_last_in_mapping(allocation.address)) pages_.remove(allocation.address);
}

void Replayer::on_access(WarpContext& /*warp*/, MemoryAccess& access) {
  const auto [first, end] = log_.withheld.equal_range(machine_.environment.position);
  for (auto each = first; each != end; ++each) {
    const auto& [kind, lanes, address] = each->second;
    if (kind == access.mode.kind && (access.lanes & lanes) == lanes &&
        access.address(lowest_lane(lanes)) == address) {
      access.withhold(lanes);
    }
  }
  if (divider_) divider_->note(access);
}

}  // namespace warpstep::timeline
