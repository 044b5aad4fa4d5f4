// What the checker of uninitialised values knows, by gdb's addresses.
#pragma once

#include <cstdint>
#include <string>

#include "gdbstub/target/memory_view.hpp"
#include "interpreter/checks/checker.hpp"

namespace warpstep::gdb {

/// Where the bytes lie that gdb knows by `address`; nothing for those that no checker follows.
[[nodiscard]] std::optional<checks::ValuePlace> place_of(const Device& device,
                                                         const MemoryView::Found& found,
                                                         Address address);

class Unwritten {
 public:
  Unwritten(Device& device, const MemoryView& memory, checks::Checker& checker)
      : device_(device), memory_(memory), checker_(checker) {}

  /// For each byte of the range, 1 if nothing has written it.
  [[nodiscard]] std::string flags(MemoryRange range, const std::optional<Viewer>& looking) const;
  /// gdb has written the range.
  void forget(MemoryRange range, const std::optional<Viewer>& looking) const;

 private:
  /// Calls `visit(cell, place, offset, size)` for each run of the range that the checker follows.
  template <class Visit>
  void each_place(MemoryRange range, const std::optional<Viewer>& looking, Visit visit) const;

  Device& device_;
  const MemoryView& memory_;
  checks::Checker& checker_;
};

}  // namespace warpstep::gdb
