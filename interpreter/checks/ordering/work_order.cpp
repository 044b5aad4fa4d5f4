#include "interpreter/checks/ordering/work_order.hpp"

#include <algorithm>

#include "interpreter/state/work.hpp"

namespace warpstep::checks {

VectorClock WorkInfo::after() const {
  VectorClock clock = before;
  clock.join(learnt);
  clock.add(timeline(), static_cast<Time>(id));
  return clock;
}

bool WorkInfo::same_cluster(std::uint32_t a, std::uint32_t b) const {
  const auto cluster_of = [&](std::uint32_t linear) {
    const Dim3 index = grid.index_at(linear);
    return Dim3{index.x / cluster.x, index.y / cluster.y, index.z / cluster.z};
  };
  return cluster_of(a) == cluster_of(b);
}

void WorkOrder::submit(WorkId id, const Work& work, const VectorClock& launcher) {
  WorkInfo& info = works_[id];
  info = {.id = id, .stream = work.stream, .parent = work.parent, .site = work.site};
  WorkInfo* parent = find(work.parent);
  if (parent != nullptr) parent->has_released = true;
  info.from_host = parent != nullptr ? parent->from_host : host_;
  info.before = info.from_host;
  info.before.join(launcher);
  if (const auto* launch = std::get_if<Launch>(&work.action)) {
    info.is_launch = true;
    info.prerequisites = work.prerequisites;
    info.grid = launch->grid;
    info.block = launch->block;
    info.cluster = launch->cluster;
    info.ordinal = launch->kernel.module->ordinal;
    if (!first_ordinal_) first_ordinal_ = info.ordinal;
    spans_devices_ |= info.ordinal != *first_ordinal_;
  }
  if (const auto* fill = std::get_if<Fill>(&work.action)) {
    info.sets_one_word = fill->pattern_size >= 4 && fill->extent.bytes() == fill->pattern_size;
  }
  // A child grid is not listed: its parent stays unfinished for as long, and knows no more.
  if (parent == nullptr) unfinished_[id] = &info;
}

WorkInfo& WorkOrder::begin(WorkId id, const Work& work) {
  WorkInfo& info = works_.at(id);
  for (const WorkId earlier : work.after) {
    if (const WorkInfo* other = find(earlier)) info.before.join(other->after());
  }
  bool overlaps_stream = false;
  for (const WorkId earlier : work.prerequisites) {
    const WorkInfo* other = find(earlier);
    if (other == nullptr) continue;
    if (other->stream == info.stream) {
      overlaps_stream = true;
      info.learnt.join(other->after());
    }
    if (!other->is_launch) continue;
    info.before.join(other->before);
    info.before.join(other->at_trigger);
  }
  // The device does not name a predecessor in the stream that has already finished.
  const auto done = finished_.find(info.stream);
  WorkInfo* previous = done != finished_.end() ? &works_.at(done->second.back()) : nullptr;
  if (previous != nullptr && !overlaps_stream) info.before.join(previous->after());
  if (work.parent == 0 && work.prerequisites.empty()) choose_chain(info, work, previous);
  if (const WorkInfo* parent = work.is_tail_launch ? find(work.parent) : nullptr) {
    info.before.join(parent->after());
  }
  if (std::holds_alternative<HostCall>(work.action)) signalled_.join(info.before);
  return info;
}

// New streams that each wait for the last would each add a timeline to all later clocks. They share
// one instead. Only a stream's first work can begin a chain, so there are no more chains than
// streams.
void WorkOrder::choose_chain(WorkInfo& info, const Work& work, WorkInfo* previous) {
  const bool is_new_stream = info.stream > newest_stream_;
  newest_stream_ = std::max(newest_stream_, info.stream);
  const auto continues = [&](WorkInfo* earlier) {
    if (earlier == nullptr || earlier->chain == 0 || earlier->is_chain_continued) return false;
    earlier->is_chain_continued = true;
    info.chain = earlier->chain;
    return true;
  };
  if (continues(previous) || !is_new_stream) return;
  for (const WorkId earlier : work.after) {
    if (continues(find(earlier))) return;
  }
  if (!work.after.empty()) info.chain = info.id;
}

void WorkOrder::end(WorkId id) {
  WorkInfo* info = find(id);
  if (info == nullptr) return;
  info->learnt.join(awaited_by(*info));
  if (WorkInfo* parent = find(info->parent)) parent->learnt.join(info->after().streams());
  unfinished_.erase(id);
  finished_[info->stream].push_back(id);
  ++events_since_sweep_;
}

void WorkOrder::host_waited_for(WorkId id) {
  const WorkInfo* info = find(id);
  if (info != nullptr) host_.join(info->after());
  drop_settled(info != nullptr ? std::optional(info->stream) : std::nullopt);
}

void WorkOrder::drop_all() {
  unfinished_.clear();
  finished_.clear();
  works_.clear();
  host_ = signalled_ = {};
}

VectorClock WorkOrder::awaited_by(const WorkInfo& work) const {
  VectorClock clock;
  for (const WorkId id : work.prerequisites) {
    if (const WorkInfo* other = find(id)) clock.join(other->after());
  }
  return clock;
}

bool WorkOrder::precedes(WorkId earlier, WorkId later) const {
  const WorkInfo* first = find(earlier);
  const WorkInfo* second = find(later);
  return first == nullptr || (second != nullptr && first->is_known_to(second->before));
}

bool WorkOrder::are_dependent(WorkId a, WorkId b) const {
  const WorkInfo* first = find(std::min(a, b));
  const WorkInfo* second = find(std::max(a, b));
  return first != nullptr && second != nullptr && a != b && !second->prerequisites.empty() &&
         (first->stream == second->stream || first->is_known_to(awaited_by(*second)));
}

bool WorkOrder::is_retired(WorkId work, std::uint32_t block) const {
  const WorkInfo* info = find(work);
  if (info == nullptr) return true;
  const std::vector<std::uint32_t>& resident = info->resident_blocks;
  return !info->has_released &&
         std::find(resident.begin(), resident.end(), block) == resident.end();
}

void WorkOrder::drop_settled(std::optional<StreamId> awaited) {
  constexpr std::size_t kFewStreams = 64;
  // The host's clock only grows, so the oldest unfinished work was given the least of it.
  const VectorClock& common = unfinished_.empty() ? host_ : unfinished_.begin()->second->from_host;
  // Of many streams, all are looked at only as often as that is paid for.
  auto stream = finished_.begin();
  auto end = finished_.end();
  if (finished_.size() > kFewStreams + 2 * std::size_t{++events_since_sweep_}) {
    if (!awaited) return;
    std::tie(stream, end) = finished_.equal_range(*awaited);
  } else {
    events_since_sweep_ = 0;
  }
  while (stream != end) {
    std::deque<WorkId>& ids = stream->second;
    while (!ids.empty() && works_.at(ids.front()).is_known_to(common)) {
      works_.erase(ids.front());
      ids.pop_front();
    }
    stream = ids.empty() ? finished_.erase(stream) : std::next(stream);
  }
  if (works_.empty()) host_ = signalled_ = {};
}

const WorkInfo* WorkOrder::find(WorkId id) const {
  const auto found = works_.find(id);
  return found == works_.end() ? nullptr : &found->second;
}

WorkInfo* WorkOrder::find(WorkId id) {
  const auto found = works_.find(id);
  return found == works_.end() ? nullptr : &found->second;
}

VectorClock WorkOrder::any_host_thread() const {
  VectorClock clock = host_;
  clock.join(signalled_);
  return clock;
}

}  // namespace warpstep::checks
