#include "interpreter/device/work_queue.hpp"

#include <algorithm>
#include <utility>

namespace warpstep {

void WorkQueue::sort_dependencies(WorkId id, Work& work) {
  std::vector<WorkId>& after = work.after;
  std::vector<WorkId>& prerequisites = work.prerequisites;
  StreamEnd& stream = streams_[work.stream];
  const WorkId previous = std::exchange(stream.latest, id);
  idle_streams_.erase(previous);
  const bool overlaps = std::erase(prerequisites, previous) != 0 && stream.launch != 0;
  const bool is_launch = std::holds_alternative<Launch>(work.action);
  if (!is_launch) {
    after.insert(after.end(), prerequisites.begin(), prerequisites.end());
    prerequisites.clear();
  }
  if (overlaps && std::holds_alternative<Marker>(work.action)) {
    stream.awaited.insert(stream.awaited.end(), after.begin(), after.end());
    after.push_back(previous);
  } else {
    if (overlaps && is_launch) {
      after.insert(after.end(), stream.awaited.begin(), stream.awaited.end());
      prerequisites.insert(prerequisites.end(), {stream.launch, previous});
    } else {
      after.push_back(previous);
    }
    stream = {id, is_launch ? id : 0};
  }
  for (std::vector<WorkId>* ids : {&work.after, &work.prerequisites}) {
    std::erase_if(*ids, [id](WorkId other) { return other == 0 || other >= id; });
    std::sort(ids->begin(), ids->end());
    ids->erase(std::unique(ids->begin(), ids->end()), ids->end());
  }
}

const Work& WorkQueue::add(WorkId id, Work work) {
  sort_dependencies(id, work);
  if (std::holds_alternative<Launch>(work.action)) work.number = next_number(work.parent);

  Entry& entry = entries_[id];
  entry.root = id;
  for (const WorkId other : work.after) {
    if (const auto earlier = entries_.find(other); earlier != entries_.end()) {
      earlier->second.dependents.push_back(id);
      ++entry.blockers;
    }
  }
  for (const WorkId other : work.prerequisites) {
    if (const auto earlier = entries_.find(other); earlier != entries_.end()) {
      Entry& prerequisite = earlier->second;
      prerequisite.early_dependents.push_back(id);
      ++entry.prerequisites;
      if (prerequisite.is_launch() && !prerequisite.has_begun) ++entry.blockers;
    }
  }
  if (const auto parent = entries_.find(work.parent); parent != entries_.end()) {
    entry.root = parent->second.root;
    ++parent->second.children;
    if (work.is_tail_launch) {
      parent->second.tails.push_back(id);
      ++entry.blockers;
    }
  }
  if (entry.blockers == 0) ready_.insert(id);
  entry.work = std::make_shared<const Work>(std::move(work));
  return *entry.work;
}

void WorkQueue::begin(WorkId id) {
  ready_.erase(id);
  Entry& entry = entries_.at(id);
  entry.has_begun = true;
  if (!entry.is_launch()) return;
  for (const WorkId dependent : entry.early_dependents) unblock(dependent);
}

WorkQueue::Finished WorkQueue::end(WorkId id) {
  Finished finished;
  if (const auto entry = entries_.find(id); entry != entries_.end()) entry->second.has_run = true;
  for (std::vector<WorkId> candidates = {id}; !candidates.empty();) {
    const auto entry = entries_.find(candidates.back());
    candidates.pop_back();
    if (entry == entries_.end() || !entry->second.has_run) continue;
    Entry& done = entry->second;
    if (done.prerequisites != 0) continue;
    if (done.children == done.tails.size()) {
      for (const WorkId tail : std::exchange(done.tails, {})) unblock(tail);
    }
    if (done.children != 0) continue;
    for (const WorkId dependent : done.dependents) unblock(dependent);
    for (const WorkId dependent : done.early_dependents) {
      --entries_.at(dependent).prerequisites;
      candidates.push_back(dependent);
    }
    if (const auto parent = entries_.find(done.work->parent); parent != entries_.end()) {
      --parent->second.children;
      candidates.push_back(parent->first);
    }
    const StreamId stream = done.work->stream;
    if (streams_.at(stream).latest == entry->first) idle_streams_[entry->first] = stream;
    finished.emplace_back(entry->first, std::move(done.work));
    entries_.erase(entry);
  }
  return finished;
}

void WorkQueue::forget(WorkId id) {
  if (const auto idle = idle_streams_.extract(id)) streams_.erase(idle.mapped());
}

void WorkQueue::clear() {
  entries_.clear();
  ready_.clear();
}

LaunchNumber WorkQueue::next_number(WorkId parent) {
  if (parent == 0) return {++host_launches_};
  Entry& root = entries_.at(entries_.at(parent).root);
  return {root.work->number.from_host, ++root.nested_launches};
}

void WorkQueue::unblock(WorkId id) {
  if (--entries_.at(id).blockers == 0) ready_.insert(id);
}

}  // namespace warpstep
