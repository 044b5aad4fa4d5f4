// Has the process's other threads enlist (trapping.hpp), by a signal that the program never
// notices.
#pragma once

#include <ucontext.h>

#include <csignal>

namespace warpstep::client {

/// Returns once they have, and keeps them until Roster::wants_all is cleared. False if the threads
/// cannot be listed. `again` asks those too that are enlisted. It needs the Lock.
bool recruit_threads(bool again = false);

[[nodiscard]] bool is_recruiting(const siginfo_t& info);
/// For the handler. A call that the signal has interrupted is made again.
void answer_recruiting(const siginfo_t& info, greg_t* registers);

}  // namespace warpstep::client
