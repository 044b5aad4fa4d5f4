// A device's run from its start: the log of its inputs and, for a debugger, the way back through
// it. docs/internals/timeline.md explains it.
//
// A moment is a Device::position(). At one, the device stands in front of whatever comes next.
#pragma once

#include <utility>

#include "interpreter/timeline/replayer.hpp"

namespace warpstep {

namespace timeline {
class Scribe;
}

struct TimelineOptions {
  /// With no memory, nothing is kept.
  std::uint64_t memory_bytes = std::uint64_t{512} << 20;
  std::uint64_t disk_bytes = std::uint64_t{4} << 30;
  /// Keep checkpoints and an index, for a debugger. It needs exact code.
  bool goes_back = true;
  /// Keep what the checkers are told too.
  bool is_for_capture = false;
};

/// All of it is for whoever holds the device, between calls of advance().
class Timeline {
 public:
  /// The device owns it. One for a capture must start before the device's first input.
  static Timeline& start(Device& device, const TimelineOptions& options = {});
  Timeline(Machine& machine, const TimelineOptions& options);
  Timeline(const Timeline&) = delete;
  Timeline& operator=(const Timeline&) = delete;
  ~Timeline();

  [[nodiscard]] bool goes_back() const { return replayer_ != nullptr; }
  [[nodiscard]] bool is_in_past() const { return goes_back() && replayer_->is_in_past(); }
  /// The earliest moment, and the present.
  [[nodiscard]] std::uint64_t start() const;
  [[nodiscard]] std::uint64_t end() const;
  /// Up to the present.
  [[nodiscard]] const timeline::Log& log();
  [[nodiscard]] std::uint64_t entry_count() const { return log_.end_entry(); }
  /// Whether a replay has gone astray since the last call.
  bool take_mishap() { return std::exchange(log_.has_gone_astray, false); }
  /// The range under each address that it has in the present.
  [[nodiscard]] std::vector<timeline::Range> aliases_of(timeline::Range range) const;

  // Travelling.

  /// It must have been added to the device.
  void listen(timeline::Traveller* traveller);
  /// Restores the latest checkpoint at or before a moment of the past.
  void rewind(std::uint64_t position);
  /// Gets as near to a moment as it can without running anything, and not past it.
  void head_for(std::uint64_t position);
  /// Runs on towards a moment, for a slice at most. Returns whether it is there.
  bool replay(std::uint64_t position);
  void checkpoint();
  /// Replays up to position `end`, but only what that last piece of the run and the `needed` bytes
  /// depend on. `traveller` alone hears that, and all values that it reads there are true. Returns
  /// the moment from which it started, or nothing if it went astray. Call head_for() afterwards.
  std::optional<std::uint64_t> survey(std::uint64_t end, timeline::Footprint needed,
                                      timeline::Traveller& traveller);

  // A debugger's own inputs. In the past they need can_branch(), and discard the future.

  /// Nothing has happened since this moment that the host could know of.
  [[nodiscard]] bool can_branch() const;
  /// Lets the scheduler make its choices up to the next statement, as it has at a breakpoint.
  void settle();
  StepResult step(WarpRef warp, unsigned lane, bool alone);
  void start_block(WorkId grid, Dim3 index);
  void assign(input::Assign assignment);

 private:
  /// Makes this moment of the past the present.
  void branch();
  void leave_present();

  Machine& machine_;
  timeline::Log log_;
  std::unique_ptr<timeline::Scribe> scribe_;
  std::unique_ptr<timeline::Replayer> replayer_;
  timeline::Traveller* traveller_ = nullptr;
};

}  // namespace warpstep
