// gdb's own writes. They take no time, so they are read from the log and not heard in a survey.
#pragma once

#include "gdbstub/trails/writes.hpp"

namespace warpstep::gdb {

/// Those to a location from position `first` to position `last`, and since it was last allocated,
/// newest first. Each comes after the statement of its position. `aliases` are its ranges under
/// each address.
[[nodiscard]] std::vector<Write> assignments_to(const timeline::Log& log, const Location& location,
                                                std::span<const timeline::Range> aliases,
                                                std::uint64_t first, std::uint64_t last);

/// Whether the entry makes the memory at any of these ranges anew.
[[nodiscard]] bool allocates(const timeline::Entry& entry,
                             std::span<const timeline::Range> aliases);

}  // namespace warpstep::gdb
