#include "interpreter/device/work_queue.hpp"

#include <algorithm>
#include <utility>

namespace warpstep {

void WorkQueue::sort_dependencies(WorkId id, Work& work) {
  const auto holds = [](const std::vector<WorkId>& ids, WorkId wanted) {
    return std::find(ids.begin(), ids.end(), wanted) != ids.end();
  };
  const WorkId previous = std::exchange(latest_[work.stream], id);
  if (!holds(work.prerequisites, previous)) work.after.push_back(previous);
  std::erase_if(work.prerequisites, [&](WorkId other) {
    const auto earlier = entries_.find(other);
    const bool overlaps =
        std::holds_alternative<Launch>(work.action) && !holds(work.after, other) &&
        (earlier == entries_.end() || std::holds_alternative<Launch>(earlier->second.work->action));
    if (!overlaps) work.after.push_back(other);
    return !overlaps;
  });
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
  for (const WorkId other : work.after) {
    if (const auto earlier = entries_.find(other); earlier != entries_.end()) {
      earlier->second.dependents.push_back(id);
      ++entry.blockers;
    }
  }
  for (const WorkId other : work.prerequisites) {
    if (const auto earlier = entries_.find(other); earlier != entries_.end()) {
      earlier->second.early_dependents.push_back(id);
      ++entry.prerequisites;
      if (!earlier->second.has_begun) ++entry.blockers;
    }
  }
  if (const auto parent = entries_.find(work.parent); parent != entries_.end()) {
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
    finished.emplace_back(entry->first, std::move(done.work));
    entries_.erase(entry);
  }
  return finished;
}

void WorkQueue::clear() {
  entries_.clear();
  ready_.clear();
}

LaunchNumber WorkQueue::next_number(WorkId parent) {
  if (parent == 0) return {++host_launches_};
  Entry* root = &entries_.at(parent);
  while (root->work->parent != 0) root = &entries_.at(root->work->parent);
  return {root->work->number.from_host, ++root->nested_launches};
}

void WorkQueue::unblock(WorkId id) {
  if (--entries_.at(id).blockers == 0) ready_.insert(id);
}

}  // namespace warpstep
