// Runs the past again, from a checkpoint and the log.
//
// The past has a memory and a state of its own, which take the present's place in the machine. So
// nothing that happens there can reach the host, and the way back to the present is a swap.
#pragma once

#include <chrono>

#include "interpreter/timeline/divider.hpp"
#include "interpreter/timeline/route.hpp"

namespace warpstep::timeline {

/// The only observer that hears a replay.
class Traveller : public Observer {
 public:
  /// The device's state has been replaced: by that of another moment, or else of the same one.
  virtual void on_restore(bool has_jumped) = 0;
  /// Before the host or another process changes bytes directly.
  virtual void on_write(Range /*range*/) {}
  virtual void before_assignment() {}
  virtual void after_assignment() {}
};

class Replayer final : public Witness {
 public:
  Replayer(Machine& machine, Log& log)
      : machine_(machine),
        log_(log),
        other_memory_(machine.memory.capacity()),
        pages_(log.store, false) {}

  [[nodiscard]] bool is_in_past() const { return present_.has_value(); }
  /// A survey has left most of memory wrong.
  [[nodiscard]] bool is_partial() const { return is_partial_; }
  /// In the past only.
  [[nodiscard]] Instant present() const { return present_->at; }
  [[nodiscard]] const DeviceState& present_state() const { return present_->state; }
  [[nodiscard]] std::uint64_t next_entry() const { return next_entry_; }
  /// The memory that the machine does not have.
  [[nodiscard]] const GlobalMemory& other_memory() const { return other_memory_; }

  void leave_present();
  void return_to_present();
  void listen(Traveller* traveller);

  /// With `needed`, only those bytes are put back.
  void restore(const Checkpoint& checkpoint, const Footprint* needed = nullptr);
  /// As in Timeline.
  bool replay(std::uint64_t goal);
  std::optional<std::uint64_t> survey(std::uint64_t end, Footprint needed);
  void checkpoint();

  [[nodiscard]] Interest interest() const override {
    return {.memory = !log_.withheld.empty() || divider_.has_value(), .instructions = true};
  }
  void on_input(Input /*input*/, std::span<const std::byte> /*bytes*/) override {}
  void after_move() override {
    if (divider_) divider_->after_move();
  }
  /// The run may have had a gap there, and gets to the same state without one.
  [[nodiscard]] bool wants_gap(const Grid& /*grid*/) const override { return true; }
  [[nodiscard]] bool is_over(WorkId id, const WaitValue& wait) override;
  [[nodiscard]] bool replays_transfer(WorkId id) override;
  void on_allocate(const Allocation& allocation, WarpContext* warp) override;
  void on_free(const Allocation& allocation, HostSite site, WarpContext* warp) override;
  void on_access(WarpContext& warp, MemoryAccess& access) override;

 private:
  using Clock = std::chrono::steady_clock;
  enum class Way : std::uint8_t { arrived, going, lost };

  struct Present {
    DeviceState state;
    Instant at;
    Witness* witness = nullptr;
    std::function<void(AllocationRequest&)> placer;
  };
  struct Applier;

  /// Runs for a slice at most.
  Way approach(Instant instant);
  /// The same for the next entry, which it applies on arrival.
  Way take_entry();
  /// Applies all entries before this one, and runs to the instant. False if it gets lost.
  bool run_through(std::uint64_t entry, Instant instant);
  void take(const Route::Leap& leap);
  void take(const Route::Division& division);
  void take(const Route::Halt& halt);
  /// Notes the pages that may have been written since that position.
  void soil_since(std::uint64_t position);
  void skip_ahead();

  Machine& machine_;
  Log& log_;
  std::optional<Present> present_;
  GlobalMemory other_memory_;
  /// Those of the past's memory.
  PageTables pages_;
  /// What that memory has; null once an allocation has come or gone.
  std::shared_ptr<const Layout> layout_;
  Traveller* traveller_ = nullptr;
  std::uint64_t next_entry_ = 0;
  unsigned idle_slices_ = 0;
  Clock::time_point next_checkpoint_;

  bool is_partial_ = false;
  /// As in Route.
  std::vector<std::size_t> idle_stretches_;
  std::optional<Divider> divider_;
  /// By position. They last until the next replay that is no survey.
  std::map<std::uint64_t, PartialCheckpoint> partials_;
};

/// What allocates the same again, at the same address.
[[nodiscard]] AllocationRequest request_for(const input::Allocate& made);

}  // namespace warpstep::timeline
