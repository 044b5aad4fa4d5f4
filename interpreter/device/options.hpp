#pragma once

#include <cstdint>
#include <cstdlib>
#include <optional>
#include <vector>

#include "interpreter/base/vector_isa.hpp"
#include "interpreter/code/program.hpp"
#include "model/device_model.hpp"

namespace warpstep {

enum class Simt : std::uint8_t {
  /// A path that waits or polls gives way to the warp's other paths, as on Volta and later.
  independent,
  /// Only the top of the divergence stack ever runs.
  stack,
};

/// Everything that decides the schedule.
struct Schedule {
  std::uint64_t seed = 0;
  Simt simt = Simt::independent;
  /// To cut a failing schedule down: a seed's forced switches between warps are numbered from 0 as
  /// they come up. If this is set, only those listed (in ascending order) are taken.
  std::optional<std::vector<std::uint64_t>> switches;
  /// To repeat one launch alone: its Grid::number, and Device::switch_count when it began.
  std::uint64_t first_launch = 0;
  std::uint64_t first_switch = 0;
};

struct DeviceOptions {
  Schedule schedule;
  Fidelity fidelity = Fidelity::optimized;
  VectorIsa isa = default_vector_isa();
  /// Threads that may run blocks. It never changes a result.
  unsigned jobs = 1;
  /// Uses them for every block that allows it, even where that loses time. It is for tests.
  bool eager_jobs = std::getenv("WARPSTEP_EAGER_JOBS") != nullptr;
  model::DeviceModel gpu = model::device_model();
  /// For a capture that names no GPU. It was made when any instruction ran under any target, and
  /// neither shared memory nor clusters limited how many blocks are resident.
  bool is_lenient = false;
};

/// What cudaDeviceSetLimit changes.
struct DeviceLimits {
  std::uint64_t heap_bytes = 8'388'608;
};

}  // namespace warpstep
