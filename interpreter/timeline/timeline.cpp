#include "interpreter/timeline/timeline.hpp"

#include <algorithm>
#include <utility>

#include "interpreter/timeline/scribe.hpp"

namespace warpstep {

using timeline::Range;

Timeline& Timeline::start(Device& device, const TimelineOptions& options) {
  Machine& machine = device.machine();
  return *(machine.timeline = std::make_shared<Timeline>(machine, options));
}

Timeline::Timeline(Machine& machine, const TimelineOptions& options) : machine_(machine) {
  log_.is_cut_short = options.memory_bytes == 0;
  if (log_.is_cut_short) return;
  log_.memory_budget = options.memory_bytes;
  log_.store = std::make_shared<timeline::Store>(options.memory_bytes, options.disk_bytes);
  scribe_ =
      std::make_unique<timeline::Scribe>(machine, log_, options.goes_back, options.is_for_capture);
  if (options.goes_back) replayer_ = std::make_unique<timeline::Replayer>(machine, log_);
  machine.code.keeps_code = options.goes_back;
  machine.witness = scribe_.get();
  machine.observers.keep_last(scribe_.get());
  machine.observers.add(*scribe_);
}

Timeline::~Timeline() = default;

std::uint64_t Timeline::start() const {
  return goes_back() ? log_.checkpoints.front().at.position : end();
}

std::uint64_t Timeline::end() const {
  return is_in_past() ? replayer_->present().position : machine_.environment.position;
}

const timeline::Log& Timeline::log() {
  if (scribe_ && !is_in_past()) scribe_->catch_up();
  return log_;
}

std::vector<Range> Timeline::aliases_of(Range range) const {
  return scribe_ ? scribe_->pages().aliases_of(range) : std::vector{range};
}

void Timeline::listen(timeline::Traveller* traveller) {
  traveller_ = traveller;
  if (goes_back()) replayer_->listen(traveller);
}

void Timeline::leave_present() {
  if (is_in_past()) return;
  scribe_->catch_up();
  replayer_->leave_present();
}

void Timeline::rewind(std::uint64_t position) {
  if (!goes_back()) return;
  leave_present();
  replayer_->restore(log_.checkpoint_for(position));
}

void Timeline::head_for(std::uint64_t position) {
  const std::uint64_t now = machine_.environment.position;
  if (position >= end()) {
    if (!is_in_past()) return;
    replayer_->return_to_present();
    if (traveller_ != nullptr) traveller_->on_restore(true);
  } else if (goes_back() && (position < now || replayer_->is_partial() ||
                             log_.checkpoint_for(position).at.position > now)) {
    rewind(position);
  }
}

bool Timeline::replay(std::uint64_t position) {
  return !is_in_past() || replayer_->replay(std::min(position, end()));
}

void Timeline::checkpoint() {
  if (goes_back()) is_in_past() ? replayer_->checkpoint() : scribe_->checkpoint();
}

std::optional<std::uint64_t> Timeline::survey(std::uint64_t end, timeline::Footprint needed,
                                              timeline::Traveller& traveller) {
  struct Visit {
    Timeline& timeline;
    timeline::Traveller& visitor;
    ~Visit() {
      timeline.machine_.observers.remove(visitor);
      timeline.replayer_->listen(timeline.traveller_);
    }
  };
  leave_present();
  const Visit visit{*this, traveller};
  machine_.observers.add(traveller);
  replayer_->listen(&traveller);
  return replayer_->survey(end, std::move(needed));
}

bool Timeline::can_branch() const {
  return !is_in_past() || machine_.state.commitments == replayer_->present_state().commitments;
}

void Timeline::settle() {
  Device& device = machine_.device;
  if (is_in_past() || device.grids().empty() || device.fault()) return;
  const std::optional<Instant> pause = std::exchange(machine_.pause, std::nullopt);
  device.stop_at(device.position());
  while (device.advance() == Progress::running && !device.grids().empty()) {
  }
  device.stop_at(std::nullopt);
  device.pause_at(pause);
}

StepResult Timeline::step(WarpRef warp, unsigned lane, bool alone) {
  branch();
  const Instant from = machine_.now();
  const Block& block = machine_.state.blocks.at(warp.block);
  const input::Steps step{block.grid, block.index, warp.warp, lane, alone};
  const StepResult result = machine_.device.step(warp, lane, alone);
  if (goes_back()) scribe_->note_step(step, from);
  return result;
}

void Timeline::start_block(WorkId grid, Dim3 index) {
  branch();
  const Instant from = machine_.now();
  machine_.device.start_block(grid, index);
  if (goes_back()) scribe_->append(input::StartBlock{grid, index}, from);
}

void Timeline::assign(input::Assign assignment) {
  branch();
  goes_back() ? scribe_->assign(std::move(assignment)) : assignment.perform();
}

void Timeline::branch() {
  if (!is_in_past()) return;
  const Instant now = machine_.now();
  const std::uint64_t next_entry = replayer_->next_entry();
  DeviceState state = machine_.state;
  replayer_->return_to_present();

  // The host's work stays queued, with the host's own buffers.
  for (const auto& [id, entry] : machine_.state.queue.entries()) {
    if (id < state.next_work) state.queue.replace(id, entry.work);
  }
  std::vector<timeline::Entry> kept;
  for (; log_.end_entry() > next_entry; log_.entries.pop_back()) {
    timeline::Entry& entry = log_.entries.back();
    auto* steps = std::get_if<input::Steps>(&entry.input);
    if (steps != nullptr && entry.at.position < now.position) {
      steps->count = now.position - entry.at.position;
      break;
    }
    kept.push_back(std::move(entry));
  }
  std::erase_if(log_.checkpoints, [&](const timeline::Checkpoint& each) {
    return each.at.position > now.position || each.next_entry > log_.end_entry();
  });
  log_.withheld.erase(log_.withheld.upper_bound(now.position), log_.withheld.end());
  std::erase_if(log_.releases, [&](const auto& each) { return each.second >= next_entry; });

  log_.index.each_write({now.position, UINT64_MAX},
                        [&](Range range) { scribe_->revert(range, replayer_->other_memory()); });
  log_.index.forget_after(now.position);

  const WorkQueue queue = std::move(machine_.state.queue);
  state.next_work = machine_.state.next_work;
  state.limits = machine_.state.limits;
  machine_.state = std::move(state);
  machine_.environment.position = now.position;
  for (auto entry = kept.rbegin(); entry != kept.rend(); ++entry) {
    const auto* write = std::get_if<input::Write>(&entry->input);
    const auto* submit = std::get_if<input::Submit>(&entry->input);
    if (submit != nullptr && queue.entries().contains(submit->id)) {
      machine_.state.queue.add(submit->id, *queue.entries().at(submit->id).work);
    }
    if (write != nullptr)
      entry->payload.read(machine_.memory.bytes_at(write->address, write->size));
    // The host's writes will be found again.
    if (submit == nullptr && !std::holds_alternative<input::SetLimits>(entry->input)) continue;
    entry->at = now;
    log_.entries.push_back(std::move(*entry));
  }
  for (const auto& [id, entry] : machine_.state.queue.entries()) {
    const auto launch = log_.launches.find(id);
    if (launch == log_.launches.end()) continue;
    launch->second.end.reset();
    launch->second.has_faulted = false;
  }
  scribe_->restart();
  if (traveller_ != nullptr) traveller_->on_restore(false);
}

}  // namespace warpstep
