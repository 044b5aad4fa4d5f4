#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "interpreter/base/dim3.hpp"
#include "interpreter/code/linked_module.hpp"
#include "model/launch_rules.hpp"

namespace warpstep {

/// How users name a launch. It follows the order of the program's calls, so no schedule changes it.
struct LaunchNumber {
  /// Counts the host's launches from 1.
  std::uint64_t from_host = 0;
  /// Counts, from 1, the launches that device code makes below that one; 0 for the host's own.
  std::uint64_t from_device = 0;
};

/// "3", or "3.1" for a launch from device code.
[[nodiscard]] std::string to_string(LaunchNumber number);

struct Launch {
  Kernel kernel;
  /// In blocks; a multiple of `cluster`.
  Dim3 grid;
  Dim3 block;
  Dim3 cluster;
  /// The launch or the kernel asked for clusters.
  bool explicit_cluster = false;
  /// All blocks can be resident at once, and may use grid-wide synchronisation.
  bool cooperative = false;
  std::uint32_t dynamic_shared_bytes = 0;
  /// Laid out by parameter_offsets.
  std::vector<std::byte> arguments;
  /// cudaLimitStackSize: what a thread gets if the compiler could not bound its stack.
  std::uint32_t stack_bytes = model::kMostStackBytes;
};

[[nodiscard]] inline Dim3 to_dim3(const model::Dimensions& size) {
  return {size[0], size[1], size[2]};
}

/// From its directives, and so without its registers.
[[nodiscard]] model::KernelLimits limits_of(const ptx::Function& kernel,
                                            std::uint64_t static_shared);

[[nodiscard]] model::LaunchShape shape_of(const Launch& launch);

/// Why the GPU would not take the launch, if that is so.
[[nodiscard]] std::optional<model::LaunchRefusal> check_launch(const model::DeviceModel& gpu,
                                                               const Launch& launch,
                                                               std::uint64_t static_shared);

/// How many of the launch's blocks the GPU holds at once.
[[nodiscard]] std::uint64_t most_resident_blocks(const model::DeviceModel& gpu,
                                                 const Launch& launch, std::uint64_t static_shared);

}  // namespace warpstep
