// One run of one workload: what the threads that serve its devices share with the main thread.
#pragma once

#include <functional>
#include <list>
#include <memory>
#include <mutex>

#include "cli/capture/recording.hpp"
#include "cli/options/options.hpp"
#include "cli/report/report.hpp"
#include "cli/report/suppressions.hpp"
#include "cli/session/code_survey.hpp"
#include "cli/system/output_file.hpp"
#include "cli/trace/trace.hpp"
#include "interpreter/device/options.hpp"

namespace warpstep {
struct TimelineOptions;
}

namespace warpstep::cli {

class Monitor;

/// What the devices of a run have been through.
struct Tally {
  /// One list for each device that has ended.
  std::vector<Findings> findings;
  std::uint64_t switch_count = 0;
  std::uint64_t processes = 0;
  std::uint64_t launches = 0;
  /// By their linkage names.
  std::set<std::string> kernels;
  bool faulted = false;
  bool deadlocked = false;
  /// warpstep met something that it cannot run.
  bool unsupported = false;
  /// A sentence for each process that left work undone, with no fault or deadlock to blame.
  std::set<std::string> unfinished;
  /// What the checkers could not tell, each with its `cause`.
  std::map<std::string, const char*> doubts;
  /// Of the kernels that were launched.
  profile::Profile lines;
};

class Session {
 public:
  /// Throws Refusal.
  Session(const Options& run_options, const DeviceOptions& defaults, SourceFiles source_files);
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;
  ~Session();

  /// Keeps the monitor until it is taken back.
  Monitor& add(std::unique_ptr<Monitor> monitor);
  [[nodiscard]] std::unique_ptr<Monitor> take(const Monitor& monitor);
  /// No monitor goes away meanwhile.
  void for_each_monitor(const std::function<void(Monitor&)>& visit);

  /// Changes the tally, and wakes the main thread.
  void update(const std::function<void(Tally&)>& change);
  [[nodiscard]] Tally tally() const;

  [[nodiscard]] TimelineOptions timeline_options(bool is_for_capture) const;

  /// Readable from wake() until note_awake().
  [[nodiscard]] int descriptor() const { return wakeup_.get(); }
  void wake();
  void note_awake();

  const Options& options;
  const DeviceOptions device_options;
  const SourceFiles sources;
  const Suppressions suppressions;
  /// Each is there if its option was given.
  std::optional<Trace> trace;
  std::optional<OutputFile> trace_file;
  std::optional<Recording> recording;
  std::optional<OutputFile> capture_file;
  std::optional<CodeSurvey> survey;

 private:
  Descriptor wakeup_;
  // The main thread waits for a device while it holds the first lock, and a device takes the
  // second.
  std::mutex monitors_mutex_;
  std::list<std::unique_ptr<Monitor>> monitors_;
  mutable std::mutex tally_mutex_;
  Tally tally_;
};

}  // namespace warpstep::cli
