// The unfinished work, and the order between its items. It is plain data, and can be copied.
#pragma once

#include <map>
#include <memory>
#include <set>
#include <vector>

#include "interpreter/state/work.hpp"

namespace warpstep {

class WorkQueue {
 public:
  struct Entry {
    std::shared_ptr<const Work> work;
    /// Unfinished work that it waits for; a tail launch also waits for its parent.
    std::uint32_t blockers = 0;
    std::vector<WorkId> dependents;
    /// The unfinished launches that it may overlap, each a blocker until it begins; and the
    /// launches that may overlap it.
    std::uint32_t prerequisites = 0;
    std::vector<WorkId> early_dependents;
    /// Unfinished work that its device code queued, and the tail launches among that.
    std::uint32_t children = 0;
    std::vector<WorkId> tails;
    bool has_begun = false;
    bool has_run = false;
    /// The host's launch at the top of its parents; else itself.
    WorkId root = 0;
    /// The launches that device code has made below it, at any depth.
    std::uint64_t nested_launches = 0;

    [[nodiscard]] bool is_launch() const { return std::holds_alternative<Launch>(work->action); }
  };
  using Finished = std::vector<std::pair<WorkId, std::shared_ptr<const Work>>>;

  /// Adds the stream's latest work to `work.after`, and numbers a launch.
  const Work& add(WorkId id, Work work);
  /// Takes ready work out of ready().
  void begin(WorkId id);
  /// The work's own part is over. Returns what that finishes: it, unless it has children or
  /// prerequisites, and then any parents and early dependents that were waiting only for it.
  Finished end(WorkId id);
  /// The host knows that it has finished, so nothing later needs to be told to follow it.
  void forget(WorkId id);
  void clear();
  /// Puts the same work, with other buffers on the host's side, in its place.
  void replace(WorkId id, std::shared_ptr<const Work> work) {
    entries_.at(id).work = std::move(work);
  }

  [[nodiscard]] const std::map<WorkId, Entry>& entries() const { return entries_; }
  /// Work that waits for nothing, and has not begun.
  [[nodiscard]] const std::set<WorkId>& ready() const { return ready_; }

 private:
  struct StreamEnd {
    WorkId latest = 0;
    /// The last launch, if only events have followed it; and what those have waited for.
    WorkId launch = 0;
    std::vector<WorkId> awaited;
  };

  /// Leaves as prerequisites only what the work can overlap.
  void sort_dependencies(WorkId id, Work& work);
  void unblock(WorkId id);
  [[nodiscard]] LaunchNumber next_number(WorkId parent);

  std::map<WorkId, Entry> entries_;
  std::set<WorkId> ready_;
  std::map<StreamId, StreamEnd> streams_;
  /// The streams whose latest work has finished, by that work.
  std::map<WorkId, StreamId> idle_streams_;
  std::uint64_t host_launches_ = 0;
};

}  // namespace warpstep
