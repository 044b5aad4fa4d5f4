// Makes a capture of the launch that fails, or of a chosen one.
//
// That a launch fails is known only once it has changed memory. So while it runs, each page is put
// aside before it is first written, and the capture is today's memory with those pages put back.
#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <unordered_map>

#include "cli/capture/capture.hpp"
#include "cli/system/output_file.hpp"
#include "interpreter/execution/observer.hpp"

namespace warpstep {
class Device;
}

namespace warpstep::cli {

/// Whether a user's word names a kernel: by its linkage name, or as in the source.
[[nodiscard]] bool names_kernel(std::string_view word, std::string_view linkage_name);

/// The one capture of a run, which the recorders of all its processes compete for.
class Recording {
 public:
  /// A later reason replaces an earlier one.
  enum class Reason : std::uint8_t { none, first, failed, chosen };

  /// Only launches of `kernel` count, if it is given. `launch` counts them from 1.
  Recording(std::string kernel_name, std::optional<std::uint64_t> launch_number,
            const SourceFiles& source_files, std::vector<std::string> checks)
      : kernel(std::move(kernel_name)),
        launch(launch_number),
        sources(source_files),
        added_checks(std::move(checks)) {}

  [[nodiscard]] bool wants(Reason reason) const;
  void offer(Reason reason, std::string description, const std::function<Capture()>& make);
  /// Says what it has written. Throws Refusal if there is nothing to write.
  void save(const OutputFile& file) const;

  const std::string kernel;
  const std::optional<std::uint64_t> launch;
  const SourceFiles& sources;
  const std::vector<std::string> added_checks;

 private:
  mutable std::mutex mutex_;
  Reason reason_ = Reason::none;
  std::string description_;
  std::string file_;
  std::string error_;
};

/// Add it to the device before the checkers, so that it sees a page before they mark it written.
class Recorder : public Observer {
 public:
  using Span = std::pair<Address, std::uint64_t>;
  struct Sight {
    std::function<std::vector<SourcePlace>(HostSite)> host_frames;
    /// The bytes of a span that nothing has written.
    std::function<std::vector<Span>(Address, std::uint64_t)> unwritten;
    /// As service::Process::may_touch.
    std::function<bool(Address, int, bool)> may_touch;
    std::function<std::vector<PoolChange>(WorkId)> pools;
  };

  Recorder(Device& device, Recording& recording, Sight sight);

  /// The running launch has gone wrong. `grid` is 0 where it is not known which.
  void launch_failed(WorkId grid);

  [[nodiscard]] Interest interest() const override;
  [[nodiscard]] std::unique_ptr<Observer> fork(const Grid& grid) override;
  void on_submit(WorkId id, const Work& work, WarpContext* warp) override;
  void on_grid_begin(const Grid& grid) override;
  void on_work_end(WorkId id, const Work& work) override;
  void on_access(WarpContext& warp, MemoryAccess& access) override;
  void on_allocate(const Allocation& allocation, WarpContext* warp) override;
  void on_free(const Allocation& allocation, HostSite site, WarpContext* warp) override;

 private:
  class Fork;

  /// One allocation's part of a page, as it was.
  struct Page {
    std::string bytes;
    std::vector<Span> unwritten;
  };
  /// What has changed since a launch began.
  struct Start {
    std::shared_ptr<const Work> work;
    Schedule schedule;
    std::string description;
    /// By the address of their first byte.
    std::unordered_map<Address, Page> pages;
    std::set<Address> allocated_since;
    std::vector<Capture::Buffer> freed_since;
    WorkId id = 0;
  };

  /// Whether it is a launch that could be recorded.
  [[nodiscard]] bool counts(const Work& work) const;
  void put_aside(Address address, std::uint64_t size);
  [[nodiscard]] Page page_at(const Allocation& allocation, Address first) const;
  [[nodiscard]] Capture::Buffer buffer_at(const Start& start, const Allocation& allocation) const;
  [[nodiscard]] Capture capture_at(const Start& start) const;
  void offer(Recording::Reason reason, const Start& start);

  Device& device_;
  Recording& recording_;
  Sight sight_;
  std::uint64_t launches_ = 0;
  WorkId chosen_ = 0;
  std::map<WorkId, Start> running_;
  /// A span that every running launch has put aside already.
  Span last_page_;
};

}  // namespace warpstep::cli
