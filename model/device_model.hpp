// The GPUs that warpstep can be. Every limit that the interpreter and the shim use is here.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "model/target.hpp"

namespace warpstep::model {

using Dimensions = std::array<std::uint32_t, 3>;

// What is the same on all of them.
inline constexpr unsigned kWarpThreads = 32;
inline constexpr unsigned kMostBlockThreads = 1024;
inline constexpr Dimensions kLargestBlock = {1024, 1024, 64};
inline constexpr Dimensions kLargestGrid = {0x7fffffff, 65535, 65535};
inline constexpr unsigned kMultiprocessorRegisters = 65536;
inline constexpr unsigned kMostThreadRegisters = 255;
/// What a block may use until its kernel opts in to more.
inline constexpr unsigned kDefaultSharedBytes = 48 << 10;
/// The largest cluster until a kernel opts in to more.
inline constexpr unsigned kPortableClusterBlocks = 8;
inline constexpr unsigned kMostStackBytes = 512 << 10;

struct Multiprocessor {
  unsigned threads = 0;
  unsigned blocks = 0;
  unsigned shared_bytes = 0;
  /// Of those, what the system keeps for each resident block.
  unsigned reserved_shared_bytes = 0;
  /// Blocks get shared memory in multiples of this.
  unsigned shared_granule = 0;
  /// The least part of the L1 cache that can be set aside as shared memory.
  unsigned least_carveout_bytes = 0;
};

struct DeviceModel {
  /// 90 for compute capability 9.0.
  unsigned capability = 0;
  /// Empty where the capability only borrows another's limits.
  std::string_view product;
  unsigned multiprocessors = 0;
  Multiprocessor multiprocessor;
  unsigned most_cluster_blocks = 1;
  std::uint64_t memory_bytes = 0;

  // These are only reported.
  unsigned l2_bytes = 0;
  unsigned clock_mhz = 0;
  unsigned memory_clock_mhz = 0;
  unsigned memory_bus_bits = 0;
  unsigned f32_to_f64_ratio = 0;
  unsigned copy_engines = 0;
  bool has_ecc = false;

  [[nodiscard]] std::string name() const;
  /// The target with all of its features.
  [[nodiscard]] Target target() const { return {capability, Target::Portability::none}; }
  [[nodiscard]] bool runs(Target code) const { return target().includes(code); }
  [[nodiscard]] unsigned most_block_shared_bytes() const {
    return multiprocessor.shared_bytes - multiprocessor.reserved_shared_bytes;
  }
};

/// In ascending order of capability.
[[nodiscard]] std::span<const DeviceModel> gpus();

inline constexpr unsigned kDefaultCapability = 90;

/// A capability that has no GPU of its own takes the limits of the nearest.
[[nodiscard]] DeviceModel device_model(unsigned capability = kDefaultCapability);

/// The GPU for a program that was given none, from the targets that each of its units has code
/// for: the default one, unless only a newer one runs them.
[[nodiscard]] DeviceModel device_model_for(std::span<const std::vector<Target>> units);

}  // namespace warpstep::model
