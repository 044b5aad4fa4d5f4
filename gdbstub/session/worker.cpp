#include "gdbstub/session/worker.hpp"

#include <spdlog/spdlog.h>

#include <algorithm>
#include <utility>

#include "gdbstub/host/processes.hpp"

namespace warpstep::gdb {
namespace {

using namespace std::chrono_literals;

/// While the device runs, it is looked at this often.
constexpr auto kLookInterval = 20ms;
/// How long the news of the program's end may take to come from gdbserver.
constexpr auto kExitPatience = 2000ms;
/// A gdb that quits kills its inferiors one by one, and the first may have ended the command.
constexpr auto kFarewellPatience = 200ms;

/// As opposed to a parent that only forks its workers.
bool has_worked(Debuggee& debuggee) {
  Target* target = debuggee.target.get();
  if (target == nullptr) return false;
  target->hold();
  const bool result = target->device.time() != 0 || !target->device.queued_work().empty();
  target->release();
  return result;
}

}  // namespace

Worker::Worker(Options options)
    : options_(std::move(options)),
      transport_(options_.listen, options_.port, options_.guests),
      port_(transport_.port()),
      thread_([this] { run(); }) {}

Worker::~Worker() { finish(0); }

void Worker::call(const std::function<void()>& errand) {
  std::unique_lock lock(mutex_);
  if (exit_status_) return stopped_.wait(lock, [this] { return has_stopped_; });
  std::future<void> done = errands_.emplace_back(errand).get_future();
  lock.unlock();
  transport_.wake();
  done.get();
}

bool Worker::is_watching(const SharedDevice& device) {
  const std::lock_guard lock(mutex_);
  const auto found = devices_.find(&device);
  return found != devices_.end() && found->second->target->is_attached();
}

void Worker::alert(const SharedDevice& device, Alert alert) {
  if (!is_watching(device)) return;
  const std::lock_guard lock(mutex_);
  if (Debuggee* debuggee = debuggee_of(device)) debuggee->target->observer.alert(std::move(alert));
}

bool Worker::is_ending() {
  const std::lock_guard lock(mutex_);
  return exit_status_.has_value();
}

void Worker::finish(int exit_status) {
  {
    const std::lock_guard lock(mutex_);
    if (exit_status_) return;
    exit_status_ = exit_status;
  }
  transport_.wake();
  thread_.join();
}

void Worker::run() {
  if (options_.restart) {
    // gdb connects again at once, and must get the next run.
    options_.restart = [this, restart = options_.restart](std::string request) {
      transport_.stop_listening();
      restart(std::move(request));
    };
  }
  while (run_errands()) {
    accept();
    serve();
    transport_.wait(gdb_ && gdb_->is_busy() ? std::optional(kLookInterval) : std::nullopt);
  }
  if (gdb_) gdb_->report_exit(exit_status_.value_or(0));
  const auto start = std::chrono::steady_clock::now();
  for (serve(); is_connected(); serve()) {
    const auto patience = gdb_->is_busy() ? kExitPatience : kFarewellPatience;
    if (std::chrono::steady_clock::now() - start > patience) break;
    transport_.wait(kLookInterval);
  }
  close_session();
  open_gates();
  while (!devices_.empty()) release(*devices_.begin()->first);
  const std::lock_guard lock(mutex_);
  has_stopped_ = true;
  stopped_.notify_all();
}

bool Worker::run_errands() {
  for (;;) {
    std::unique_lock lock(mutex_);
    if (errands_.empty()) return !exit_status_;
    std::packaged_task<void()> errand = std::move(errands_.front());
    errands_.pop_front();
    lock.unlock();
    errand();
  }
}

void Worker::set_root(pid_t root) {
  root_ = root;
  if (!options_.wait_for_gdb) listen();
}

// Until now gdb's connections were refused, which it retries patiently. Unanswered packets it would
// not.
void Worker::listen() {
  if (std::exchange(is_listening_, true)) return;
  try {
    transport_.listen();
    if (options_.on_ready) options_.on_ready(port_);
  } catch (const std::runtime_error& error) {
    fail(error.what());
  }
}

void Worker::fail(const std::string& why) {
  if (options_.wait_for_gdb && !has_waited_ && options_.on_failure) {
    // The gates stay closed: the program was not meant to run without gdb.
    options_.on_failure(why);
  } else {
    spdlog::error("{}", why);
    open_gates();
  }
}

void Worker::open_gates() {
  has_waited_ = true;
  for (Debuggee& debuggee : debuggees_) debuggee.open_gate(false);
}

void Worker::accept() {
  while (std::unique_ptr<Stream> stream = transport_.accept()) {
    serve();
    if (is_connected()) {
      spdlog::warn("refused a second gdb; `detach` the first one before you connect another");
      continue;
    }
    close_session();
    try {
      connect(std::move(stream));
    } catch (const HostLost& error) {
      fail(error.what());
      close_session();
    }
  }
}

void Worker::connect(std::unique_ptr<Stream> stream) {
  const auto found = std::find_if(debuggees_.begin(), debuggees_.end(), has_worked);
  Debuggee* first = debuggees_.empty() ? nullptr : &debuggees_.front();
  if (found != debuggees_.end()) first = &*found;
  const pid_t process =
      first == nullptr && root_ != 0 ? innermost_process(root_, options_.process) : 0;
  if (process != 0) first = &add_debuggee(process);
  if (first == nullptr) {
    spdlog::warn(
        "refused gdb, since the process to debug is not running; connect again once it is");
    return;
  }
  const auto adopt = [this](pid_t child) -> Debuggee& { return add_debuggee(child); };
  gdb_.emplace(
      std::move(stream), *first,
      Switchboard::Surroundings{transport_, options_, root_, [this] { return is_ending(); }, adopt,
                                [this](const auto& text) { tell_once(text); }});
  has_gdb_ = true;
  for (Debuggee& other : debuggees_) {
    if (&other == first) continue;
    if (other.gate) {
      gdb_->add(other);
      continue;
    }
    const std::string text = fmt::format(
        "process {} loaded its device code before gdb came, so it stops at no breakpoint; "
        "`warpstep debug` holds every process from its start",
        other.process);
    spdlog::warn("{}", text);
    first->notice += "warpstep: " + text + "\n";
  }
}

void Worker::serve() {
  if (!gdb_) return;
  try {
    gdb_->serve();
    has_gdb_ = is_connected();
    has_waited_ = has_waited_ || gdb_->has_begun();
    if (!is_connected()) open_gates();
    drop_idle_debuggees();
    if (!gdb_->is_closed()) return;
    if (gdb_->has_begun() && is_connected() && !is_ending()) {
      spdlog::warn("gdb went away, so the program runs on; `target remote :{}` attaches again",
                   port_);
    }
  } catch (const std::exception& error) {
    if (!is_ending()) spdlog::error("lost gdb's session, so the program runs on: {}", error.what());
    has_waited_ = true;
  }
  close_session();
}

void Worker::close_session() {
  gdb_.reset();
  has_gdb_ = false;
  if (has_waited_) open_gates();
  drop_idle_debuggees();
}

Debuggee& Worker::add_debuggee(pid_t process) {
  if (Debuggee* known = debuggee_of(process)) return *known;
  debuggees_.emplace_back().process = process;
  return debuggees_.back();
}

void Worker::drop_idle_debuggees() {
  debuggees_.remove_if([this](Debuggee& debuggee) {
    if (debuggee.target || (gdb_ && gdb_->holds(debuggee))) return false;
    started_.erase(&debuggee);
    return true;
  });
  if (!debuggees_.empty() && debuggees_.front().gate) listen();
}

Debuggee* Worker::debuggee_of(const SharedDevice& device) {
  const auto found = devices_.find(&device);
  return found == devices_.end() ? nullptr : found->second;
}

Debuggee* Worker::debuggee_of(pid_t process) {
  const auto found = std::find_if(debuggees_.begin(), debuggees_.end(),
                                  [&](const Debuggee& each) { return each.process == process; });
  return found == debuggees_.end() ? nullptr : &*found;
}

void Worker::use_checker(const SharedDevice& device, checks::Checker& checker) {
  const std::lock_guard lock(mutex_);
  checkers_[&device] = &checker;
}

Debuggee* Worker::claim(const Inferior& inferior) {
  if (Debuggee* known = debuggee_of(*inferior.device)) return known;
  // After an exec, the old program's device may not have been given up yet.
  const auto old = std::find_if(devices_.begin(), devices_.end(), [&](const auto& entry) {
    return entry.second->process == inferior.pid;
  });
  if (old != devices_.end()) release(*old->first);
  if (inferior.pid != 0 && debuggee_of(inferior.pid) == nullptr &&
      !answers_to(inferior.pid, options_.process)) {
    return nullptr;
  }
  Debuggee& debuggee = add_debuggee(inferior.pid);
  debuggee.target =
      std::make_unique<Target>(*inferior.device, options_, [this] { transport_.wake(); });
  debuggee.target->host_frames = inferior.host_frames;
  {
    const std::lock_guard lock(mutex_);
    devices_[inferior.device] = &debuggee;
    if (const auto checker = checkers_.extract(inferior.device)) {
      Target& target = *debuggee.target;
      target.unwritten.emplace(target.device, target.memory, *checker.mapped());
    }
  }
  debuggee.target->release();
  if (Session* session = gdb_ ? gdb_->session_of(debuggee) : nullptr) session->take_target();
  return &debuggee;
}

void Worker::release(const SharedDevice& device) {
  Debuggee* debuggee = debuggee_of(device);
  if (debuggee == nullptr) return;
  if (Session* session = gdb_ ? gdb_->session_of(*debuggee) : nullptr) session->drop_target();
  debuggee->target->hold();
  {
    const std::lock_guard lock(mutex_);
    devices_.erase(&device);
  }
  debuggee->symbols = {};
  debuggee->target.reset();
  drop_idle_debuggees();
}

bool Worker::starts_at_main(const Debuggee& debuggee) const {
  return !is_connected() && &debuggee == &debuggees_.front();
}

std::future<bool> Worker::close_gate(Debuggee& debuggee, std::optional<Address> main) {
  if (!started_.insert(&debuggee).second || (gdb_ && gdb_->holds(debuggee))) return {};
  if (!is_connected() && (has_waited_ || !options_.wait_for_gdb)) {
    if (!options_.wait_for_gdb) return {};
    tell_once(fmt::format(
        "another process has loaded device code while no gdb is attached, so it stops at no "
        "breakpoint; `target remote :{}` attaches",
        port_));
    return {};
  }
  auto opened = std::make_shared<std::promise<bool>>();
  debuggee.gate = {main, [opened](bool trap) { opened->set_value(trap); }};
  if (is_connected()) gdb_->add(debuggee);
  if (debuggees_.front().gate) listen();
  return opened->get_future();
}

void Worker::tell_once(const std::string& text) {
  if (!told_.insert(text).second) return;
  spdlog::warn("{}", text);
  if (debuggees_.empty() || options_.shares_terminal) return;
  debuggees_.front().notice += "warpstep: " + text + "\n";
}

}  // namespace warpstep::gdb
