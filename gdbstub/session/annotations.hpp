// What the script's printers and disassembler need to know. They get it by reading memory, since a
// command or a packet would make gdb drop the frames that it is in the middle of printing.
#pragma once

#include <optional>
#include <string>

#include "gdbstub/target/target.hpp"

namespace warpstep::gdb {

[[nodiscard]] bool is_annotation(Address address);
/// Empty if there is none.
[[nodiscard]] std::string read_annotation(Target& target, MemoryRange range,
                                          const std::optional<LaneId>& looking);

}  // namespace warpstep::gdb
