// Turns the program's call stacks into source lines, from its files on disk.
#pragma once

#include <sys/types.h>

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "interpreter/code/source_place.hpp"
#include "runtime_shim/service/descriptor.hpp"
#include "runtime_shim/wire/messages.hpp"

namespace warpstep::service {

/// Where a function of a running process has put its arguments in their places. Without line
/// information, the function's own address.
[[nodiscard]] Address past_prologue(pid_t process, Address function);

class HostFrames {
 public:
  HostFrames(pid_t process, std::string executable);
  HostFrames(const HostFrames&) = delete;
  HostFrames& operator=(const HostFrames&) = delete;
  ~HostFrames();

  void define(wire::DefineSite site);
  /// The program or library that made the call; empty if unknown.
  [[nodiscard]] std::string_view caller(HostSite site) const;
  /// Without the compiler's launch stubs, and ending at `main`. Under Python's frames, only the
  /// native ones that have a source line.
  [[nodiscard]] std::vector<SourcePlace> resolve(HostSite site);

 private:
  class Object;
  std::string executable_;
  std::vector<wire::DefineSite> sites_;
  /// Opened early, since a build may replace them while the program runs.
  std::map<std::string, Descriptor> files_;
  std::map<std::string, std::unique_ptr<Object>> objects_;
};

}  // namespace warpstep::service
