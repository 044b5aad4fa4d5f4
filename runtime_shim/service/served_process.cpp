#include "runtime_shim/service/served_process.hpp"
#include "runtime_shim/service/gpu_choice.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>

namespace warpstep::service {
namespace {

using namespace std::chrono_literals;

wire::Settings settings_of(const Surroundings& surroundings, const model::DeviceModel& gpu) {
  const Options& options = surroundings.options;
  return {options.device_count,    gpu.capability,
          options.capture_sites,   options.watch_host_accesses,
          options.trace_calls,     options.is_strict,
          surroundings.service_id, surroundings.exports.new_id()};
}

DeviceOptions device_options_for(pid_t pid, const Options& options) {
  DeviceOptions device = options.device;
  if (!options.is_gpu_given) device.gpu = gpu_for_process(pid);
  return device;
}

bool goes_on(Progress progress) {
  return progress == Progress::running || progress == Progress::stopped ||
         progress == Progress::round_ended;
}

}  // namespace

std::string executable_of(pid_t pid) {
  std::array<char, PATH_MAX> path{};
  const std::string link = "/proc/" + std::to_string(pid) + "/exe";
  return readlink(link.c_str(), path.data(), path.size() - 1) > 0 ? path.data() : "the program";
}

ServedProcess::ServedProcess(const Surroundings& surroundings, Descriptor socket, pid_t pid)
    : surroundings_(surroundings),
      pid_(pid),
      name_(executable_of(pid)),
      modules_(surroundings.options, remarks_),
      threads_(pid),
      device_(std::make_shared<SharedDevice>(device_options_for(pid, surroundings.options))),
      gpu_(device_->use()->options().gpu),
      endpoint_(std::move(socket), surroundings.stop, settings_of(surroundings, gpu_),
                device_->use()->memory().shared_file()),
      mirrors_(endpoint_.mirror_line(), surroundings.options.debuggable ? 100ms : 2s) {}

void ServedProcess::serve() {
  const std::array<Observer*, 5> observers{&dispatcher_, &dispatcher_.reach(), &view_, &mirrors_,
                                           &sharer_};
  for (Observer* observer : observers) device_->use()->add_observer(*observer);
  surroundings_.listener.process_started(*this);
  try {
    while (!endpoint_.is_closed() && !endpoint_.is_stopping()) take_turn();
    // What it sent just before it crashed may be the finding that explains the crash.
    while (!endpoint_.is_stopping()) {
      std::optional<wire::Envelope> envelope = endpoint_.next_request();
      if (!envelope) break;
      take_request(*envelope);
    }
  } catch (const std::bad_alloc&) {
    remarks_.cannot_run = "out of memory while serving " + name_;
  } catch (const std::exception& error) {
    remarks_.cannot_run = "cannot go on serving " + name_ + ": " + error.what();
  }
  end(false);
  pass_on_remarks();
  for (Observer* observer : observers) device_->use()->remove_observer(*observer);
}

void ServedProcess::end(bool in_good_order) {
  if (std::exchange(has_ended_, true)) return;
  {
    const SharedDevice::Use device = device_->use();
    refused_launches_.report_rest(*device);
    for (const std::string& doubt : sharer_.leave()) remarks_.cannot_check.push_back(doubt);
    if (checker_ != nullptr && touched_pages_.was_refused()) {
      remarks_.cannot_check.push_back(
          "cannot tell which pinned and managed memory " + name_ +
          " has written, since its "
          "/proc/PID/pagemap cannot be read; give --checks=-uninitialized,-warp-mask");
    }
  }
  pass_on_remarks();
  surroundings_.listener.process_ended(*this, in_good_order);
  use_checker(nullptr);
}

void ServedProcess::pass_on_remarks() {
  for (const std::string& note : std::exchange(remarks_.notes, {})) surroundings_.note(note);
  for (const std::string& why : std::exchange(remarks_.cannot_check, {})) {
    if (complaints_.insert(why).second) surroundings_.listener.cannot_check(why);
  }
  const std::optional<std::string> why = std::exchange(remarks_.cannot_run, {});
  if (why && complaints_.insert(*why).second) surroundings_.listener.cannot_run(*why);
}

void ServedProcess::take_turn() {
  if (std::optional<wire::Envelope> envelope = endpoint_.next_request()) {
    quiet_turns_ = stalls_ = looks_at_watcher_ = 0;
    runs_unasked_ = false;
    threads_.note_call();
    take_request(*envelope);
  } else if (!waiters_.empty()) {
    pause_after(serve_waiters());
  } else {
    run_in_background();
  }
  offer_host_call();
}

void ServedProcess::take_request(wire::Envelope& envelope) {
  mailbox_ = envelope.mailbox;
  sharer_.hear_of_waits(*device_);
  std::visit(
      [this](auto& request) {
        if constexpr (std::is_void_v<decltype(handle(request))>) {
          handle(request);
        } else {
          wire::Bytes reply = wire::encode(handle(request));
          pass_on_remarks();
          endpoint_.reply(mailbox_, std::move(reply));
        }
      },
      envelope.request);
}

Progress ServedProcess::serve_waiters() {
  // They take turns, a slice each.
  waiters_.splice(waiters_.end(), waiters_, waiters_.begin());
  Waiter& waiter = waiters_.back();
  Progress progress = Progress::done;
  {
    const SharedDevice::Use device = device_->use();
    const auto goal = std::find_if(waiter.work.begin(), waiter.work.end(),
                                   [&](WorkId id) { return !device->is_finished(id); });
    if (waiter.gives_up) {
      progress = sharer_.advance(*device, kAllWork, false);
    } else if (goal != waiter.work.end()) {
      progress = sharer_.advance(*device, *goal, waiter.holds_up_host);
    }
  }
  if (!release_waiter(waiter, progress)) return progress;
  waiters_.pop_back();
  return Progress::done;
}

// It takes the device afresh: a debugger may have had it in between, and gone backwards.
bool ServedProcess::release_waiter(Waiter& waiter, Progress progress) {
  const SharedDevice::Use device = device_->use();
  if (waiter.rounds_for_busy_memory != 0) {
    const bool is_over = progress == Progress::round_ended ? --waiter.rounds_for_busy_memory == 0
                                                           : !goes_on(progress);
    if (!is_over) return false;
    reply_with_busy_memory(waiter.mailbox, !goes_on(progress));
    return true;
  }
  const bool is_stuck = progress == Progress::waiting_for_host && !dispatcher_.host_call_is_due();
  const bool is_over = waiter.gives_up
                           ? progress == Progress::done || is_stuck
                           : std::all_of(waiter.work.begin(), waiter.work.end(),
                                         [&](WorkId id) { return device->is_finished(id); });
  if (!is_over && !dispatcher_.has_output()) return false;
  wire::Progress reply = dispatcher_.progress(*device, waiter.work, waiter.is_unseen);
  reply.finished = is_over;
  endpoint_.reply(waiter.mailbox, wire::encode(reply));
  return true;
}

// The program's calls decide how far the device gets, so that a run repeats however slow the host
// is. Time may move it only for a host that could be waiting to see that in its memory, and for
// another process.
bool ServedProcess::may_run_unasked() {
  constexpr auto kLookInterval = 50ms;
  constexpr unsigned kLooksAtUnlikelyWatcher = 60;
  const auto [is_watched, sight] = [this] {
    const SharedDevice::Use device = device_->use();
    return std::pair(sharer_.is_watched(), view_.sight());
  }();
  if (is_watched) return true;
  if (sight == HostView::Sight::none) {
    endpoint_.sleep(std::nullopt);
    return false;
  }
  // Seed 0 takes work in order, so an early start changes nothing but what queries say.
  const bool is_in_order = surroundings_.options.device.schedule.seed == 0 && failed_queries_ == 0;
  const bool is_possible = sight == HostView::Sight::possible;
  if (is_possible && is_in_order) return true;
  if (Clock::now() - threads_seen_ >= kLookInterval) {
    threads_seen_ = Clock::now();
    if (threads_.may_be_watching() &&
        (is_possible || ++looks_at_watcher_ > kLooksAtUnlikelyWatcher)) {
      const SharedDevice::Use device = device_->use();
      if (!is_possible) view_.assume_kernels_reach_it();
      return true;
    }
  }
  endpoint_.sleep(kLookInterval);
  return false;
}

void ServedProcess::run_in_background() {
  if (quiet_turns_++ == 0) {
    if (endpoint_.spin()) {
      quiet_turns_ = 0;
      return;
    }
    threads_seen_ = Clock::now();
  }
  if (!has_work_) return endpoint_.sleep(std::nullopt);
  runs_unasked_ = runs_unasked_ || may_run_unasked();
  if (!runs_unasked_) return;
  const Progress progress = advance(kAllWork);
  if (progress == Progress::done) has_work_ = !device_->use()->queued_work().empty();
  pause_after(progress);
}

void ServedProcess::run_towards(WorkId goal, std::uint64_t most_rounds) {
  while (most_rounds != 0 && !endpoint_.is_closed() && !endpoint_.is_stopping()) {
    const Progress progress = advance(goal);
    if (!goes_on(progress)) return;
    if (progress == Progress::round_ended) --most_rounds;
    endpoint_.sleep(0us);
  }
}

Progress ServedProcess::advance(WorkId goal) {
  return sharer_.advance(*device_->use(), goal, false);
}

void ServedProcess::pause_after(Progress progress) {
  constexpr unsigned kEagerStalls = 50;
  if (progress == Progress::done) return;
  offer_host_call();
  if (progress == Progress::deadlock) return endpoint_.sleep(100ms);
  if (progress != Progress::waiting_for_host) {
    stalls_ = 0;
    return endpoint_.sleep(0us);
  }
  // The host's writes to memory wake nobody, so look again: soon at first, then less often.
  if (++stalls_ < kEagerStalls && endpoint_.spin()) return;
  endpoint_.sleep(stalls_ < kEagerStalls ? 0us : std::min(stalls_, 2000U) * 1us);
  if (waiters_.empty() || Clock::now() - threads_seen_ < 50ms) return;
  threads_seen_ = Clock::now();
  const bool are_stuck = threads_.are_stuck(waiters_.size());
  for (Waiter& waiter : waiters_) waiter.holds_up_host = are_stuck;
}

void ServedProcess::offer_host_call() {
  if (!host_call_mailbox_) return;
  const SharedDevice::Use device = device_->use();
  if (const std::optional<wire::DueHostCall> call = dispatcher_.take_host_call(*device)) {
    endpoint_.reply(*host_call_mailbox_, wire::encode(*call));
    host_call_mailbox_.reset();
  }
}

}  // namespace warpstep::service
