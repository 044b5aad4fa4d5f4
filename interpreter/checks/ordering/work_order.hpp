// Which launches and copies happen before which, by streams, events and the host's waits.
#pragma once

#include <deque>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "interpreter/base/dim3.hpp"
#include "interpreter/checks/ordering/vector_clock.hpp"

namespace warpstep {
struct Work;
}

namespace warpstep::checks {

struct WorkInfo {
  WorkId id = 0;
  StreamId stream = 0;
  WorkId parent = 0;
  HostSite site = 0;
  bool is_launch = false;
  /// As cuStreamWriteValue32 does.
  bool sets_one_word = false;
  /// For a launch.
  Dim3 grid;
  Dim3 block;
  Dim3 cluster;
  int ordinal = 0;
  /// A thread has released to others outside its cluster, by a flag or a launch.
  bool has_released = false;
  std::vector<std::uint32_t> resident_blocks;
  std::vector<WorkId> prerequisites;
  /// The first work of its chain, or 0 if it is on its stream's own timeline.
  WorkId chain = 0;
  bool is_chain_continued = false;

  /// What is known when it begins.
  VectorClock before;
  /// What it has learnt while it ran, from its child grids and from other work's releases.
  VectorClock learnt;
  /// What the host knew when it was submitted.
  VectorClock from_host;
  /// The work that had finished when its blocks let dependent grids start.
  VectorClock at_trigger;
  /// Some block has done so before its end. A host that hears of that sees what was fenced for it.
  bool has_triggered = false;
  VectorClock fenced_for_host;

  /// What is known once it has finished.
  [[nodiscard]] VectorClock after() const;
  [[nodiscard]] bool is_known_to(const VectorClock& clock) const {
    return clock.lanes_at(timeline(), static_cast<Time>(id)) != 0;
  }
  [[nodiscard]] TimelineId timeline() const {
    return chain != 0 ? chain_key(chain) : stream_key(stream);
  }
  [[nodiscard]] bool same_cluster(std::uint32_t a, std::uint32_t b) const;
};

class WorkOrder {
 public:
  /// `launcher` is what the thread knows that launches a grid from device code.
  void submit(WorkId id, const Work& work, const VectorClock& launcher);
  WorkInfo& begin(WorkId id, const Work& work);
  void end(WorkId id);
  void host_waited_for(WorkId id);
  /// What griddepcontrol.wait tells the work's threads.
  [[nodiscard]] VectorClock awaited_by(const WorkInfo& work) const;
  /// The host may have read a flag that releases this.
  void publish_to_host(const VectorClock& clock) { host_.join(clock); }
  /// Some host thread may poll a word that the work sets.
  void signal_to_host(const WorkInfo& work) { signalled_.join(work.after()); }
  /// A fault has put an end to all work, also to that which has not begun.
  void drop_all();

  /// Null once the work is settled: it happens before all that is queued, and all that will be.
  [[nodiscard]] const WorkInfo* find(WorkId id) const;
  [[nodiscard]] WorkInfo* find(WorkId id);
  /// Whether one had finished when the other began.
  [[nodiscard]] bool precedes(WorkId earlier, WorkId later) const;
  /// Whether only a programmatic dependency lies between two launches.
  [[nodiscard]] bool are_dependent(WorkId a, WorkId b) const;
  /// Whether the block has ended, and nothing can come after it but by coming after all of its
  /// grid.
  [[nodiscard]] bool is_retired(WorkId work, std::uint32_t block) const;
  [[nodiscard]] bool all_settled() const { return works_.empty(); }
  /// Kernels have run on more than one GPU.
  [[nodiscard]] bool spans_devices() const { return spans_devices_; }

  /// What all work that is submitted from now on knows.
  [[nodiscard]] const VectorClock& host() const { return host_; }
  /// What some host thread may know, since a callback or a word that a stream sets can tell it.
  [[nodiscard]] VectorClock any_host_thread() const;

 private:
  /// `previous` is the stream's last finished work, if that is not settled.
  void choose_chain(WorkInfo& info, const Work& work, WorkInfo* previous);
  /// `awaited` is the stream that the host has just waited for.
  void drop_settled(std::optional<StreamId> awaited);

  std::map<WorkId, WorkInfo> works_;
  std::map<WorkId, const WorkInfo*> unfinished_;
  /// The finished work that is not settled, oldest first.
  std::map<StreamId, std::deque<WorkId>> finished_;
  VectorClock host_;
  VectorClock signalled_;
  /// Of the host's streams in which work has begun.
  StreamId newest_stream_ = 0;
  std::optional<int> first_ordinal_;
  bool spans_devices_ = false;
  /// The ends and waits since all streams were last looked at.
  std::uint32_t events_since_sweep_ = 0;
};

}  // namespace warpstep::checks
