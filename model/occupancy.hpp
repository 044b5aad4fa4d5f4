// How many of a kernel's blocks fit on a GPU at once.
#pragma once

#include <cstdint>

#include "model/device_model.hpp"

namespace warpstep::model {

/// What a kernel takes, and what it allows. Zero stands for unknown, or for no bound.
struct KernelLimits {
  unsigned registers = 0;
  std::uint64_t static_shared = 0;

  // Its launch bounds.
  std::uint64_t most_threads = 0;
  Dimensions required_block{};
  Dimensions required_cluster{};
  unsigned most_cluster_blocks = 0;
  bool needs_cluster = false;

  /// Like its registers, from its machine code.
  std::uint8_t barriers = 0;

  // What a program sets. A launch with no program has opted in to everything.
  std::uint64_t most_dynamic_shared = ~std::uint64_t{0};
  bool allows_large_clusters = true;
  /// The part of the largest shared memory that it prefers to have.
  unsigned carveout_percent = 100;
};

/// The largest block that a multiprocessor has registers for.
[[nodiscard]] unsigned threads_with_registers(unsigned registers);
/// The largest block that its registers and its bounds allow.
[[nodiscard]] unsigned most_block_threads(const KernelLimits& kernel);
[[nodiscard]] std::uint64_t most_dynamic_shared(const DeviceModel& gpu, const KernelLimits& kernel);

/// What one block takes of a multiprocessor.
struct BlockNeeds {
  std::uint64_t warps = 0;
  std::uint64_t registers = 0;
  std::uint64_t shared_bytes = 0;
};
[[nodiscard]] BlockNeeds needs_of(const DeviceModel& gpu, const KernelLimits& kernel,
                                  std::uint64_t threads, std::uint64_t dynamic_shared);

/// 0 if not even one fits.
[[nodiscard]] unsigned blocks_per_multiprocessor(const DeviceModel& gpu, const KernelLimits& kernel,
                                                 std::uint64_t threads,
                                                 std::uint64_t dynamic_shared);

}  // namespace warpstep::model
