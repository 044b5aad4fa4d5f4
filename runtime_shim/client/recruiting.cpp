#include "runtime_shim/client/recruiting.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <charconv>
#include <chrono>
#include <cstdlib>
#include <cstring>
#include <utility>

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

thread_local bool was_cut = false;

// The C library's `read` would come back to the guard table, which the caller may hold.
Sleep sleep_of(pid_t thread) {
  std::array<char, 256> text{};
  char* digits = stpcpy(text.data(), "/proc/self/task/");
  stpcpy(std::to_chars(digits, text.data() + text.size(), thread).ptr, "/syscall");
  const long file = syscall(SYS_open, text.data(), O_RDONLY | O_CLOEXEC);
  text = {};
  const bool has_text = syscall(SYS_read, file, text.data(), text.size() - 1) > 0;
  syscall(SYS_close, file);
  // The number, the arguments, the stack pointer and the place; or "running", or -1.
  const char* last = std::strrchr(text.data(), ' ');
  if (!has_text || last == nullptr || text[0] == '-') return {};
  return {static_cast<std::uint16_t>(std::strtoul(text.data(), nullptr, 10)),
          std::strtoull(last, nullptr, 16) & ((Address{1} << 48) - 1)};
}

bool ask(pid_t thread) {
  Standing free = Standing::free;
  if (!Roster::of(thread).compare_exchange_strong(free, Standing::asked)) return false;
  if (interrupt(thread, true)) return true;
  Roster::of(thread) = Standing::free;
  return false;
}

bool ask_again(pid_t thread) {
  Roster::of(thread) = Standing::free;
  return ask(thread);
}

bool has_yet_to_answer(pid_t thread) { return Roster::of(thread) == Standing::asked; }

bool excuse(pid_t thread) {
  Standing asked = Standing::asked;
  return Roster::of(thread).compare_exchange_strong(asked, Standing::excused);
}

/// Some never answer: the C library's and the kernel's own helpers block every signal.
void await_answers() {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(1);
  while (for_each_other_thread(has_yet_to_answer).value_or(false)) {
    usleep(50);
    if (std::chrono::steady_clock::now() > deadline) for_each_other_thread(excuse);
  }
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
    const std::optional<bool> has_asked = for_each_other_thread(again ? ask_again : ask);
    if (!has_asked) {
      Roster::has_gaps = true;
      return false;
    }
    has_gaps = *has_asked;
    if (has_gaps) await_answers();
  }
  return true;
}

std::optional<bool> for_each_other_thread(bool (*visit)(pid_t thread)) {
  alignas(dirent64) std::array<char, 1024> entries;
  const Untrapped untrapped;
  const long folder = syscall(SYS_open, "/proc/self/task", O_RDONLY | O_CLOEXEC);
  if (folder < 0) return std::nullopt;
  const pid_t own = gettid();
  bool any = false;
  for (long size = 0;
       (size = syscall(SYS_getdents64, folder, entries.data(), entries.size())) > 0;) {
    for (long at = 0; at < size;) {
      const auto& entry = *reinterpret_cast<const dirent64*>(&entries[at]);
      const auto thread = static_cast<pid_t>(std::strtol(entry.d_name, nullptr, 10));
      if (thread != 0 && thread != own) any |= visit(thread);
      at += entry.d_reclen;
    }
  }
  syscall(SYS_close, folder);
  return any;
}

// By SIGSEGV: if a fault's own is dropped because this one is pending, the fault comes again.
bool interrupt(pid_t thread, bool may_sleep) {
  const Sleep sleep = may_sleep ? sleep_of(thread) : Sleep{};
  siginfo_t info{};
  info.si_signo = SIGSEGV;
  info.si_code = SI_QUEUE;
  info.si_errno = kRecruitingMark;
  std::memcpy(&info.si_value, &sleep, sizeof sleep);
  return syscall(SYS_rt_tgsigqueueinfo, getpid(), thread, SIGSEGV, &info) == 0;
}

bool is_recruiting(const siginfo_t& info) {
  return info.si_signo == SIGSEGV && info.si_code == SI_QUEUE && info.si_errno == kRecruitingMark;
}

void answer_recruiting(const siginfo_t& info, greg_t* registers) {
  Sleep sleep{};
  std::memcpy(&sleep, &info.si_value, sizeof sleep);
  // The instruction leaves its own end in rcx.
  const bool is_at_call = registers[REG_RCX] == registers[REG_RIP];
  was_cut |= is_at_call && registers[REG_RAX] > 0;
  if (is_at_call && registers[REG_RAX] == -EINTR) {
    if (const auto number = interrupted_call(sleep, static_cast<Address>(registers[REG_RIP]))) {
      repeat_call(*number, registers);
    }
  }
  Roster::of(gettid()) = enlist() ? Standing::enlisted : Standing::excused;
}

bool take_cut_call() { return std::exchange(was_cut, false); }

}  // namespace warpstep::client
