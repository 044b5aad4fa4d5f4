// The debugger's observer: it turns what the device does into stops.
#pragma once

#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <vector>

#include "gdbstub/target/past_text.hpp"
#include "gdbstub/target/points.hpp"
#include "gdbstub/target/stop.hpp"
#include "gdbstub/values/nan_watch.hpp"

namespace warpstep::gdb {

class StopObserver : public timeline::Traveller {
 public:
  enum class Mode : std::uint8_t {
    /// The scheduler runs, and halts at the first stop.
    forward,
    /// Lanes are stepped by hand; whoever steps them asks about breakpoints.
    by_hand,
    /// A stretch of history is searched for its last stops. Nothing halts.
    search,
    /// History is only passed through.
    deaf,
  };

  /// A lane whose next statement outside `range` is a stop.
  struct Follow {
    LaneId lane;
    MemoryRange range;
    /// Stop once that statement has run, and not in front of it.
    bool afterwards = false;
  };

  /// `halt` is called, from the thread that runs the device, when the debugger must take over.
  StopObserver(Device& device, const CodeMap& code, const MemoryView& memory, Points& points,
               const HostFrames& host_frames, std::function<void()> halt)
      : device_(device),
        code_(code),
        memory_(memory),
        points_(points),
        host_frames_(host_frames),
        halt_(std::move(halt)) {}

  /// Starts to listen for what `points` holds now.
  void arm(Mode mode, std::optional<Follow> follow = std::nullopt);
  /// Has the first warp of the grid stop once it can read its arguments.
  void await_launch(WorkId grid, const Program& program);
  /// Whether anything but a breakpoint or a watchpoint on global memory may stop in this grid.
  [[nodiscard]] bool may_stop_in(WorkId grid, bool goes_forwards) const;
  /// Breakpoints that gdb means for one thread stop only that thread's warp.
  void reserve(std::set<Address> breakpoints, const LaneId& lane);
  void ignore_breakpoints(bool ignored) { ignores_breakpoints_ = ignored; }

  /// Adds a stop if these lanes, which stand together, are at a breakpoint that they have not
  /// passed.
  void check_arrival(const WarpView& view, LaneMask lanes, const Instruction* running = nullptr);
  /// These lanes do not stop again at the statement where they stand.
  void mark_passed(const LaneId& warp, Address address, LaneMask lanes);
  void note_moved(const LaneId& warp, LaneMask lanes);
  void forget_passed() { passed_.clear(); }
  /// Adds a stop for each watched variable of this warp whose register has changed.
  void check_registers(const WarpView& view, const Instruction* running = nullptr);
  /// Adds a stop if the last statement has made a NaN or an infinity.
  void check_nans() { add(nans_.conclude(device_)); }
  void alert(Alert alert);

  /// In order of time.
  std::deque<Stop> stops;
  /// Set these before arm().
  bool stops_at_launches = false;
  bool stops_at_next_launch = false;
  bool stops_at_nans = false;

  [[nodiscard]] Interest interest() const override;
  void before_instruction(WarpContext& warp, const Instruction& in) override;
  void on_access(WarpContext& warp, MemoryAccess& access) override;
  void on_block_begin(const Grid& grid, Block& block) override;
  void on_grid_begin(const Grid& grid) override;
  void on_fault(const Fault& fault) override;
  void on_deadlock() override;
  void on_work_end(WorkId id, const Work& work) override;
  void on_restore(bool has_jumped) override;
  void on_write(timeline::Range range) override;

 private:
  /// Marks the warps whose every instruction is wanted.
  void trace();
  void read_watched_registers();
  void add(Stop stop);
  void add(std::optional<NanWatch::Made> made);
  /// For what no lane does.
  void check_watchpoints(AccessKind kind, const std::function<bool(timeline::Range)>& touches,
                         const std::function<std::string()>& describe);
  /// Takes the place of the findings that explain it.
  void add_fatal(Stop stop);
  void check_watchpoint(const Watchpoint& point, const WarpContext& warp,
                        const MemoryAccess& access);
  /// When a stop for the running statement is shown: after it, or before it when going backwards.
  [[nodiscard]] std::uint64_t moment_of_effect() const;

  Device& device_;
  const CodeMap& code_;
  const MemoryView& memory_;
  Points& points_;
  const HostFrames& host_frames_;
  std::function<void()> halt_;

  Mode mode_ = Mode::forward;
  std::optional<Follow> follow_;
  /// The lanes whose warps are traced.
  std::vector<LaneId> traced_;
  NanWatch nans_;
  std::set<Address> reserved_;
  LaneId reserved_for_;
  bool ignores_breakpoints_ = false;
  /// By the warp's first lane and the statement.
  std::map<std::pair<LaneId, Address>, LaneMask> passed_;
};

}  // namespace warpstep::gdb
