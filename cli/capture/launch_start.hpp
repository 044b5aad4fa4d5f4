// A launch as it was about to begin.
//
// That it is the one to keep is known only once it has changed memory. So while it runs, each page
// is put aside before it is first written, with what the checker knew of it.
#pragma once

#include <set>
#include <unordered_map>

#include "cli/capture/capture.hpp"
#include "cli/capture/run_builder.hpp"

namespace warpstep::cli {

/// What a capture of one launch needs to know besides the device.
struct Sight {
  using Span = std::pair<Address, std::uint64_t>;

  HostFrames host_frames;
  /// The bytes of a span that nothing has written.
  std::function<std::vector<Span>(Address, std::uint64_t)> unwritten;
  /// As service::Process::may_touch.
  std::function<bool(Address, int, bool)> may_touch;
  std::function<std::vector<PoolChange>(WorkId)> pools;
};

class LaunchStart {
 public:
  LaunchStart(const Device& device, const Sight& sight, const Grid& grid);

  /// Call these before memory changes.
  void put_aside(Address address, std::uint64_t size);
  void note_allocation(Address address) { allocated_since_.insert(address); }
  void note_free(const Allocation& allocation);

  /// Without sources and checks. Only the allocations that it has `touched`, or that its pointers
  /// lead to, have their bytes. Nothing if two of those show the same pages.
  [[nodiscard]] std::optional<Capture> capture(const std::vector<Address>& touched) const;

  [[nodiscard]] const Kernel& kernel() const { return std::get<Launch>(work_->action).kernel; }
  /// "launch 3 (step)".
  [[nodiscard]] std::string description() const;

 private:
  /// One allocation's part of a page, as it was.
  struct Page {
    std::string bytes;
    std::vector<Sight::Span> unwritten;
  };

  [[nodiscard]] Page page_at(const Allocation& allocation, Address first) const;
  [[nodiscard]] Capture::Buffer describe(const Allocation& allocation) const;
  void fill(Capture::Buffer& buffer, const Allocation& allocation) const;
  [[nodiscard]] bool has_aliases(const std::vector<Address>& addresses) const;

  const Device& device_;
  const Sight& sight_;
  WorkId id_;
  std::shared_ptr<const Work> work_;
  Schedule schedule_;
  /// By the address of their first byte.
  std::unordered_map<Address, Page> pages_;
  Sight::Span last_page_;
  std::set<Address> allocated_since_;
  std::map<Address, Capture::Buffer> freed_since_;
};

}  // namespace warpstep::cli
