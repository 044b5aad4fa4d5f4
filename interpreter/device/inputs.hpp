// All that reaches a device from outside. Given these at the same instants, it runs the same again.
#pragma once

#include <any>
#include <functional>
#include <variant>

#include "interpreter/base/pool_change.hpp"
#include "interpreter/device/device.hpp"

namespace warpstep {
namespace input {

struct Load {
  std::shared_ptr<const LinkedModule> module;
  /// It shares its managed variables with the same code on another GPU.
  bool is_beside_twin = false;
};
struct Allocate {
  Allocation allocation;
  Mapping mapping;
  /// A kernel or the device made it, and will make it again. Only its address is an input.
  bool is_own = false;
  bool is_borrowed = false;
  Address alias_of = 0;
};
struct Free {
  Address address = 0;
  HostSite site = 0;
};
/// Bytes that reach memory outside any stream. They come along as a payload.
struct Write {
  enum class Cause : std::uint8_t {
    initial_value,
    runtime,
    /// The host or another process wrote them, and the device has now looked there.
    host,
    /// The same, where it looked by a volatile or system-wide access, or a stream's wait.
    signal,
    /// What the device's own atomic has left there, unless the host was as quick.
    echo,
  };
  Address address = 0;
  std::uint64_t size = 0;
  Cause cause = Cause::host;
  /// The last work that had touched that page.
  WorkId after = 0;

  [[nodiscard]] bool is_foreign() const { return cause >= Cause::host; }
};
struct Submit {
  WorkId id = 0;
  std::shared_ptr<const Work> work;
};
struct FinishCall {
  WorkId id = 0;
};
/// Another process has ended the work that this one waits for.
struct Release {
  WorkId id = 0;
};
struct SetLimits {
  DeviceLimits limits;
};
struct Recover {};
struct HostSync {
  WorkId id = 0;
};

// What a debugger does.

/// Statements of one lane or warp, out of turn. With a count of 0, a step that began none.
struct Steps {
  WorkId grid = 0;
  Dim3 block;
  std::uint32_t warp = 0;
  unsigned lane = 0;
  bool alone = false;
  std::uint64_t count = 0;
};
struct StartBlock {
  WorkId grid = 0;
  Dim3 index;
};
struct Assign {
  Address address = 0;
  std::uint64_t size = 0;
  std::function<void()> perform;
  /// What the debugger wants to remember of it.
  std::any note;
};
/// An observer may have raised it, and those hear nothing of a debugger's replay.
struct Faulted {
  std::shared_ptr<const Fault> fault;
};

// What only checkers and other observers need, and so only a capture keeps. Most are calls of
// Device or Checker with the same arguments.

/// No input, but other schedules must have got so far before the host may go on.
struct Ended {
  WorkId id = 0;
};
struct InvalidFree {
  Address address = 0;
  HostSite site = 0;
};
struct InvalidRange {
  Address address = 0;
  std::uint64_t size = 0;
  AccessKind kind = AccessKind::load;
  HostSite site = 0;
};
struct Mistake {
  ApiError error;
};
struct HostAccess {
  Address address = 0;
  std::uint64_t size = 0;
  bool is_write = false;
  HostSite site = 0;
};
struct SawTrigger {
  WorkId id = 0;
};
struct UnwrittenUse {
  Address address = 0;
  HostSite site = 0;
};
struct OrderAllocation {
  Address address = 0;
  WorkId work = 0;
};
struct DescribePool {
  PoolChange change;
  std::string name;
};
struct ExcuseLeak {
  Address address = 0;
};
/// Whose kernels may touch a range: a bit for each GPU.
struct Permit {
  Address address = 0;
  std::uint64_t size = 0;
  std::uint64_t readers = 0;
  std::uint64_t writers = 0;
  bool is_lasting = false;
};
/// The program has ended normally.
struct End {};

}  // namespace input

/// Those from Ended on are for captures alone.
using Input =
    std::variant<input::Load, input::Allocate, input::Free, input::Write, input::Submit,
                 input::FinishCall, input::Release, input::SetLimits, input::Recover, input::Steps,
                 input::StartBlock, input::Assign, input::Faulted, input::HostSync, input::Ended,
                 input::InvalidFree, input::InvalidRange, input::Mistake, input::HostAccess,
                 input::UnwrittenUse, input::OrderAllocation, input::DescribePool,
                 input::ExcuseLeak, input::Permit, input::End, input::SawTrigger>;

}  // namespace warpstep
