#include "cli/system/signals.hpp"

#include <sys/signalfd.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <thread>

namespace warpstep::cli {
namespace {

/// Unblocks a signal that has asked in vain for some seconds, which then ends the process.
[[noreturn]] void watch_for_neglect(sigset_t ending) {
  constexpr int kPatienceInSeconds = 4;
  for (int waited = 0;;) {
    std::this_thread::sleep_for(std::chrono::seconds(1));
    sigset_t pending;
    sigpending(&pending);
    sigandset(&pending, &pending, &ending);
    waited = sigisemptyset(&pending) != 0 ? 0 : waited + 1;
    if (waited > kPatienceInSeconds) pthread_sigmask(SIG_UNBLOCK, &pending, nullptr);
  }
}

}  // namespace

void insist_on(int signal) { kill(getpid(), signal); }

bool Signal::asks_to_end() const {
  return number == SIGINT || number == SIGTERM || number == SIGHUP || number == SIGQUIT;
}

Signals::Signals() {
  sigset_t taken;
  sigemptyset(&taken);
  sigset_t ending = taken;
  for (const int number : {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2, SIGALRM}) {
    struct sigaction inherited {};
    sigaction(number, nullptr, &inherited);
    // As under nohup.
    if (inherited.sa_handler == SIG_IGN) continue;
    sigaddset(&taken, number);
    if (Signal{number}.asks_to_end()) sigaddset(&ending, number);
  }
  file_ = Descriptor(signalfd(-1, &taken, SFD_CLOEXEC | SFD_NONBLOCK));
  if (!file_) refuse_for_errno("watch for signals");
  // A closed pipe or a full quota is then an error of the write, and the report is still made.
  sigaddset(&taken, SIGPIPE);
  sigaddset(&taken, SIGXFSZ);
  pthread_sigmask(SIG_BLOCK, &taken, nullptr);
  // Were it inherited as ignored, children's statuses would be lost.
  std::signal(SIGCHLD, SIG_DFL);
  std::thread(watch_for_neglect, ending).detach();
}

std::optional<Signal> Signals::take() {
  signalfd_siginfo info{};
  if (read(file_.get(), &info, sizeof info) != sizeof info) return std::nullopt;
  const int number = static_cast<int>(info.ssi_signo);
  // Only a session's leader hears of a hang-up, and that may be warpstep.
  return Signal{number, info.ssi_code == SI_KERNEL && (number == SIGINT || number == SIGQUIT)};
}

}  // namespace warpstep::cli
