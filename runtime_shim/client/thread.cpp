#include "runtime_shim/client/thread.hpp"

#include <pthread.h>

#include <atomic>
#include <csignal>
#include <mutex>

namespace warpstep::client {
namespace {

// A thread_local object would be destroyed before the static destructors that still call the API.
thread_local Thread* current = nullptr;
std::mutex mutex;
thread_local bool holds_lock = false;

pthread_key_t make_cleanup_key() {
  pthread_key_t key{};
  pthread_key_create(&key, [](void* thread) {
    delete static_cast<Thread*>(thread);
    current = nullptr;
  });
  return key;
}

}  // namespace

Thread& this_thread() {
  if (current == nullptr) {
    static const pthread_key_t cleanup = make_cleanup_key();
    static std::atomic<std::uint64_t> count;
    current = new Thread{++count};
    pthread_setspecific(cleanup, current);
  }
  return *current;
}

void start_background_thread(void (*body)()) {
  sigset_t blocked;
  sigset_t before;
  sigfillset(&blocked);
  for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS})
    sigdelset(&blocked, fault);
  pthread_sigmask(SIG_SETMASK, &blocked, &before);
  const auto run = [](void* function) -> void* {
    pthread_setname_np(pthread_self(), "warpstep");
    reinterpret_cast<void (*)()>(function)();
    return nullptr;
  };
  pthread_t thread{};
  const int error = pthread_create(&thread, nullptr, run, reinterpret_cast<void*>(body));
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  require(error == 0, Status::out_of_memory);
  pthread_detach(thread);
}

void Lock::acquire() {
  mutex.lock();
  holds_lock = true;
}

void Lock::release() {
  holds_lock = false;
  mutex.unlock();
}

bool Lock::is_held() { return holds_lock; }

}  // namespace warpstep::client
