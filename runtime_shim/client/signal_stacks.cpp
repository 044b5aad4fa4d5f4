#include "runtime_shim/client/signal_stacks.hpp"

#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <new>

#include "runtime_shim/entry/system_calls.h"

namespace warpstep::client {
namespace {

/// The program's own handlers run here too. Only the pages that are used take memory.
constexpr std::size_t kStackSize = std::size_t{1} << 20;

/// Lies above its stack. A thread cannot free the stack that it ends on, so the next one takes it.
struct Record {
  std::atomic<pid_t> thread;
  Record* next = nullptr;
};

std::atomic<bool> is_in_use;
std::atomic<Record*> records;

Record* take_stack() {
  for (Record* record = records; record != nullptr; record = record->next) {
    pid_t thread = record->thread;
    const bool is_vacant = thread == gettid() || syscall(SYS_tgkill, getpid(), thread, 0) != 0;
    if (is_vacant && record->thread.compare_exchange_strong(thread, gettid())) return record;
  }
  void* stack = mmap(nullptr, kStackSize + sizeof(Record), PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (stack == MAP_FAILED) return nullptr;
  auto* record = new (static_cast<char*>(stack) + kStackSize) Record{gettid(), records};
  while (!records.compare_exchange_weak(record->next, record)) {
  }
  return record;
}

}  // namespace

void use_signal_stacks() {
  is_in_use = true;
  for (int signal = 1; signal < NSIG; ++signal) {
    struct sigaction action {};
    if (warpstep_system_call_hooks.set_action(signal, nullptr, &action) != 0 ||
        action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN) {
      continue;
    }
    action.sa_flags |= SA_ONSTACK;
    warpstep_system_call_hooks.set_action(signal, &action, nullptr);
  }
}

bool uses_signal_stacks() { return is_in_use; }

void provide_signal_stack(stack_t& setting) {
  if (!is_in_use || setting.ss_size != 0) return;
  if (Record* record = take_stack()) {
    setting = {reinterpret_cast<char*>(record) - kStackSize, 0, kStackSize};
  }
}

}  // namespace warpstep::client
