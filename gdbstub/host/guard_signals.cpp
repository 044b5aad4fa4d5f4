#include "gdbstub/host/guard_signals.hpp"

#include <fmt/core.h>
#include <sys/syscall.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstring>
#include <fstream>

#include "gdbstub/host/forwarding.hpp"
#include "gdbstub/protocol/hex.hpp"
#include "runtime_shim/entry/system_calls.h"

namespace warpstep::gdb {
namespace {

// In gdb's numbering.
constexpr std::string_view kTrap = "05";
constexpr std::string_view kSegmentationFault = "0b";
constexpr std::string_view kBadSystemCall = "0c";
/// The si_code of all three: TRAP_TRACE, SEGV_ACCERR and SYS_USER_DISPATCH.
constexpr std::uint64_t kGuardsCode = 2;
constexpr std::uint64_t kTrapFlag = 0x100;

std::uint64_t number_in(const std::string& bytes, std::size_t offset, std::size_t size) {
  std::uint64_t number = 0;
  if (bytes.size() >= offset + size) std::memcpy(&number, bytes.data() + offset, size);
  return number;
}

/// The client answers the others itself, or lets them go. A child must not meet our breakpoint.
bool is_stepped(std::uint64_t system_call) {
  constexpr auto kOthers =
      std::to_array<std::uint64_t>({SYS_clone, SYS_clone3, SYS_fork, SYS_vfork, SYS_execve,
                                    SYS_execveat, SYS_exit, SYS_rt_sigreturn, SYS_rt_sigprocmask});
  return std::find(kOthers.begin(), kOthers.end(), system_call) == kOthers.end();
}

/// Without them, a fault that we passed on would end the program unseen.
bool has_guard_handlers(pid_t process) {
  constexpr std::uint64_t kAll = 1U << (SIGTRAP - 1) | 1U << (SIGSEGV - 1) | 1U << (SIGSYS - 1);
  std::ifstream status(fmt::format("/proc/{}/status", process));
  std::string word;
  while (status >> word && word != "SigCgt:") {
  }
  std::uint64_t caught = 0;
  return status >> std::hex >> caught && (caught & kAll) == kAll;
}

}  // namespace

std::optional<GuardSignal> guard_signal_in(
    const std::string& stop, pid_t process,
    const std::function<std::string(const std::string&)>& ask) {
  constexpr std::size_t kErrorOffset = 4;
  constexpr std::size_t kCodeOffset = 8;
  constexpr std::size_t kAddressOffset = 16;
  constexpr std::string_view kProgramCounter = "10";
  constexpr std::size_t kSystemCallOffset = 24;
  constexpr std::size_t kFlagsOffset = 17 * sizeof(std::uint64_t);
  GuardSignal signal{stop.starts_with('T') ? stop.substr(1, 2) : "", stop_field(stop, "thread")};
  const bool is_trap = signal.number == kTrap && stop.find("swbreak:") == std::string::npos;
  if (!is_trap && signal.number != kSegmentationFault && signal.number != kBadSystemCall) return {};
  if (!has_guard_handlers(process)) return {};

  const std::string reply = ask("qXfer:siginfo:read::0,20");
  const std::string info = reply.empty() ? "" : unescape_binary(reply.substr(1)).value_or("");
  if (number_in(info, kErrorOffset, sizeof(int)) == kRecruitingMark) return signal;
  const std::uint64_t code = number_in(info, kCodeOffset, sizeof(int));
  if (code != kGuardsCode && (code != SEGV_PKUERR || signal.number != kSegmentationFault))
    return {};
  // A function that gdb calls returns to the stack, which cannot be run.
  const std::string place = from_hex(stop_field(stop, kProgramCounter)).value_or("");
  if (signal.number == kSegmentationFault &&
      number_in(info, kAddressOffset, sizeof(std::uint64_t)) ==
          number_in(place, 0, sizeof(std::uint64_t))) {
    return {};
  }
  if (!is_trap) {
    signal.starts_step = signal.number == kSegmentationFault ||
                         is_stepped(number_in(info, kSystemCallOffset, sizeof(int)));
    return signal;
  }
  // The flag that a debugger's own step sets does not show here.
  const std::string registers =
      from_hex(ask("g").substr(0, 2 * (kFlagsOffset + sizeof(int)))).value_or("");
  if ((number_in(registers, kFlagsOffset, sizeof(int)) & kTrapFlag) == 0) return {};
  signal.is_trap = true;
  return signal;
}

}  // namespace warpstep::gdb
