#include "runtime_shim/client/session.hpp"

#include <pthread.h>
#include <sys/single_threaded.h>

#include <cstdio>
#include <cstdlib>

#include "runtime_shim/client/exit.hpp"
#include "runtime_shim/client/mirrors.hpp"
#include "runtime_shim/client/page_guard.hpp"
#include "runtime_shim/client/thread.hpp"
#include "runtime_shim/client/visible_devices.hpp"

namespace warpstep::client {
namespace {

struct Session {
  std::unique_ptr<Connection> connection;
  unsigned generation = 0;
  bool initialized = false;
  /// As with a real driver, the child of a process that has used CUDA cannot use it.
  bool inherited = false;
  /// Why no device can be used, once that is known.
  Status absence = Status::success;
  Status fault = Status::success;
  WorkId submitted = 0;
  std::uint64_t waits = 0;
};

Session& session() { return immortal<Session>(); }

void leave_parents_connection() {
  if (session().connection) ++session().generation;
  session().connection.reset();
  session().inherited = session().initialized;
  leave_parents_guards();
  Lock::release();
}

void print(const std::string& text) {
  if (text.empty()) return;
  const Unlock unlock;  // a thread that holds stdout may need the Lock, to report its access
  (void)std::fwrite(text.data(), 1, text.size(), stdout);
  (void)std::fflush(stdout);
}

wire::Progress exchange_progress(wire::Wait wait) {
  wait.is_alone = __libc_single_threaded != 0;
  wait.is_unseen = this_thread().waits_unseen;
  push_mirrors();
  wire::Progress progress;
  do {
    progress = service().await(wait);
    print(progress.out);
  } while (!progress.finished && wait.patience != wire::Wait::Patience::none);
  pull_mirrors();
  note_device_activity();
  return progress;
}

__attribute__((constructor)) void prepare_for_fork() {
  pthread_atfork(Lock::acquire, Lock::release, leave_parents_connection);
}

// Runs after the program's own exit handlers, which may still launch and free.
__attribute__((destructor)) void end_session() {
  if (is_breaking_off() || Lock::is_held()) return;
  const ClientScope scope;
  const Lock lock;
  if (!is_connected()) return;
  try {
    finish_work();
    end_page_guards();
    service().ask(wire::Exiting{});
  } catch (const wire::BrokenConnection&) {
    return;  // warpstep has gone first, so nobody is left to tell
  }
}

}  // namespace

Connection& service() {
  if (!is_connected()) {
    require(!session().inherited, Status::not_initialized);
    session().connection = Connection::open();
  }
  if (!is_connected()) {
    throw wire::BrokenConnection("no warpstep process is serving it");
  }
  return *session().connection;
}

bool is_connected() { return session().connection != nullptr; }
unsigned connection_generation() { return session().generation; }

bool is_debuggable() {
  static const char* const service_id = std::getenv(wire::kDebugVariable);
  static const bool debuggable = service_id != nullptr && *service_id != '\0';
  return debuggable;
}

void initialize() {
  (void)service();
  if (session().initialized) return;
  if (session().absence == Status::success) session().absence = find_visible_devices();
  if (session().absence != Status::success) refuse(session().absence, "no device is visible");
  session().initialized = true;
}

void require_initialized() {
  require(session().initialized || is_runtime_call(), Status::not_initialized);
  initialize();
}

void refuse_after_fault() { require(session().fault == Status::success, session().fault); }

Status known_fault() { return session().fault; }

void recover_from_fault() {
  service().tell(wire::Recover{});
  session().fault = Status::success;
}

WorkId submit(wire::Submit submission) {
  watch_for_exit();
  if (!std::holds_alternative<wire::Marker>(submission.work)) push_mirrors();
  service().tell(std::move(submission));
  note_device_activity();
  return ++session().submitted;
}

wire::Progress wait_for(std::vector<WorkId> work, wire::Wait::Patience patience) {
  wire::Progress progress = exchange_progress({std::move(work), patience});
  note_query(progress.finished);
  if (patience != wire::Wait::Patience::none) ++session().waits;
  session().fault = progress.status;
  refuse_after_fault();
  return progress;
}

std::uint64_t wait_count() { return session().waits; }

void take_results() { exchange_progress({}); }

void finish_work() {
  if (session().submitted != 0 && is_connected()) {
    exchange_progress({{}, wire::Wait::Patience::until_stuck});
  }
}

void unsupported(const std::string& what) {
  service().ask(wire::Report{wire::Report::Kind::unsupported, what});
  refuse(Status::not_supported);
}

}  // namespace warpstep::client
