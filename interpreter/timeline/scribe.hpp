// Writes the log while the device runs in the present.
#pragma once

#include <chrono>

#include "interpreter/timeline/foreign_writes.hpp"
#include "interpreter/timeline/indexer.hpp"

namespace warpstep::timeline {

class Scribe final : public Witness {
 public:
  /// The flags are as in TimelineOptions.
  Scribe(Machine& machine, Log& log, bool goes_back, bool is_for_capture);

  /// Brings the log up to this instant, for a replay to start from it.
  void catch_up();
  /// Takes a checkpoint if one is due.
  void tend();
  void checkpoint();
  void append(Input input, Instant at, std::span<const std::byte> bytes = {});
  /// Call after a debugger's step that began at `from`.
  void note_step(input::Steps step, Instant from);
  void assign(input::Assign assignment);
  /// The log has been cut back to the machine's state: see Timeline::branch.
  void restart() { indexer_.restart(); }
  /// Gives a range the bytes that it has in `past`, apart from the host's unseen writes.
  void revert(Range range, const GlobalMemory& past);
  [[nodiscard]] const PageTables& pages() const { return pages_; }

  [[nodiscard]] Interest interest() const override {
    return {.memory = goes_back_ || has_foreign_, .instructions = goes_back_};
  }
  [[nodiscard]] std::unique_ptr<Observer> fork(const Grid& grid) override;
  void on_input(Input input, std::span<const std::byte> bytes) override;
  void on_lend(Address address) override;
  void before_work(WorkId id) override { beginning_ = id; }
  void after_move() override;
  [[nodiscard]] bool wants_gap(const Grid& grid) const override {
    return goes_back_ && indexer_.is_long_enough(grid, 1);
  }
  [[nodiscard]] bool is_over(WorkId id, const WaitValue& wait) override;

  void on_free(const Allocation& allocation, HostSite site, WarpContext* warp) override;
  void on_submit(WorkId id, const Work& work, WarpContext* warp) override;
  void on_work_begin(WorkId id, const Work& work) override;
  void on_work_end(WorkId id, const Work& work) override;
  void on_grid_begin(const Grid& grid) override;
  void on_fault(const Fault& fault) override;
  void on_access(WarpContext& warp, MemoryAccess& access) override;
  void before_instruction(WarpContext& /*warp*/, const Instruction& /*in*/) override { settle(); }

 private:
  using Clock = std::chrono::steady_clock;

  /// A load that may have met a write by the host, in the moment after we looked.
  struct SignalLoad {
    Warp* warp = nullptr;
    Register result;
    unsigned lane = 0;
    Range range;
    Instant at;
  };

  void note_allocation(const input::Allocate& made);
  void open_to_others(Address address, bool has_content);
  void note_foreign_write(const input::Write& write, std::span<const std::byte> bytes);
  void note_foreign_access(WarpContext& warp, const MemoryAccess& access);
  void note_touch(Range range, bool writes);
  void log_initial_values();
  /// As often as a small part of the time allows.
  void look_everywhere();
  /// Looks at what the last statement or transfer has done.
  void settle();

  Machine& machine_;
  Log& log_;
  bool goes_back_;
  bool is_for_capture_;
  PageTables pages_;
  ForeignWrites foreign_;
  Indexer indexer_;
  /// Null once an allocation has come or gone.
  std::shared_ptr<const Layout> layout_;
  bool has_foreign_ = false;
  bool is_unsettled_ = false;
  std::optional<SignalLoad> signal_load_;
  /// While a statement runs: the instant in front of it, at which a replay needs what we find.
  std::optional<Instant> in_front_;
  WorkId beginning_ = 0;
  /// Variables whose initial values have yet to be logged.
  std::vector<Address> new_variables_;

  std::uint64_t position_tended_ = 0;
  std::uint64_t bytes_logged_ = 0;
  Clock::time_point started_ = Clock::now();
  Clock::time_point last_checkpoint_;
  Clock::duration checkpoint_time_{};
  Clock::duration looking_time_{};
};

}  // namespace warpstep::timeline
