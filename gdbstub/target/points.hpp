// The breakpoints and watchpoints that gdb has set on the device.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <vector>

#include "gdbstub/target/memory_view.hpp"

namespace warpstep::gdb {

struct Watchpoint {
  PointKind kind = PointKind::write;
  /// As gdb knows it.
  MemoryRange shown;
  /// In `space`; generic stands for a variable that lives in registers.
  ptx::Space space = ptx::Space::global;
  MemoryRange range;
  /// For shared memory any thread of the block, and for local memory and registers the thread.
  LaneId owner;

  /// Registers only: what it last held, and Device::position() when the owner last moved.
  std::string value;
  std::uint64_t moved_at = 0;

  [[nodiscard]] bool is_in_registers() const { return space == ptx::Space::generic; }
  [[nodiscard]] bool is_triggered_by(AccessKind access) const;
};

class Points {
 public:
  Points(Device& device, const CodeMap& code, const MemoryView& memory, const LaneNumbers& numbers)
      : device_(device), code_(code), memory_(memory), numbers_(numbers) {}

  /// Setting one again replaces its conditions. False if no statement starts there.
  bool set_breakpoint(Address address, const std::vector<std::string>& conditions);
  void remove_breakpoint(Address address);
  /// `address` is where the device has the bytes that gdb knows as `shown`.
  bool set_watchpoint(PointKind kind, MemoryRange shown, Address address,
                      const std::optional<LaneId>& looking);
  void remove_watchpoint(PointKind kind, MemoryRange shown);
  void clear();

  /// By address, a test for each of gdb's breakpoints there. gdb sends no conditions with a
  /// breakpoint that it means to test itself, and is spared the lanes that pass none of these.
  using Filters = std::map<Address, std::vector<AgentExpression>>;
  void set_filters(Filters filters) { filters_ = std::move(filters); }
  [[nodiscard]] bool is_filtered(Address address) const {
    return is_unconditional(address) && filters_.contains(address);
  }

  /// Has the first warp of a grid that gets to `address` stop there.
  void await_launch(WorkId grid, Address address);
  /// Whether this is such a stop. It comes once.
  bool take_launch(WorkId grid, Address address);

  [[nodiscard]] bool has_breakpoint(Address address) const {
    return breakpoints_.contains(address);
  }
  [[nodiscard]] std::set<Address> breakpoint_addresses() const;
  [[nodiscard]] bool is_unconditional(Address address) const;
  /// gdb is in a command that steers one thread.
  [[nodiscard]] bool is_steering() const { return !markers_.empty(); }
  /// Those of `lanes`, the viewer's companions, that stop at the breakpoint at `address`.
  [[nodiscard]] LaneMask stopping_lanes(Address address, const Viewer& viewer,
                                        LaneMask lanes) const;

  [[nodiscard]] std::vector<Watchpoint>& watchpoints() { return watchpoints_; }
  [[nodiscard]] const std::vector<Watchpoint>& watchpoints() const { return watchpoints_; }

 private:
  void update_watched(Address address);

  Device& device_;
  const CodeMap& code_;
  const MemoryView& memory_;
  const LaneNumbers& numbers_;
  /// Each one's conditions; none if it always stops.
  std::map<Address, std::vector<AgentExpression>> breakpoints_;
  Filters filters_;
  std::set<Address> markers_;
  std::set<std::pair<Address, WorkId>> launches_;
  /// Modules that were loaded for several GPUs share their statements.
  std::map<const ptx::Instruction*, std::set<Address>> watched_;
  std::vector<Watchpoint> watchpoints_;
};

}  // namespace warpstep::gdb
