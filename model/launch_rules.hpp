// Which launches a GPU takes.
#pragma once

#include <optional>
#include <string>

#include "model/occupancy.hpp"

namespace warpstep::model {

struct LaunchShape {
  Dimensions grid{};
  Dimensions block{};
  /// All zero without clusters.
  Dimensions cluster{};
  std::uint64_t dynamic_shared = 0;
  bool cooperative = false;
};

struct LaunchRefusal {
  /// Each has an error code of its own.
  enum class Cause : std::uint8_t { shape, kernel_limit, registers, cluster, cooperation };
  Cause cause = Cause::shape;
  /// A clause that gives the numbers: "a block cannot have ...".
  std::string reason;
};

/// Saturates, where a bad launch would overflow.
[[nodiscard]] std::uint64_t volume(const Dimensions& size);

/// Whether KernelLimits::registers, which may be slow to find out, can change the verdict.
[[nodiscard]] bool depends_on_registers(const KernelLimits& kernel, const LaunchShape& shape);

[[nodiscard]] std::optional<LaunchRefusal> check_launch(const DeviceModel& gpu,
                                                        const KernelLimits& kernel,
                                                        const LaunchShape& shape);

/// Whatever the kernel's own bounds say.
[[nodiscard]] unsigned largest_cluster(const DeviceModel& gpu, const KernelLimits& kernel);

}  // namespace warpstep::model
