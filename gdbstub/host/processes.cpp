#include "gdbstub/host/processes.hpp"

#include <dirent.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <fstream>
#include <map>
#include <memory>
#include <sstream>
#include <string>

#include "text/text.hpp"

namespace warpstep::gdb {
namespace {

std::string proc_path(pid_t process, const char* entry) {
  return "/proc/" + std::to_string(process) + "/" + entry;
}

bool has_name(std::string_view path, std::string_view name) {
  return path == name || base_name(path) == name;
}

/// The living children of each process.
std::multimap<pid_t, pid_t> family_tree() {
  std::multimap<pid_t, pid_t> children;
  const std::unique_ptr<DIR, int (*)(DIR*)> folder(opendir("/proc"), closedir);
  // NOLINTNEXTLINE(concurrency-mt-unsafe): no other thread has this stream.
  while (const dirent* entry = folder ? readdir(folder.get()) : nullptr) {
    const auto process = static_cast<pid_t>(std::strtol(entry->d_name, nullptr, 10));
    std::string line;
    if (process == 0 || !std::getline(std::ifstream(proc_path(process, "stat")), line)) continue;
    char state = 0;
    pid_t parent = 0;
    std::istringstream(line.substr(line.rfind(')') + 1)) >> state >> parent;
    if (state != 'Z') children.emplace(parent, process);
  }
  return children;
}

pid_t search(const std::multimap<pid_t, pid_t>& children, pid_t process, std::string_view name) {
  pid_t found = answers_to(process, name) ? process : 0;
  for (auto [child, end] = children.equal_range(process); child != end; ++child) {
    if (const pid_t inner = search(children, child->second, name)) found = inner;
  }
  return found;
}

}  // namespace

std::string executable_of(pid_t process) {
  std::string path(PATH_MAX, '\0');
  path.resize(
      std::max<ssize_t>(readlink(proc_path(process, "exe").c_str(), path.data(), path.size()), 0));
  return path;
}

bool answers_to(pid_t process, std::string_view name) {
  if (name.empty()) return true;
  std::string path = executable_of(process);
  std::ifstream arguments(proc_path(process, "cmdline"));
  for (int read = 0; !has_name(path, name); ++read) {
    if (read == 2 || !std::getline(arguments, path, '\0')) return false;
  }
  return true;
}

pid_t innermost_process(pid_t root, std::string_view name) {
  return search(family_tree(), root, name);
}

}  // namespace warpstep::gdb
