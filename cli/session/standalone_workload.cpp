// Work with no host program, on a device and a thread of its own.
#include <fmt/core.h>
#include <unistd.h>

#include <atomic>
#include <thread>

#include "cli/debug/debugger.hpp"
#include "cli/launch/standalone.hpp"
#include "cli/session/monitor.hpp"
#include "cli/session/workload.hpp"
#include "cli/system/console.hpp"
#include "interpreter/timeline/timeline.hpp"
#include "text/text.hpp"

namespace warpstep::cli {
namespace {

constexpr int kFaultStatus = 1;

class StandaloneWorkload : public Workload, public Observer {
 public:
  StandaloneWorkload(Session& session, Debugger* debugger, Standalone& launch)
      : session_(session),
        debugger_(debugger),
        launch_(launch),
        shared_(std::make_shared<SharedDevice>(session.device_options)) {
    monitor_ = &session.add(stage());
    runner_ = std::thread([this] { run(); });
  }
  ~StandaloneWorkload() override { StandaloneWorkload::stop(); }

  [[nodiscard]] std::optional<Exit> exit() override {
    return has_ended_ ? std::optional(Exit{status_}) : std::nullopt;
  }

  void stop() override {
    if (!runner_.joinable()) return;
    must_stop_ = true;
    runner_.join();
    if (debugger_ != nullptr) debugger_->server().device_ended(*shared_);
    {
      const auto device = shared_->use();
      host_.reset();
    }
    session_.take(*monitor_)->finish(false);
  }

  void on_output(std::string_view text) override { print(text); }

 private:
  [[nodiscard]] HostFrames host_frames() const {
    return [this](HostSite site) { return launch_.frames(site); };
  }

  std::unique_ptr<Monitor> stage() {
    const auto device = shared_->use();
    auto monitor = std::make_unique<Monitor>(
        session_, *shared_, *device, std::string(base_name(session_.options.files.front())),
        host_frames(), std::bind_front(&Standalone::may_touch, &launch_), debugger_,
        [this] { end({kFindingsStatus}); });
    device->add_observer(*this);
    host_ = launch_.stage(*device, monitor->checker());
    // Staging fills memory behind the device's back, so history begins with what it has left.
    if (debugger_ != nullptr) Timeline::start(*device, session_.timeline_options(false));
    return monitor;
  }

  void run() {
    try {
      if (debugger_ != nullptr) debugger_->server().serve_alone({0, shared_.get(), host_frames()});
      if (!run_to_end()) return;
      end({conclude()});
    } catch (const std::exception& error) {
      say(error);
      session_.update([](Tally& tally) { tally.unsupported = true; });
      end({kCannotStatus});
    }
  }

  void end(Exit exit) {
    status_ = exit.code;
    has_ended_ = true;
    session_.wake();
  }

  /// A deadlock is for the monitor to end, since a debugger may yet undo it.
  bool run_to_end() {
    while (!must_stop_) {
      const Progress progress = [this] {
        const auto device = shared_->use();
        return host_->advance();
      }();
      // A debugger may have the device in between, and change its course.
      if (progress == Progress::done || progress == Progress::waiting_for_host) {
        const auto device = shared_->use();
        if (host_->is_over()) return true;
      }
      if (progress == Progress::deadlock) std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
    return false;
  }

  int conclude() {
    const auto device = shared_->use();
    if (device->fault()) return kFaultStatus;
    for (const Standalone::Result& result : launch_.results(*device)) {
      // Schedules run side by side and from the same input, so their results are only compared.
      if (session_.options.verb == Verb::explore) {
        print(fmt::format("{} has the digest {}\n", result.path, digest_of(result.content)));
      } else if (result.is_input && !monitor_->checker().findings().empty()) {
        say(fmt::format("{} was left as it was, since there are findings", result.path));
      } else {
        write_file(result.path, result.content);
      }
    }
    return 0;
  }

  /// As in a program, a printf that fails stops nothing.
  static void print(std::string_view text) {
    clear_status();
    std::ignore = write_all(STDOUT_FILENO, text);
  }

  Session& session_;
  Debugger* debugger_;
  Standalone& launch_;
  std::shared_ptr<SharedDevice> shared_;
  Monitor* monitor_ = nullptr;
  std::unique_ptr<Host> host_;
  std::atomic<int> status_ = 0;
  std::atomic<bool> has_ended_ = false;
  std::atomic<bool> must_stop_ = false;
  std::thread runner_;
};

}  // namespace

std::unique_ptr<Workload> start_launch(Session& session, Debugger* debugger, Standalone& launch) {
  return std::make_unique<StandaloneWorkload>(session, debugger, launch);
}

}  // namespace warpstep::cli
