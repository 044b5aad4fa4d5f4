#pragma once

#include "interpreter/device/inputs.hpp"

namespace warpstep {

/// The observer that records a device's run, or replays it. It hears each event last.
class Witness : public Observer {
 public:
  /// Before the input has any effect, but after a load or an allocation.
  virtual void on_input(Input input, std::span<const std::byte> bytes) = 0;
  /// Another process may write the mapping at this address from now on.
  virtual void on_lend(Address /*address*/) {}
  /// Before any observer hears on_work_begin.
  virtual void before_work(WorkId /*id*/) {}
  /// After each move of the scheduler.
  virtual void after_move() {}
  /// Whether a move should end with no block resident, now that one of this grid has ended.
  [[nodiscard]] virtual bool wants_gap(const Grid& grid) const = 0;
  /// It answers in place of is_satisfied(), since the answer may come from outside.
  [[nodiscard]] virtual bool is_over(WorkId id, const WaitValue& wait) = 0;
  /// True if it has seen to the copy, fill or exchange itself.
  [[nodiscard]] virtual bool replays_transfer(WorkId /*id*/) { return false; }
};

/// Tells the device's timeline of a call that did not go through the device.
template <class What>
void note(const Device& device, What what) {
  if (Witness* witness = device.witness()) witness->on_input(std::move(what), {});
}

}  // namespace warpstep
