// A timeline in the Trace Event format, which Perfetto opens.
//
// Its clock counts a device's events (memory accesses, synchronisation, starts and ends), one to a
// microsecond. So it shows the order of things, and is the same on every run.
#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "cli/system/output_file.hpp"
#include "interpreter/checks/finding.hpp"
#include "interpreter/execution/observer.hpp"

namespace warpstep::cli {

/// The events of all processes of a run.
class Trace {
 public:
  /// Each has an allowance of its own, so that warps cannot crowd the others out.
  enum class Part : std::uint8_t { work, warps, findings };

  /// Perfetto shows each group of tracks as a process.
  [[nodiscard]] unsigned add_group(const std::string& name);
  [[nodiscard]] bool has_room(Part part) const;
  /// `event` is a JSON object. It is dropped if there is no room.
  void add(Part part, const std::string& event);
  void note_omission();

  /// Throws Refusal.
  void save(const OutputFile& file) const;

 private:
  mutable std::mutex mutex_;
  std::string events_;
  std::map<Part, std::size_t> bytes_;
  unsigned groups_ = 0;
  bool is_partial_ = false;
};

/// Follows one device.
class Tracer : public Observer {
 public:
  Tracer(Trace& trace, const std::string& process);

  void add_finding(const checks::Finding& finding);
  /// Closes what is still running.
  void finish();

  [[nodiscard]] Interest interest() const override {
    return {.sync = true, .paths = true, .memory = true};
  }
  /// Once the launch has no room for more warps, all that is left to do is to count events.
  [[nodiscard]] std::unique_ptr<Observer> fork(const Grid& grid) override;
  void on_work_begin(WorkId id, const Work& work) override;
  void on_work_end(WorkId id, const Work& work) override;
  void on_block_begin(const Grid& grid, Block& block) override;
  void on_block_end(const Grid& grid, Block& block) override;
  void on_sync(WarpContext& warp, const SyncEvent& event) override;
  void on_access(WarpContext& warp, MemoryAccess& access) override;

 private:
  class Fork;

  struct Track {
    unsigned group = 0;
    unsigned thread = 0;
  };
  /// Something that has begun. `details` are the members of a JSON object.
  struct Slice {
    std::uint64_t begin = 0;
    std::string name;
    std::string details;
  };
  struct RunningWork {
    Track track;
    Slice slice;
    /// For a launch: the group of its warps, and how much of that is used.
    unsigned warp_group = 0;
    unsigned warp_tracks = 0;
    unsigned warp_events = 0;
  };
  struct WarpTrack {
    Track track;
    Slice life;
    std::optional<Slice> wait;
    int barrier = 0;
    std::uint64_t last_exit = 0;
  };
  struct RunningBlock {
    WorkId grid = 0;
    std::vector<WarpTrack> warps;
  };

  void name_track(Trace::Part part, Track track, const std::string& name);
  void add_slice(Trace::Part part, Track track, const Slice& slice, std::uint64_t end);
  void add_instant(Trace::Part part, Track track, const Slice& slice);
  void end_wait(WarpTrack& warp);
  void end_block(RunningBlock& block, bool has_finished);
  [[nodiscard]] bool has_room_for_warps(const RunningWork& launch) const;
  [[nodiscard]] bool spend_warp_event(WorkId grid);

  Trace& trace_;
  unsigned group_;
  std::uint64_t now_ = 0;
  std::map<StreamId, unsigned> streams_;
  std::map<WorkId, RunningWork> work_;
  /// By slot.
  std::map<std::uint32_t, RunningBlock> blocks_;
};

}  // namespace warpstep::cli
