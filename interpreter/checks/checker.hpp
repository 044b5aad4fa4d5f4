// Attaches the checkers to a device, and gathers what they find.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "interpreter/base/moment.hpp"
#include "interpreter/base/pool_change.hpp"
#include "interpreter/checks/finding.hpp"
#include "ptx/types.hpp"

namespace warpstep {
class Device;
struct Kernel;
}  // namespace warpstep

namespace warpstep::checks {

class ShadowObserver;
class SharedMemory;
struct Ledger;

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
  KindSet kinds = KindSet::defaults();
  /// Also report what PTX leaves undefined, but GPUs honour and libraries rely on.
  bool strict = false;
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

/// Where a value lies, as one thread sees it.
struct ValuePlace {
  /// Global, shared or local; generic for a register.
  ptx::Space space = ptx::Space::global;
  WarpRef warp;
  unsigned lane = 0;
  /// In that space.
  Address address = 0;
  Register reg;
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

  /// Those made since the last call, and older ones that have come again, as they came this time.
  [[nodiscard]] std::vector<Finding> take_news();

  /// A sentence for each place that could not be checked for races.
  [[nodiscard]] std::vector<std::string> doubts() const;

  /// The same for each kernel that a GPU may lack the registers or the stack for.
  [[nodiscard]] std::vector<std::string> resource_doubts() const;
  /// The program has asked for the kernel's occupancy, and so would fit its launches to any GPU.
  void excuse_registers(const Kernel& kernel);

  /// Replaces Options::on_finding.
  void on_finding(std::function<void(const Finding&, const Occasion&)> listener);

  /// What work has touched that the host has not waited for, first the ranges that it only read.
  /// They may overlap. It is cheap when there is none.
  [[nodiscard]] std::vector<GuardedRange> guarded_ranges() const;
  /// The ranges that have come since either was last called, if those share no page with the others
  /// and nothing else has changed. If not, call guarded_ranges().
  [[nodiscard]] std::optional<std::vector<GuardedRange>> added_guarded_ranges() const;
  /// The host touches bytes in such a range. Returns whether that races, be it for the first time.
  bool host_access(Address address, std::uint64_t size, bool is_write, HostSite site);
  /// The host has waited for the programmatic event of a launch that has ended. False if that fired
  /// only with its end.
  bool host_saw_trigger(WorkId launch);
  /// What a stand-in does, beyond the values that it stores, depends on this unwritten byte.
  void report_unwritten_use(Address address, HostSite site);
  /// Every use of this stream-ordered allocation must come after `work`.
  void allocate_in_order(Address address, WorkId work);

  /// Makes pinned and managed memory start unwritten, but for the pages that the host touches.
  /// `touched` gives a bit for each of the 64 pages from an address.
  void use_host_pages(std::function<std::uint64_t(Address)> touched);
  /// Starts to check memory that has other addresses too. Destroy the result first.
  [[nodiscard]] std::unique_ptr<SharedMemory> check_shared_memory(std::shared_ptr<Ledger> ledger);

  /// It holds for the work that is submitted from now on. `name` is for Kind::name_buffer.
  void describe_pool(const PoolChange& change, const std::string& name = {});
  /// What to describe to another checker, for it to see the pools as this unfinished work does.
  [[nodiscard]] std::vector<PoolChange> pools_seen_by(WorkId work) const;

  /// Bytes that were filled through Device::memory(), which observers do not hear of.
  void assume_written(Address address, std::uint64_t size);
  /// The uninitialised parts of a range in one allocation, as addresses and sizes.
  [[nodiscard]] std::vector<std::pair<Address, std::uint64_t>> unwritten(Address address,
                                                                         std::uint64_t size) const;

  /// For each byte of a value, whether it is undefined. None is where that is not known, or not
  /// followed.
  [[nodiscard]] std::vector<bool> undefined_bytes(const ValuePlace& place,
                                                  std::uint64_t size) const;
  /// A debugger has given the value. A register's bytes are its lowest.
  void assume_written(const ValuePlace& place, std::uint64_t size);

  /// An allocation that is no leak if it outlives the program, such as one in a pool.
  void excuse_leak(Address address);
  /// The program has ended normally: reports the allocations that are left.
  void finish();

 private:
  Device& device_;
  std::unique_ptr<ShadowObserver> shadow_;
  /// The deadlock and misuse checkers, and those that kKinds makes.
  std::vector<std::unique_ptr<Observer>> others_;
};

}  // namespace warpstep::checks
