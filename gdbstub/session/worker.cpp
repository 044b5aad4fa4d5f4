#include "gdbstub/session/worker.hpp"

#include <spdlog/spdlog.h>

#include <utility>

#include "gdbstub/host/processes.hpp"

namespace warpstep::gdb {
namespace {

using namespace std::chrono_literals;

/// While the device runs, it is looked at this often, which is when it gets its checkpoints.
constexpr auto kLookInterval = 20ms;
/// How long the news of the program's end may take to come from gdbserver.
constexpr auto kExitPatience = 2s;

}  // namespace

Worker::Worker(Options options)
    : options_(std::move(options)),
      transport_(options_.listen, options_.port),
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

void Worker::alert(const SharedDevice& device, Alert alert) {
  const std::lock_guard lock(mutex_);
  if (&device == device_ && target_->is_attached()) target_->probe.alert(std::move(alert));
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
  while (run_errands()) {
    accept();
    serve();
    const bool is_running = session_ && session_->is_running();
    transport_.wait(is_running ? std::optional(kLookInterval) : std::nullopt);
  }
  if (session_) session_->report_exit(exit_status_.value_or(0));
  const auto deadline = std::chrono::steady_clock::now() + kExitPatience;
  for (serve(); session_ && session_->is_running() && std::chrono::steady_clock::now() < deadline;
       serve()) {
    transport_.wait(kLookInterval);
  }
  close_session();
  if (debuggee_) debuggee_->open_gate(false);
  if (device_ != nullptr) release(*device_);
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
  if (debuggee_ && debuggee_->gate && options_.on_failure) {
    options_.on_failure(why);
  } else {
    spdlog::error("{}", why);
  }
  if (debuggee_) debuggee_->open_gate(false);
}

void Worker::accept() {
  while (std::unique_ptr<Stream> stream = transport_.accept()) {
    serve();
    if (session_ && !session_->is_over()) {
      spdlog::warn("refused a second gdb; `detach` the first one before you connect another");
      continue;
    }
    close_session();
    const pid_t process = debuggee_ ? 0 : innermost_process(root_, options_.process);
    if (process != 0 && root_ != 0) debuggee_.emplace().process = process;
    if (!debuggee_) {
      spdlog::warn(
          "refused gdb, since the process to debug is not running; connect again once it is");
      continue;
    }
    try {
      auto host = debuggee_->process == 0
                      ? nullptr
                      : std::make_unique<Gdbserver>(transport_, debuggee_->process);
      stream_ = std::move(stream);
      session_.emplace(*stream_, std::move(host), *debuggee_, options_);
    } catch (const HostLost& error) {
      fail(error.what());
      close_session();
    }
  }
}

void Worker::serve() {
  if (!session_) return;
  try {
    session_->serve();
    if (!session_->is_closed()) return;
    if (session_->has_begun() && !session_->is_over()) {
      spdlog::warn("gdb went away, so the program runs on; `target remote :{}` attaches again",
                   port_);
    }
  } catch (const std::exception& error) {
    spdlog::error("lost gdb's session, so the program runs on: {}", error.what());
    if (debuggee_) debuggee_->open_gate(false);
  }
  close_session();
}

void Worker::close_session() {
  session_.reset();
  stream_.reset();
  if (debuggee_ && !debuggee_->target) debuggee_.reset();
}

Debuggee* Worker::debuggee_of(const SharedDevice& device) {
  return &device == device_ && debuggee_ ? &*debuggee_ : nullptr;
}

Debuggee* Worker::debuggee_of(pid_t process) {
  return debuggee_ && debuggee_->process == process ? &*debuggee_ : nullptr;
}

Debuggee* Worker::claim(pid_t process, SharedDevice& device) {
  if (device_ != nullptr) return debuggee_of(device);
  if (session_ && session_->is_over()) close_session();
  if (debuggee_ && debuggee_->process != process) {
    tell_once(
        fmt::format("gdb is attached to process {}, but another one has loaded device code; "
                    "name that one with --process",
                    debuggee_->process));
    return nullptr;
  }
  if (!debuggee_ && process != 0 && !answers_to(process, options_.process)) return nullptr;
  if (!debuggee_) debuggee_.emplace().process = process;
  debuggee_->target = std::make_unique<Target>(device, options_, [this] { transport_.wake(); });
  {
    const std::lock_guard lock(mutex_);
    device_ = &device;
    target_ = debuggee_->target.get();
  }
  debuggee_->target->release();
  if (session_) session_->take_target();
  return &*debuggee_;
}

void Worker::release(const SharedDevice& device) {
  if (&device != device_ || !debuggee_) return;
  if (session_) session_->drop_target();
  {
    const std::lock_guard lock(mutex_);
    device_ = nullptr;
    target_ = nullptr;
  }
  debuggee_->symbols = {};
  debuggee_->target.reset();
  if (!session_) debuggee_.reset();
}

std::future<bool> Worker::close_gate(std::optional<Address> main) {
  if (!options_.wait_for_gdb || !debuggee_ || std::exchange(has_waited_, true)) return {};
  auto opened = std::make_shared<std::promise<bool>>();
  debuggee_->gate = {main, [opened](bool trap) { opened->set_value(trap); }};
  listen();
  return opened->get_future();
}

void Worker::tell_once(const std::string& text) {
  if (!told_.insert(text).second) return;
  spdlog::warn("{}", text);
  if (debuggee_ && !options_.shares_terminal) debuggee_->notice += "warpstep: " + text + "\n";
}

}  // namespace warpstep::gdb
