// Has the process's other threads enlist (trapping.hpp), by a signal that the program never
// notices.
#pragma once

#include <ucontext.h>

#include <csignal>
#include <optional>

namespace warpstep::client {

/// Returns once they have, and keeps them until Roster::wants_all is cleared. False if the threads
/// cannot be listed. `again` asks those too that are enlisted. It needs the Lock.
bool recruit_threads(bool again = false);

// These two use no heap and take no lock.

/// Returns whether any visit has returned true; nothing if the threads cannot be listed.
std::optional<bool> for_each_other_thread(bool (*visit)(pid_t thread));
/// Sends the signal. False if the thread has ended.
bool interrupt(pid_t thread, bool may_sleep);

[[nodiscard]] bool is_recruiting(const siginfo_t& info);
/// For the handler. A call that the signal has interrupted is made again.
void answer_recruiting(const siginfo_t& info, greg_t* registers);
/// Whether the signal has come at the end of a call that had moved some bytes, since this was last
/// asked.
[[nodiscard]] bool take_cut_call();

}  // namespace warpstep::client
