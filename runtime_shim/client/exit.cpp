#include "runtime_shim/client/exit.hpp"

#include <unistd.h>

#include <atomic>
#include <cstdlib>
#include <utility>

#include "runtime_shim/client/thread.hpp"

namespace warpstep::client {
namespace {

std::atomic<unsigned> all_calls;
thread_local unsigned own_calls;
/// The program's last query found work unfinished.
std::atomic<bool> is_polling;
std::atomic<bool> breaks_off;
bool comes_first = false;

/// In a signal handler that interrupted a call, or in a callback: the work could never finish.
bool is_inside_client() {
  return own_calls != 0 || Lock::is_held() || this_thread().is_in_callback;
}

void judge_exit(int status, void* /*argument*/) {
  const bool is_main_thread = gettid() == getpid();
  const bool is_awaited = all_calls != 0 || is_polling;
  breaks_off = is_inside_client() ||
               (is_main_thread ? status != 0 && is_awaited : status != 0 || is_awaited);
}

}  // namespace

CallInProgress::CallInProgress() {
  ++all_calls;
  ++own_calls;
}

CallInProgress::~CallInProgress() {
  --all_calls;
  --own_calls;
}

void note_exit_handler() { comes_first = false; }

void watch_for_exit() {
  if (!std::exchange(comes_first, true)) on_exit(judge_exit, nullptr);
}

void note_query(bool was_finished) { is_polling = !was_finished; }
bool is_breaking_off() { return breaks_off; }

}  // namespace warpstep::client
