// Tells a program's orderly end, which finishes its queued work, from one that breaks it off.
//
// A watchdog or a callback that calls exit() wants the process gone while a kernel runs, perhaps
// for ever. Nothing here needs the Lock, which another thread may then be holding.
#pragma once

namespace warpstep::client {

/// Marks the time that a thread spends in an API call.
class CallInProgress {
 public:
  CallInProgress();
  CallInProgress(const CallInProgress&) = delete;
  CallInProgress& operator=(const CallInProgress&) = delete;
  ~CallInProgress();
};

/// Code was registered, and with it an exit handler that will wait for the device.
void note_exit_handler();
/// Call when work is queued. It puts our handler ahead of those.
void watch_for_exit();
void note_query(bool was_finished);
/// Whether exit() has been called in such a way. From then on no call is served.
[[nodiscard]] bool is_breaking_off();

}  // namespace warpstep::client
