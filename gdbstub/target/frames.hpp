// A lane's calls in progress, as the stack and registers of an x86-64 thread.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "gdbstub/target/cell.hpp"

namespace warpstep::gdb {

/// gdb's numbers for x86-64 registers.
enum X86Register : std::uint8_t {
  kRax,
  kRbx,
  kRcx,
  kRdx,
  kRsi,
  kRdi,
  kRbp,
  kRsp,
  kR8,
  kR9,
  kRip = 16
};
/// In the reply to `g`.
inline constexpr std::size_t kXmm0Offset = 276;

/// The registers of a lane that mean something; the others read as zero.
struct ThreadRegisters {
  Address pc = 0;
  Address frame = 0;
  /// What the last call returned, for `finish`; for a struct, its address.
  std::uint64_t result = 0;

  /// As the reply to `g` lays them out, padded to `size` bytes.
  [[nodiscard]] std::string bytes(std::size_t size) const;
};

/// Its program counter, as gdb sees it.
[[nodiscard]] Address shown_pc(const CodeMap& code, const WarpView& view, unsigned lane);
[[nodiscard]] ThreadRegisters thread_registers(const CodeMap& code, const Viewer& viewer);

}  // namespace warpstep::gdb
