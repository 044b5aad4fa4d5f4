#pragma once

#include <sys/types.h>

#include <string>
#include <string_view>

namespace warpstep::gdb {

/// Empty if the process has gone.
[[nodiscard]] std::string executable_of(pid_t process);

/// Whether a process's executable, or one of its first two arguments (which covers scripts), has
/// this name or path. Every process answers to the empty name.
[[nodiscard]] bool answers_to(pid_t process, std::string_view name);

/// The process that a command's launcher scripts have led to: the newest and deepest of `root` and
/// its descendants that answers to `name`. 0 if none does.
[[nodiscard]] pid_t innermost_process(pid_t root, std::string_view name);

}  // namespace warpstep::gdb
