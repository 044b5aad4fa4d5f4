#include "interpreter/device/work_queue.hpp"

#include <algorithm>
#include <utility>

namespace warpstep {

const Work& WorkQueue::add(WorkId id, Work work) {
  work.after.push_back(std::exchange(latest_[work.stream], id));
  std::erase_if(work.after, [id](WorkId other) { return other == 0 || other >= id; });
  std::sort(work.after.begin(), work.after.end());
  work.after.erase(std::unique(work.after.begin(), work.after.end()), work.after.end());
  if (std::holds_alternative<Launch>(work.action)) work.number = next_number(work.parent);

  Entry& entry = entries_[id];
  for (const WorkId other : work.after) {
    if (const auto earlier = entries_.find(other); earlier != entries_.end()) {
      earlier->second.dependents.push_back(id);
      ++entry.blockers;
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

WorkQueue::Finished WorkQueue::end(WorkId id) {
  Finished finished;
  auto entry = entries_.find(id);
  if (entry != entries_.end()) entry->second.has_run = true;
  while (entry != entries_.end() && entry->second.has_run) {
    Entry& done = entry->second;
    if (done.children == done.tails.size()) {
      for (const WorkId tail : std::exchange(done.tails, {})) unblock(tail);
    }
    if (done.children != 0) break;
    for (const WorkId dependent : done.dependents) unblock(dependent);
    const WorkId parent = done.work->parent;
    finished.emplace_back(entry->first, std::move(done.work));
    entries_.erase(entry);
    entry = entries_.find(parent);
    if (entry != entries_.end()) --entry->second.children;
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
