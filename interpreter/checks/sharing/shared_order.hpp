// Which uses of shared memory, by any process, come before which work of this one.
#pragma once

#include "interpreter/checks/ordering/work_order.hpp"
#include "interpreter/checks/sharing/ledger.hpp"

namespace warpstep::checks {

/// Every function but `learn` needs the ledger's mutex.
class SharedOrder {
 public:
  SharedOrder(Ledger& ledger, WorkOrder& works) : ledger_(ledger), works_(works) {}

  void join();
  /// The process ends, which its parent can wait for.
  void leave();
  [[nodiscard]] unsigned process() const { return process_; }

  /// `parent` is the grid that has launched it, or 0.
  void submit(WorkId id, WorkId parent);
  void end(WorkId id);
  void end_all();
  void host_has_waited();
  void learn(WorkId id, const Knowledge& knowledge);
  [[nodiscard]] std::vector<WorkId> take_awaited();

  [[nodiscard]] Knowledge knowledge_at(WorkId id) const;
  /// The uses that unfinished work, which has begun, does not come after.
  [[nodiscard]] std::vector<const Use*> unordered_with(WorkId id) const;

 private:
  /// What a point whose clock this is has learnt from other processes.
  [[nodiscard]] Knowledge learnt_by(const VectorClock& clock) const;
  [[nodiscard]] bool is_before(WorkId id, const VectorClock& clock) const;
  [[nodiscard]] bool is_before(const Use& use, const VectorClock& clock,
                               const Knowledge& learnt) const;

  Ledger& ledger_;
  WorkOrder& works_;
  unsigned process_ = 0;
  std::map<WorkId, std::multiset<Tick>::iterator> submitted_;
  /// By the work that waited; what all work knows is under 0.
  std::map<WorkId, Knowledge> learnt_;
};

}  // namespace warpstep::checks
