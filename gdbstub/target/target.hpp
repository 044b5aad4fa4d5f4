// One process's device, with all that the debugger keeps for it.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "gdbstub/image/ptx_folder.hpp"
#include "gdbstub/options.hpp"
#include "gdbstub/target/stepper.hpp"
#include "gdbstub/target/unwritten.hpp"
#include "interpreter/code/source_place.hpp"
#include "interpreter/device/shared_device.hpp"

namespace warpstep::gdb {

/// Its members belong to whoever holds the device: the thread that runs it, through the observer,
/// or else the debugger between hold() and release().
class Target {
 public:
  /// Starts out holding the device. `wake` is called from any thread when the debugger is needed.
  Target(SharedDevice& shared, const Options& options, std::function<void()> wake);
  Target(const Target&) = delete;
  Target& operator=(const Target&) = delete;
  /// Lets the device run on.
  ~Target();

  void hold();
  /// The device runs on, unless there is something that the debugger has not dealt with.
  void release();
  [[nodiscard]] bool is_held() const { return held_; }
  /// Halts for the debugger from inside an observer.
  void halt();

  /// Only while a gdb is attached does the device stop.
  void attach();
  void detach();
  [[nodiscard]] bool is_attached() const { return attached_; }

  /// Returns one image for them all.
  std::string add_modules(const std::vector<std::shared_ptr<const LinkedModule>>& modules);
  void remove_module(const LinkedModule& module);

  /// Moves through history without stopping for anything.
  void seek(std::uint64_t position);
  /// Makes a block resident if it has not started: at once, or where the past cannot be changed, by
  /// going forwards until it does. False once it has ended.
  bool reach_block(const LaneId& lane);
  /// False for what cannot be written, or not at this moment.
  bool write(const MemoryWrite& request, const std::optional<LaneId>& looking);

  Device& device;
  Timeline& timeline;
  HostFrames host_frames;
  PtxFolder folder;
  CodeMap code;
  LaneNumbers numbers;
  MemoryView memory{device, code, numbers};
  Points points{device, code, memory, numbers};
  StopObserver observer;
  PollingWait polling_wait;
  /// Only with --check.
  std::optional<Unwritten> unwritten;

 private:
  void warn_if_future_is_lost() const;

  SharedDevice& shared_;
  const Options& options_;
  std::function<void()> wake_;
  bool held_ = true;
  bool attached_ = false;
};

}  // namespace warpstep::gdb
