#include "interpreter/checks/sharing/shared_order.hpp"

namespace warpstep::checks {
namespace {

void add(Knowledge& knowledge, Timeline timeline, WorkId work) {
  WorkId& newest = knowledge[timeline];
  newest = std::max(newest, work);
}

void add(Knowledge& knowledge, const Knowledge& more) {
  for (const auto& [timeline, work] : more) add(knowledge, timeline, work);
}

}  // namespace

void SharedOrder::join() { process_ = ++ledger_.process_count; }

void SharedOrder::end_all() {
  while (!submitted_.empty()) end(submitted_.begin()->first);
}

void SharedOrder::leave() {
  end_all();
  for (const auto& [id, knowledge] : learnt_) add(ledger_.awaited, knowledge);
  for (Use& use : ledger_.uses) {
    if (use.timeline.process == process_) use.awaited = std::min(use.awaited, ++ledger_.now);
  }
}

void SharedOrder::submit(WorkId id, WorkId parent) {
  const auto launcher = submitted_.find(parent);
  submitted_[id] =
      ledger_.unfinished.insert(launcher != submitted_.end() ? *launcher->second : ++ledger_.now);
}

void SharedOrder::end(WorkId id) {
  if (const auto work = submitted_.extract(id)) ledger_.unfinished.erase(work.mapped());
}

void SharedOrder::host_has_waited() {
  const VectorClock host = works_.any_host_thread();
  const Knowledge learnt = learnt_by(host);
  add(ledger_.awaited, learnt);
  for (Use& use : ledger_.uses) {
    if (use.awaited == kNever && is_before(use, host, learnt)) use.awaited = ++ledger_.now;
  }
  const Tick oldest = ledger_.unfinished.empty() ? kNever : *ledger_.unfinished.begin();
  std::erase_if(ledger_.uses, [&](const Use& use) { return use.awaited < oldest; });
  Knowledge& common = learnt_[0];
  std::erase_if(learnt_, [&](const auto& entry) {
    if (entry.first == 0 || works_.find(entry.first) != nullptr) return false;
    add(common, entry.second);
    return true;
  });
}

void SharedOrder::learn(WorkId id, const Knowledge& knowledge) {
  learnt_[id] = knowledge;
  // By way of the other process, one of this one's streams may follow another.
  WorkInfo* waiter = works_.find(id);
  for (const auto& [timeline, work] : knowledge) {
    const WorkInfo* own = timeline.process == process_ ? works_.find(work) : nullptr;
    if (own != nullptr && waiter != nullptr) waiter->learnt.join(own->after());
  }
}

std::vector<WorkId> SharedOrder::take_awaited() {
  std::vector<WorkId> own;
  std::erase_if(ledger_.awaited, [&](const auto& entry) {
    if (entry.first.process == process_) own.push_back(entry.second);
    return entry.first.process == process_;
  });
  return own;
}

bool SharedOrder::is_before(WorkId id, const VectorClock& clock) const {
  const WorkInfo* work = works_.find(id);
  return work == nullptr || work->is_known_to(clock);
}

bool SharedOrder::is_before(const Use& use, const VectorClock& clock,
                            const Knowledge& learnt) const {
  if (use.timeline.process == process_ && is_before(use.work, clock)) return true;
  const auto newest = learnt.find(use.timeline);
  return newest != learnt.end() && newest->second >= use.work;
}

Knowledge SharedOrder::learnt_by(const VectorClock& clock) const {
  Knowledge all;
  for (const auto& [id, knowledge] : learnt_) {
    if (is_before(id, clock)) add(all, knowledge);
  }
  return all;
}

Knowledge SharedOrder::knowledge_at(WorkId id) const {
  const WorkInfo* work = works_.find(id);
  const VectorClock clock = work != nullptr ? work->before : VectorClock{};
  Knowledge knowledge = learnt_by(clock);
  // Memory that is shared later may have been touched before this.
  if (work != nullptr) add(knowledge, {process_, work->stream}, id);
  for (const Use& use : ledger_.uses) {
    if (use.timeline.process == process_ && is_before(use.work, clock)) {
      add(knowledge, use.timeline, use.work);
    }
  }
  return knowledge;
}

std::vector<const Use*> SharedOrder::unordered_with(WorkId id) const {
  const VectorClock clock = works_.find(id)->after();
  const Knowledge learnt = learnt_by(clock);
  const auto submitted = submitted_.find(id);
  const Tick tick = submitted != submitted_.end() ? *submitted->second : 0;
  std::vector<const Use*> uses;
  for (const Use& use : ledger_.uses) {
    if (use.awaited > tick && !is_before(use, clock, learnt)) uses.push_back(&use);
  }
  return uses;
}

}  // namespace warpstep::checks
