// Attaches the checkers to a device, and gathers what they find.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "interpreter/base/moment.hpp"
#include "interpreter/checks/finding.hpp"

namespace warpstep {
class Device;
}

namespace warpstep::checks {

class Monitor;

/// Where a debugger should look when it stops for a finding.
struct Occasion {
  /// Empty for a finding in an API call.
  std::optional<WarpRef> warp;
  unsigned lane = 0;
  /// A race's earlier access, if a kernel made it and Options::record_positions is set.
  std::optional<Moment> other;
};

struct Options {
  /// With deadlock alone, which `run` wants, nothing slows the device down.
  KindSet kinds = KindSet::all();
  /// Report races between writes of the same value too.
  bool same_value_races = true;
  /// Keep each access's Device::position(), for Occasion::other. It costs time and memory.
  bool record_positions = false;
  /// The frames of an API call, from the inside out. Called only for findings.
  std::function<std::vector<SourcePlace>(HostSite)> host_frames;
  /// Findings for which this holds are dropped.
  std::function<bool(const Finding&)> suppressed;
  /// Called once for each finding, not for its repeats; while a warp runs, from inside advance().
  std::function<void(const Finding&, const Occasion&)> on_finding;
};

/// Pinned, managed or registered bytes that the host must not touch yet.
struct GuardedRange {
  Address address = 0;
  std::uint64_t size = 0;
  /// Unsynchronised work wrote here. If not, it only read, and so may the host.
  bool written = true;
};

/// Make it before anything is loaded or allocated, and destroy it before the device. Whoever holds
/// the device may call it. A deadlock is reported whatever Options::kinds says.
class Checker {
 public:
  Checker(Device& device, Options options);
  Checker(const Checker&) = delete;
  Checker& operator=(const Checker&) = delete;
  ~Checker();

  /// In the order that they were first seen.
  [[nodiscard]] const std::vector<Finding>& findings() const;

  /// Replaces Options::on_finding.
  void on_finding(std::function<void(const Finding&, const Occasion&)> listener);

  /// What work has touched that the host has not waited for, first the ranges that it only read.
  /// They may overlap. It is cheap when there is none.
  [[nodiscard]] std::vector<GuardedRange> guarded_ranges() const;
  /// The host touches a page that holds such a range. The byte at `address` decides.
  void host_access(Address address, bool is_write, HostSite site);

  /// Bytes that were filled through Device::memory(), which observers do not hear of.
  void assume_written(Address address, std::uint64_t size);
  /// The uninitialised parts of a range in one allocation, as addresses and sizes.
  [[nodiscard]] std::vector<std::pair<Address, std::uint64_t>> unwritten(Address address,
                                                                         std::uint64_t size) const;

  /// An allocation that is no leak if it outlives the program, such as one in a pool.
  void excuse_leak(Address address);
  /// The program has ended normally: reports the allocations that are left.
  void finish();

 private:
  std::unique_ptr<Monitor> monitor_;
};

}  // namespace warpstep::checks
