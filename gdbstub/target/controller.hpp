// Decides what gdb's resumptions mean for lanes, and which lane reports each stop.
//
// gdb does not tell a stub which thread is selected, which breakpoints are its own, or whether it
// showed a stop to the user. All three are inferred here.
#pragma once

#include <optional>
#include <set>
#include <vector>

#include "gdbstub/target/frames.hpp"
#include "gdbstub/target/motion.hpp"

namespace warpstep::gdb {

struct Resume {
  bool backwards = false;
  /// The lane that gdb names, if it names one.
  std::optional<LaneId> lane;
  bool step = false;
  MemoryRange range;
  /// gdb takes a stop from any thread, and not only from `lane`.
  bool everyone = true;
};

/// What the `monitor` commands set.
struct Settings {
  bool step_alone = false;
  bool break_on_launch = false;
  bool break_on_nan = false;
  bool stop_at_api_failures = false;
};

/// Every call but resume() and poll() leaves the device held.
class Controller {
 public:
  Controller(Target& target, Settings& settings);
  Controller(const Controller&) = delete;
  Controller& operator=(const Controller&) = delete;
  ~Controller();

  [[nodiscard]] Target& target() const { return target_; }

  /// A stop that needed no help from the host; or nothing, and the device runs.
  std::optional<Stop> resume(const Resume& request, const Interrupted& interrupted);
  /// Call while the device runs: whether it has stopped. If not, it runs on.
  bool poll();
  /// Halts the device. What it has found waits for take_stop().
  void halt();
  std::optional<Stop> take_stop();
  /// The stop for Ctrl-C, or for a gdb that has just attached.
  Stop stop_here(Signal signal);

  void note_host_stop();
  /// gdb reads the thread list before every stop that it shows, and before no other.
  void note_thread_list_read();
  /// gdb asks whether a thread is alive before it selects it; nothing stands for a host thread.
  void note_selected(const std::optional<LaneId>& lane);

  [[nodiscard]] const std::optional<LaneId>& selected() const { return selected_; }
  /// Whether showing the stop would select another lane, as far as we can tell.
  [[nodiscard]] bool changes_lane(const Stop& stop) const;
  /// The lane that the `monitor` commands speak of.
  [[nodiscard]] std::optional<LaneId> focus() const;
  void set_focus(const LaneId& lane);
  /// The lanes that gdb gets as threads.
  [[nodiscard]] std::vector<LaneId> listed_lanes() const;
  [[nodiscard]] ThreadRegisters registers(const LaneId& lane) const;

  /// Moves the device, and says where to stop; without a lane, in the thread that is selected.
  using Journey = std::function<Stop(const Interrupted&)>;
  /// The next `reverse-continue` makes this journey instead, since gdb must see the device move.
  void aim(Journey journey) { journey_ = std::move(journey); }
  void aim_at_launch(WorkId grid);
  /// At the earlier access of the last race. Returns why not.
  std::optional<std::string> aim_at_other_access();

 private:
  struct Shown {
    LaneId lane;
    Address pc = 0;
  };

  std::optional<Stop> pretend_to_step(const Resume& request);
  std::optional<Stop> confirm_position(const Resume& request);
  std::optional<Stop> next_offer();
  std::optional<Stop> go_forwards(const Resume& request, const Interrupted& interrupted);
  /// Nothing if there is no stop on the way.
  std::optional<Stop> run_to_present(const Interrupted& interrupted);
  std::optional<Stop> steer(const LaneMove& move, const Interrupted& interrupted);
  Stop go_backwards(const Resume& request, const Interrupted& interrupted);
  /// Leaves the selected thread, for whichever ran last. Nothing if none did.
  std::optional<Stop> go_to_last_statement();
  Stop after_exit(const LaneId& lane, bool exclusive);
  void run_freely(std::optional<StopObserver::Follow> follow);

  [[nodiscard]] bool is_steered_continue() const;
  void reserve_breakpoints(bool backwards, bool is_steered);
  std::optional<Stop> take_stop_of(const std::optional<LaneId>& only);
  Stop report(Stop stop);

  Target& target_;
  Settings& settings_;

  /// gdb's selected thread, as far as we can tell; empty for a host thread.
  std::optional<LaneId> selected_;
  std::optional<LaneId> selected_before_sweep_;
  std::set<LaneId> swept_;
  std::optional<LaneId> focus_;
  /// The user has moved or started a lane by hand since the scheduler last ran.
  bool has_steered_ = false;

  Stop last_;
  bool last_was_shown_ = true;
  /// The last breakpoint, and the lanes at it that gdb has not been offered.
  Stop offered_;
  LaneMask unoffered_ = 0;
  /// Until the next resumption, a lane that is shown elsewhere than it stands.
  std::optional<Shown> displaced_;

  /// Those that were set when the current command first let everyone run, when it last did, and
  /// when the command before it ended.
  std::optional<std::set<Address>> breakpoints_at_command_;
  std::set<Address> breakpoints_before_;
  std::set<Address> breakpoints_at_last_command_;

  std::optional<Moment> other_access_;
  Journey journey_;
};

}  // namespace warpstep::gdb
