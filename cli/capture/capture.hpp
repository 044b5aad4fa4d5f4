// One launch, with everything that it needs to run again. docs/reproducing.md gives the format.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "cli/capture/run_capture.hpp"
#include "interpreter/base/pool_change.hpp"
#include "interpreter/code/source_place.hpp"
#include "interpreter/device/options.hpp"
#include "interpreter/memory/global_memory.hpp"
#include "interpreter/state/launch.hpp"
#include "ptx/machine_code/resources.hpp"

namespace warpstep::cli {

struct Capture {
  using Unit = CapturedUnit;
  struct Range {
    std::uint64_t offset = 0;
    std::uint64_t size = 0;
  };
  struct Piece {
    std::uint64_t offset = 0;
    std::string bytes;
  };
  struct Buffer {
    Address address = 0;
    std::uint64_t size = 0;
    MemoryKind kind = MemoryKind::device;
    std::string name;
    std::vector<SourcePlace> allocated_at;
    /// The rest is zero.
    std::vector<Piece> pieces;
    /// What nothing had written yet, in ascending order.
    std::vector<Range> uninitialized;
    int device = 0;
    /// What the launch's device may do with it.
    bool is_readable = true;
    bool is_writable = true;
  };

  struct PoolStep {
    PoolChange change;
    std::vector<SourcePlace> frames;
  };

  std::vector<Unit> units;
  std::uint32_t kernel_unit = 0;
  std::string kernel;
  /// Without its kernel, which needs a device.
  Launch launch;
  int device = 0;
  std::vector<SourcePlace> launched_at;
  /// Of the GPU; 0 in a capture that names none.
  unsigned capability = 0;
  /// Of the kernels for which they had been found.
  ptx::ResourceTable resources;
  Schedule schedule;
  DeviceLimits limits;
  /// What --checks added to the defaults, without which the finding may not repeat.
  std::vector<std::string> added_checks;
  std::vector<Buffer> buffers;
  /// The heaps and buffers that pools had described, in order.
  std::vector<PoolStep> pools;
  Sources sources;
};

/// Throws Refusal if it is too large.
void encode(const Capture& capture, const Sink& sink);
/// `name` is for messages. Throws Refusal.
[[nodiscard]] std::variant<Capture, RunCapture> decode_capture(std::string_view file,
                                                               const std::string& name);

}  // namespace warpstep::cli
