#include "cli/system/process_tree.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <map>

namespace warpstep::cli {
namespace {

// Every message is one int. The keeper sends the program's id or minus exec's errno, and later a
// wait status; warpstep sends signal numbers, or kRelease.
constexpr int kRelease = 0;

void send_number(int socket, int number) { send(socket, &number, sizeof number, MSG_NOSIGNAL); }

std::optional<int> receive_number(int socket) {
  int number = 0;
  if (TEMP_FAILURE_RETRY(recv(socket, &number, sizeof number, 0)) != sizeof number) return {};
  return number;
}

std::vector<char*> pointers_to(const std::vector<std::string>& words) {
  std::vector<char*> pointers;
  pointers.reserve(words.size() + 1);
  for (const std::string& word : words) pointers.push_back(const_cast<char*>(word.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

std::vector<std::string> environment_with(const std::vector<std::string>& changes) {
  std::vector<std::string> all;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view name(*entry, std::strcspn(*entry, "=") + 1);
    const auto replaces = [&](const std::string& change) { return change.starts_with(name); };
    if (std::none_of(changes.begin(), changes.end(), replaces)) all.emplace_back(*entry);
  }
  all.insert(all.end(), changes.begin(), changes.end());
  return all;
}

/// Made before the fork. After it nothing may allocate, since another thread may have held the
/// allocator's lock.
struct Prepared {
  explicit Prepared(const Command& command)
      : own_session(command.own_session),
        inherited(command.inherited),
        variables(environment_with(command.environment)),
        arguments(pointers_to(command.words)),
        environment(pointers_to(variables)) {}

  bool own_session;
  int inherited;
  std::vector<std::string> variables;
  std::vector<char*> arguments;
  std::vector<char*> environment;
};

[[noreturn]] void become(const Prepared& command, int error_socket) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (command.own_session) setsid();
  fcntl(command.inherited, F_SETFD, 0);
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  execvpe(command.arguments[0], command.arguments.data(), command.environment.data());
  send_number(error_socket, -errno);
  _exit(kCannotStatus);
}

struct Status {
  pid_t parent = 0;
  char state = 0;
};

Status status_of(pid_t process) {
  std::array<char, 32> path{};
  fmt::format_to_n(path.data(), path.size() - 1, "/proc/{}/stat", process);
  const Descriptor file(open(path.data(), O_RDONLY));
  std::array<char, 256> line{};
  if (read(file.get(), line.data(), line.size() - 1) <= 0) return {};
  // "PID (NAME) STATE PARENT ...", where the name can hold anything.
  const char* name_end = std::strrchr(line.data(), ')');
  if (name_end == nullptr) return {};
  return {static_cast<pid_t>(std::strtol(name_end + 3, nullptr, 10)), name_end[2]};
}

/// Unlike opendir, this allocates nothing.
template <class Visit>
void for_each_process(Visit visit) {
  const Descriptor processes(open("/proc", O_RDONLY | O_DIRECTORY));
  alignas(dirent64) std::array<char, 8192> entries;
  for (ssize_t size = 0;
       (size = getdents64(processes.get(), entries.data(), entries.size())) > 0;) {
    for (ssize_t at = 0; at < size;) {
      const auto* entry = reinterpret_cast<const dirent64*>(&entries[at]);
      at += entry->d_reclen;
      const auto process = static_cast<pid_t>(std::strtol(entry->d_name, nullptr, 10));
      if (process > 0) visit(process, status_of(process));
    }
  }
}

/// Returns how many there were.
int kill_children() {
  int killed = 0;
  for_each_process([&](pid_t process, Status status) {
    if (status.parent == getpid() && kill(process, SIGKILL) == 0) ++killed;
  });
  return killed;
}

/// Each generation that dies hands the next one to the keeper.
void kill_descendants() {
  while (waitpid(-1, nullptr, WNOHANG) >= 0) {
    int dying = kill_children();
    if (dying == 0) return;
    while (dying > 0 && wait(nullptr) > 0) --dying;
  }
}

void watch_over(pid_t program, int socket, const sigset_t& blocked) {
  const Descriptor signals(signalfd(-1, &blocked, 0));
  while (true) {
    int status = 0;
    for (pid_t ended = 0; (ended = waitpid(-1, &status, WNOHANG)) > 0;) {
      if (ended != program) continue;
      program = 0;
      send_number(socket, status);
    }
    std::array<pollfd, 2> events{{{socket, POLLIN}, {signals.get(), POLLIN}}};
    poll(events.data(), events.size(), -1);
    signalfd_siginfo unused{};
    if (events[1].revents != 0 && read(signals.get(), &unused, sizeof unused) > 0) continue;
    const std::optional<int> order = receive_number(socket);
    if (!order) return kill_descendants();
    if (*order == kRelease) return;
    if (program != 0) kill(program, *order);
  }
}

[[noreturn]] void keep(const Prepared& command, int socket) {
  prctl(PR_SET_NAME, "ws-keeper");
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  sigset_t all;
  sigfillset(&all);
  sigprocmask(SIG_SETMASK, &all, nullptr);

  auto [error_in, error_out] = socket_pair();
  const pid_t program = fork();
  if (program == 0) become(command, error_out.get());
  const int fork_result = program < 0 ? -errno : program;
  error_out.close();
  // Out of the group, it survives a SIGKILL to all of that.
  setpgid(0, 0);
  send_number(socket, receive_number(error_in.get()).value_or(fork_result));

  // Whoever reads the program's output must not wait for the keeper.
  dup2(socket, 0);
  closefrom(1);
  watch_over(std::max(program, 0), 0, all);
  _exit(0);
}

[[noreturn]] void refuse_to_start(const std::string& name, int error) {
  const bool is_here = name.find('/') == std::string::npos && access(name.c_str(), X_OK) == 0;
  throw Refusal(fmt::format("cannot run {}: {}{}", name, std::strerror(error),
                            is_here ? "; for the file in this folder, write ./" + name : ""));
}

}  // namespace

ProcessTree::ProcessTree(const Command& command) {
  const Prepared prepared(command);
  auto [ours, theirs] = socket_pair();
  keeper_ = fork();
  if (keeper_ < 0) refuse_for_errno("start a process");
  if (keeper_ == 0) {
    ours.close();
    keep(prepared, theirs.get());
  }
  theirs.close();
  keeper_socket_ = std::move(ours);
  pid_ = receive_number(keeper_socket_.get()).value_or(-ECHILD);
  if (pid_ < 0) {
    kill_all();
    refuse_to_start(command.words[0], -pid_);
  }
}

std::optional<Exit> ProcessTree::exit() {
  pollfd event{descriptor(), POLLIN};
  if (!exit_ && poll(&event, 1, 0) > 0) {
    // A keeper that is killed takes the program with it.
    exit_ = Exit::from_wait_status(receive_number(event.fd).value_or(SIGKILL));
  }
  return exit_;
}

std::vector<Survivor> ProcessTree::survivors() const {
  std::multimap<pid_t, Survivor> children;
  for_each_process([&](pid_t process, Status status) {
    const bool is_busy = status.state == 'R' || status.state == 'D';
    if (status.state != 'Z') children.emplace(status.parent, Survivor{process, {}, is_busy});
  });
  std::vector<Survivor> found;
  for (std::size_t next = 0; next <= found.size(); ++next) {
    const auto [first, end] = children.equal_range(next == 0 ? keeper_ : found[next - 1].pid);
    for (auto child = first; child != end; ++child) found.push_back(child->second);
  }
  for (Survivor& each : found) {
    std::getline(std::ifstream(fmt::format("/proc/{}/comm", each.pid)), each.name);
  }
  return found;
}

void ProcessTree::signal(int number) { send_number(keeper_socket_.get(), number); }

// Later forks of warpstep may hold the socket too, so closing it is not enough.
void ProcessTree::kill() { shutdown(keeper_socket_.get(), SHUT_WR); }

void ProcessTree::kill_all() {
  if (keeper_ < 0) return;
  kill();
  TEMP_FAILURE_RETRY(waitpid(keeper_, nullptr, 0));
  keeper_ = -1;
}

void ProcessTree::release() {
  send_number(keeper_socket_.get(), kRelease);
  kill_all();
}

}  // namespace warpstep::cli
