#include "runtime_shim/client/recruiting.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <cstdlib>
#include <cstring>
#include <optional>
#include <vector>

#include "runtime_shim/client/object.hpp"
#include "runtime_shim/client/trapping.hpp"

namespace warpstep::client {
namespace {

using Standing = Roster::Standing;

/// The call that a thread sleeps in. It travels as the signal's value.
struct Sleep {
  std::uint64_t number : 16;
  /// Just after the instruction; 0 if the thread does not sleep.
  std::uint64_t place : 48;
};

Sleep sleep_of(pid_t thread) {
  const std::string path = "/proc/self/task/" + std::to_string(thread) + "/syscall";
  std::array<char, 256> text{};
  const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  const bool has_text = read(file, text.data(), text.size() - 1) > 0;
  close(file);
  // The number, the arguments, the stack pointer and the place; or "running", or -1.
  const char* last = std::strrchr(text.data(), ' ');
  if (!has_text || last == nullptr || text[0] == '-') return {};
  return {static_cast<std::uint16_t>(std::strtoul(text.data(), nullptr, 10)),
          std::strtoull(last, nullptr, 16) & ((Address{1} << 48) - 1)};
}

/// These would take the signal for the program's, or return after a part of their bytes. Such a
/// thread enlists at its next use of the C library's hooks.
bool must_not_be_woken(Sleep sleep) {
  constexpr auto kCalls =
      std::to_array<long>({SYS_rt_sigtimedwait, SYS_write, SYS_writev, SYS_sendto, SYS_sendmsg});
  return sleep.place != 0 &&
         std::count(kCalls.begin(), kCalls.end(), static_cast<long>(sleep.number)) != 0;
}

/// By SIGSEGV: if a fault's own is dropped because this one is pending, the fault comes again.
bool ask(pid_t thread) {
  const Sleep sleep = sleep_of(thread);
  siginfo_t info{};
  info.si_signo = SIGSEGV;
  info.si_code = SI_QUEUE;
  info.si_errno = kRecruitingMark;
  std::memcpy(&info.si_value, &sleep, sizeof sleep);
  const bool is_spared = must_not_be_woken(sleep);
  Roster::of(thread) = is_spared ? Standing::excused : Standing::asked;
  return !is_spared && syscall(SYS_rt_tgsigqueueinfo, getpid(), thread, SIGSEGV, &info) == 0;
}

/// Some never answer: the C library's and the kernel's own helpers block every signal.
void await_answers(const std::vector<pid_t>& threads) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(1);
  for (const pid_t thread : threads) {
    const auto exists = [&] { return syscall(SYS_tgkill, getpid(), thread, 0) == 0; };
    while (Roster::of(thread) == Standing::asked && exists() &&
           std::chrono::steady_clock::now() < deadline) {
      usleep(50);
    }
    Standing asked = Standing::asked;
    Roster::of(thread).compare_exchange_strong(asked,
                                               exists() ? Standing::excused : Standing::free);
  }
}

std::optional<std::vector<pid_t>> other_threads() {
  DIR* folder = opendir("/proc/self/task");
  if (folder == nullptr) return std::nullopt;
  std::vector<pid_t> threads;
  while (const dirent* entry = readdir(folder)) {
    const auto thread = static_cast<pid_t>(std::strtol(entry->d_name, nullptr, 10));
    if (thread != 0 && thread != gettid()) threads.push_back(thread);
  }
  closedir(folder);
  return threads;
}

/// The kernel has overwritten the number with the result.
std::optional<long> interrupted_call(Sleep sleep, Address place) {
  constexpr unsigned kMoveToResult = 0xb8;
  constexpr Address kMoveAndCall = 7;
  if (sleep.place == place && sleep.number != SYS_restart_syscall)
    return static_cast<long>(sleep.number);
  // The C library's wrappers load the number just before the call.
  std::uint32_t number = 0;
  const std::byte* move = pointer_to(place - kMoveAndCall);
  std::memcpy(&number, move + 1, sizeof number);
  if (std::to_integer<unsigned>(*move) != kMoveToResult || number > UINT16_MAX) return std::nullopt;
  return number;
}

}  // namespace

bool recruit_threads(bool again) {
  Roster::wants_all = true;
  // Until it has answered, a thread may start others.
  for (bool has_gaps = Roster::has_gaps.exchange(false) || again; has_gaps; again = false) {
    std::optional<std::vector<pid_t>> threads = other_threads();
    if (!threads) {
      Roster::has_gaps = true;
      return false;
    }
    std::erase_if(*threads, [&](pid_t thread) {
      return (!again && Roster::of(thread) != Standing::free) || !ask(thread);
    });
    await_answers(*threads);
    has_gaps = !threads->empty();
  }
  return true;
}

bool is_recruiting(const siginfo_t& info) {
  return info.si_signo == SIGSEGV && info.si_code == SI_QUEUE && info.si_errno == kRecruitingMark;
}

void answer_recruiting(const siginfo_t& info, greg_t* registers) {
  Sleep sleep{};
  std::memcpy(&sleep, &info.si_value, sizeof sleep);
  // The instruction leaves its own end in rcx.
  if (registers[REG_RAX] == -EINTR && registers[REG_RCX] == registers[REG_RIP]) {
    if (const auto number = interrupted_call(sleep, static_cast<Address>(registers[REG_RIP]))) {
      repeat_call(*number, registers);
    }
  }
  Roster::of(gettid()) = enlist() ? Standing::enlisted : Standing::excused;
}

}  // namespace warpstep::client
