// What the host can queue. Streams, events and graphs all come down to the order between items.
#pragma once

#include <atomic>
#include <cstddef>
#include <memory>
#include <variant>
#include <vector>

#include "interpreter/base/ids.hpp"
#include "interpreter/state/launch.hpp"

namespace warpstep {

/// A box of bytes: `depth` slices of `height` rows.
struct Extent {
  std::uint64_t width = 0;
  std::uint64_t height = 1;
  std::uint64_t depth = 1;

  [[nodiscard]] std::uint64_t bytes() const { return width * height * depth; }
};

/// One side of a copy: memory that the device can address or, if `host` is set, a buffer in this
/// process that stands in for the program's pageable memory.
struct Endpoint {
  Address address = 0;
  std::byte* host = nullptr;
  std::uint64_t row_pitch = 0;
  std::uint64_t slice_pitch = 0;
};

struct Copy {
  Endpoint to;
  Endpoint from;
  Extent extent;
  /// Keeps a host buffer alive, if the submitter does not.
  std::shared_ptr<void> owner;
};

struct Fill {
  Endpoint to;
  Extent extent;
  std::uint64_t pattern = 0;
  /// 1, 2, 4 or 8. With 0 no byte changes, but all count as overwritten with unknown values.
  unsigned pattern_size = 1;
};

/// The reads or the writes of a stand-in, which computes a library's kernel on the host.
struct Exchange {
  struct Run {
    std::uint64_t start = 0;
    std::uint64_t size = 0;
  };
  /// The host's side.
  struct Parcel {
    std::vector<std::byte> bytes;
    /// The parts of `bytes` that nothing wrote. For a fetch, a checker lists them.
    std::vector<Run> unwritten;
  };
  bool is_store = false;
  /// In device memory, in the order of the parcel's bytes.
  std::vector<Run> runs;
  std::shared_ptr<Parcel> parcel;
};

/// Does nothing: an event, or a point where dependencies meet.
struct Marker {};

/// Starts with Observer::on_work_begin and lasts until Device::finish_host_call.
struct HostCall {
  std::uint64_t token = 0;
};

/// A stream-ordered free.
struct Free {
  Address address = 0;
};

struct WaitValue {
  enum class Test : std::uint8_t { at_least, equal, any_bit_set, any_bit_clear_in_both };
  Address address = 0;
  std::uint64_t value = 0;
  /// 4 or 8.
  unsigned size = 4;
  Test test = Test::equal;
  /// If set, it waits for this instead: the end of work in another process.
  std::shared_ptr<const std::atomic<bool>> elsewhere;
};

struct Work {
  std::variant<Marker, Launch, Copy, Fill, HostCall, Free, WaitValue, Exchange> action;
  /// Work in one stream runs in the order of submission.
  StreamId stream = 0;
  /// Earlier work that must have finished too.
  std::vector<WorkId> after;
  HostSite site = 0;
  /// For a launch from device code, the grid that made it. That grid's work lasts until this ends,
  /// unless it is a tail launch, which starts once the rest of it has ended.
  WorkId parent = 0;
  bool is_tail_launch = false;
  /// For a launch. It gets one as it is queued.
  LaunchNumber number;
  /// For a programmatic dependent launch: earlier launches that it may overlap, once all their
  /// blocks have triggered. Its threads wait for them at griddepcontrol.wait, and it ends after
  /// them. Work that is no launch has to finish first, as that of `after` does.
  std::vector<WorkId> prerequisites;
};

}  // namespace warpstep
