// The device's memory, registers and code, read and written by gdb's addresses.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "gdbstub/protocol/agent_expression.hpp"
#include "gdbstub/protocol/requests.hpp"
#include "gdbstub/target/cell.hpp"

namespace warpstep::gdb {

class MemoryView {
 public:
  MemoryView(Device& device, const CodeMap& code, LaneNumbers& numbers)
      : device_(device), code_(code), numbers_(numbers) {}

  /// Nothing unless the lane is live.
  [[nodiscard]] std::optional<Viewer> viewer(const std::optional<LaneId>& lane) const;

  /// As many of the bytes as are there. `looking` decides for addresses that name no owner.
  [[nodiscard]] std::string read(MemoryRange range, const std::optional<Viewer>& looking) const;
  /// Whether write() would store all of the range.
  [[nodiscard]] bool is_writable(MemoryRange range, const std::optional<Viewer>& looking) const;
  void write(Address address, std::string_view bytes, const std::optional<Viewer>& looking) const;

  /// The lanes, among the viewer's companions, in which a condition holds.
  [[nodiscard]] LaneMask test(const AgentExpression& condition, const Viewer& viewer,
                              LaneMask lanes) const;

  struct Found {
    Cell cell;
    std::optional<Viewer> owner;
  };
  [[nodiscard]] std::optional<Found> find(Address address,
                                          const std::optional<Viewer>& looking) const;

 private:
  class WarpAgent;

  [[nodiscard]] std::optional<Viewer> owner_of(PrivateAddress address) const;
  [[nodiscard]] std::optional<Cell> common_cell(Address address) const;

  Device& device_;
  const CodeMap& code_;
  LaneNumbers& numbers_;
};

}  // namespace warpstep::gdb
