// Going backwards is restoring a checkpoint and running forwards again.
//
// A moment is a Device::position(). The schedule repeats by itself; what the user did to it (steps,
// blocks started early, assignments) is logged and done again. History begins when a launch does,
// and is forgotten whenever something happens that cannot be undone, such as the end of any work.
#pragma once

#include <chrono>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <variant>
#include <vector>

#include "gdbstub/target/journal.hpp"
#include "gdbstub/target/memory_view.hpp"

namespace warpstep::gdb {

class History {
 public:
  /// `replayer` alone hears what is run again. `on_restore` is called when the device's state has
  /// been replaced, by that of an earlier moment or of the same one.
  History(Device& device, const MemoryView& memory, Observer& replayer,
          std::function<void(bool has_jumped)> on_restore)
      : device_(device), memory_(memory), replayer_(replayer), on_restore_(std::move(on_restore)) {}

  [[nodiscard]] bool is_recording() const { return !marks_.empty(); }
  [[nodiscard]] bool is_in_past() const { return present_ != nullptr; }
  /// The earliest and the latest moment.
  [[nodiscard]] std::uint64_t start() const;
  [[nodiscard]] std::uint64_t end() const { return is_in_past() ? end_ : device_.position(); }

  // For the observer, while the device runs.

  void forget();
  void note_access(const MemoryAccess& access);
  /// Checkers take lanes out of a bad access. They do not hear a replay, so this does it for them.
  void note_interference(MemoryAccess& access, LaneMask active);

  // The rest needs the device at a halt.

  /// Begins recording if a kernel is running, and takes a checkpoint if one is due.
  void tend();
  void checkpoint();
  /// The scheduler has run, or is about to.
  void note_scheduled() { scheduled_ = true; }
  /// Lets the scheduler make its choices up to the next statement, as it has at a breakpoint.
  void settle();

  /// These change the device's course. In the past, they discard the future.
  StepResult step(WarpRef warp, unsigned lane, bool alone);
  void start_block(WorkId grid, Dim3 index);
  void write(Address address, std::string bytes, const std::optional<LaneId>& looking);

  /// Restores the latest checkpoint at or before `position`, which must not lie before start().
  /// With no history, it does nothing.
  void rewind(std::uint64_t position);
  /// Runs on towards `position`, for a slice at most. Returns whether it is there.
  bool replay(std::uint64_t position);

 private:
  using Clock = std::chrono::steady_clock;

  struct Steps {
    WarpRef warp;
    unsigned lane = 0;
    bool alone = false;
    std::uint64_t count = 1;
  };
  /// A step that began no statement: it finished one, or only changed which path runs next.
  struct Nudge {
    WarpRef warp;
    unsigned lane = 0;
    bool alone = false;
  };
  struct BlockStart {
    WorkId grid = 0;
    Dim3 index;
  };
  struct Assignment {
    Address address = 0;
    std::string bytes;
    std::optional<LaneId> looking;
  };
  using Deed = std::variant<Steps, Nudge, BlockStart, Assignment>;
  struct Action {
    std::uint64_t position = 0;
    /// The scheduler had made its choices for this position.
    bool settled = false;
    Deed what;
  };
  struct Mark {
    std::uint64_t position = 0;
    std::size_t actions_done = 0;
    bool scheduled = false;
    std::shared_ptr<const DeviceState> state;
    std::uint64_t state_bytes = 0;
    Journal journal;
  };

  void log(Deed what, std::uint64_t position);
  void discard_future();
  void give_up_replay();
  void perform(const Assignment& assignment);
  /// Does what the user did here, unless it is a step past `limit`. False if there was nothing.
  bool repeat_action(std::uint64_t limit);
  void return_to_present();
  void thin_out();

  Device& device_;
  const MemoryView& memory_;
  Observer& replayer_;
  std::function<void(bool has_jumped)> on_restore_;

  /// None is later than the device.
  std::deque<Mark> marks_;
  Clock::time_point next_mark_;
  std::vector<Action> actions_;
  std::size_t actions_done_ = 0;
  bool scheduled_ = true;

  /// While the device is in the past: the state that it left.
  std::shared_ptr<const DeviceState> present_;
  std::uint64_t end_ = 0;
  bool present_scheduled_ = false;

  /// The lanes that checkers left in an access, by position and by its number within the statement.
  std::map<std::pair<std::uint64_t, unsigned>, LaneMask> narrowed_;
  std::pair<std::uint64_t, unsigned> last_access_;
};

}  // namespace warpstep::gdb
