// To find host races, the runtime's client protects pages, runs single instructions with the trap
// flag, and traps system calls. The signals of all that are no business of gdb's.
#pragma once

#include <sys/types.h>

#include <compare>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

namespace warpstep::gdb {

/// SIGPRIO in gdb's numbering, which Linux lacks, and which gdb passes on without a word.
inline constexpr std::string_view kDisguise = "2c";

struct GuardSignal {
  /// In gdb's numbering, as two hexadecimal digits.
  std::string number;
  /// As packets name it.
  std::string thread;
  /// The trap after a single instruction, rather than a fault or a system call.
  bool is_trap = false;
  /// The handler may return with the trap flag set.
  bool starts_step = false;
};

/// Where a stopped thread stands. A handler may pass the same address, deeper in the stack.
struct ThreadPlace {
  std::uint64_t address = 0;
  std::string thread;
  std::string stack_pointer;

  friend auto operator<=>(const ThreadPlace&, const ThreadPlace&) = default;
};

/// Nothing if gdbserver's stop reply is for something else. `ask` reaches that gdbserver.
[[nodiscard]] std::optional<GuardSignal> guard_signal_in(
    const std::string& stop, pid_t process,
    const std::function<std::string(const std::string&)>& ask);

}  // namespace warpstep::gdb
