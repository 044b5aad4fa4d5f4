#include "runtime_shim/service/host_threads.hpp"

#include <dirent.h>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <memory>
#include <sstream>
#include <utility>
#include <vector>

#include "text/text.hpp"

namespace warpstep::service {
namespace {

std::string folder_of(pid_t process) { return "/proc/" + std::to_string(process); }

/// The first word after "NAME:" in a status file.
std::string status_field(const std::string& folder, const std::string& name) {
  std::ifstream status(folder + "/status");
  for (std::string line; std::getline(status, line);) {
    if (!line.starts_with(name + ":")) continue;
    std::istringstream(line.substr(name.size() + 1)) >> line;
    return line;
  }
  return {};
}

/// The folders of the program's own threads, without the one that runs its callbacks.
std::vector<std::string> tasks_of(pid_t process) {
  const std::string folder = folder_of(process) + "/task/";
  const std::unique_ptr<DIR, int (*)(DIR*)> listing(opendir(folder.c_str()), closedir);
  std::vector<std::string> tasks;
  while (const dirent* entry = listing ? readdir(listing.get()) : nullptr) {
    const std::string task = folder + entry->d_name;
    if (entry->d_name[0] != '.' && status_field(task, "Name") != "warpstep" &&
        status_field(task, "State") != "Z") {
      tasks.push_back(task);
    }
  }
  return tasks;
}

struct SystemCall {
  /// -1 for a thread that is in none.
  long number = -1;
  std::array<std::uint64_t, 4> arguments{};
};

SystemCall call_of(const std::string& task) {
  SystemCall call;
  std::ifstream file(task + "/syscall");
  if (!(file >> call.number)) return {};
  for (std::uint64_t& argument : call.arguments) file >> std::hex >> argument;
  return call;
}

bool is_shared_with_others(const std::string& task, std::uint64_t address) {
  std::ifstream maps(task + "/maps");
  for (std::string line; std::getline(maps, line);) {
    std::uint64_t first = 0;
    std::uint64_t end = 0;
    char dash = 0;
    std::string access;
    std::istringstream(line) >> std::hex >> first >> dash >> end >> access;
    if (address >= first && address < end) return access.ends_with('s');
  }
  return false;
}

/// In a lock, a condition or a join that has no time limit, and that no other process can end.
bool waits_for_a_sibling(const std::string& task) {
  const auto [number, arguments] = call_of(task);
  const auto [address, operation, value, timeout] = arguments;
  if (number != SYS_futex || timeout != 0) return false;
  return (operation & FUTEX_PRIVATE_FLAG) != 0 || !is_shared_with_others(task, address);
}

bool sleeps_or_reads_input(const SystemCall& call) {
  return call.number == SYS_nanosleep || call.number == SYS_clock_nanosleep ||
         call.number == SYS_restart_syscall ||
         (call.number == SYS_read && call.arguments[0] == STDIN_FILENO);
}

/// In the kernel's clock ticks, of 10 ms.
std::uint64_t processor_time(const std::string& task) {
  constexpr int kFieldsBeforeTimes = 11;
  std::string line;
  std::getline(std::ifstream(task + "/stat"), line);
  std::istringstream fields(line.substr(line.rfind(')') + 1));
  for (int field = 0; field < kFieldsBeforeTimes; ++field) fields >> line;
  std::uint64_t user = 0;
  std::uint64_t system = 0;
  fields >> user >> system;
  return user + system;
}

}  // namespace

bool HostThreads::are_stuck(std::size_t waiting) {
  constexpr std::chrono::seconds kPatience{2};
  const std::vector<std::string> tasks = tasks_of(process_);
  if (!tasks.empty() && tasks.size() <= waiting) return true;
  // Our own waits have a time limit, so those threads count as free.
  const auto blocked = std::count_if(tasks.begin(), tasks.end(), waits_for_a_sibling);
  const auto now = std::chrono::steady_clock::now();
  if (tasks.size() - blocked > waiting || !blocked_since_) blocked_since_ = now;
  return now - blocked_since_.value_or(now) >= kPatience;
}

bool HostThreads::may_be_watching() {
  constexpr unsigned kLooksThatConvince = 4;
  if (watchful_looks_ >= kLooksThatConvince) return true;
  bool is_watchful = false;
  for (const std::string& task : tasks_of(process_)) {
    const Usage now{processor_time(task), status_field(task, "voluntary_ctxt_switches")};
    const auto [entry, is_new] = usage_.try_emplace(task, now);
    const Usage before = std::exchange(entry->second, now);
    const std::string state = status_field(task, "State");
    if (is_new || state == "t" || state == "T") continue;
    if (state == "R" || state == "D") {
      // A thread that only waits for a core is slow, and no more.
      is_watchful = is_watchful || now.ticks != before.ticks;
    } else {
      is_watchful =
          is_watchful || now.sleeps != before.sleeps || !sleeps_or_reads_input(call_of(task));
    }
  }
  if (is_watchful) ++watchful_looks_;
  return watchful_looks_ >= kLooksThatConvince;
}

void HostThreads::note_call() {
  blocked_since_.reset();
  watchful_looks_ = 0;
  usage_.clear();
}

bool is_descendant(pid_t process) {
  while (process > 1 && process != getpid()) {
    process = parse_number<pid_t>(status_field(folder_of(process), "PPid")).value_or(0);
  }
  return process == getpid();
}

}  // namespace warpstep::service
