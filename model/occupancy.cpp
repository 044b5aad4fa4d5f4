#include "model/occupancy.hpp"

#include <algorithm>

#include "model/placement.hpp"

namespace warpstep::model {
namespace {

constexpr std::uint64_t granules(std::uint64_t count, std::uint64_t granule) {
  return (count + granule - 1) / granule;
}

std::uint64_t warp_registers(unsigned registers) {
  constexpr std::uint64_t kRegisterGranule = 8;
  return granules(std::max(registers, 1U), kRegisterGranule) * kRegisterGranule * kWarpThreads;
}

/// The register file is in quarters, and all of a warp's registers lie in one.
unsigned warps_with_registers(unsigned registers) {
  constexpr unsigned kQuarters = 4;
  return static_cast<unsigned>(kMultiprocessorRegisters / kQuarters / warp_registers(registers)) *
         kQuarters;
}

/// The least shared memory that a multiprocessor can be set to have, of at least `bytes`.
std::uint64_t carveout_for(const Multiprocessor& multiprocessor, std::uint64_t bytes) {
  for (const std::uint64_t kib : {8, 16, 32, 64, 100, 132, 164, 196}) {
    if (kib << 10 < std::max<std::uint64_t>(bytes, multiprocessor.least_carveout_bytes)) continue;
    return std::min<std::uint64_t>(kib << 10, multiprocessor.shared_bytes);
  }
  return multiprocessor.shared_bytes;
}

std::uint64_t blocks_with_shared(const Multiprocessor& multiprocessor, unsigned carveout_percent,
                                 std::uint64_t each) {
  if (each == 0) return multiprocessor.blocks;
  const std::uint64_t preferred =
      std::uint64_t{multiprocessor.shared_bytes} * carveout_percent / 100;
  return carveout_for(multiprocessor, std::max(preferred, each)) / each;
}

unsigned blocks_with_barriers(const DeviceModel& gpu, unsigned barriers) {
  const unsigned most = gpu.multiprocessor.blocks;
  return barriers == 0 ? most : std::min(most, multiprocessor_barriers(gpu) / barriers);
}

}  // namespace

unsigned threads_with_registers(unsigned registers) {
  return std::min(warps_with_registers(registers) * kWarpThreads, kMostBlockThreads);
}

unsigned most_block_threads(const KernelLimits& kernel) {
  const unsigned most = threads_with_registers(kernel.registers);
  const bool is_bound = kernel.most_threads != 0 && kernel.most_threads < most;
  return is_bound ? static_cast<unsigned>(kernel.most_threads) : most;
}

std::uint64_t most_dynamic_shared(const DeviceModel& gpu, const KernelLimits& kernel) {
  const std::uint64_t most = gpu.most_block_shared_bytes();
  return std::min(most - std::min(most, kernel.static_shared), kernel.most_dynamic_shared);
}

BlockNeeds needs_of(const DeviceModel& gpu, const KernelLimits& kernel, std::uint64_t threads,
                    std::uint64_t dynamic_shared) {
  const std::uint64_t warps = granules(threads, kWarpThreads);
  const std::uint64_t granule = gpu.multiprocessor.shared_granule;
  const std::uint64_t shared =
      kernel.static_shared + dynamic_shared + gpu.multiprocessor.reserved_shared_bytes;
  return {warps, warps * warp_registers(kernel.registers), granules(shared, granule) * granule};
}

unsigned blocks_per_multiprocessor(const DeviceModel& gpu, const KernelLimits& kernel,
                                   std::uint64_t threads, std::uint64_t dynamic_shared) {
  if (threads == 0 || threads > most_block_threads(kernel)) return 0;
  if (dynamic_shared > most_dynamic_shared(gpu, kernel)) return 0;
  const Multiprocessor& multiprocessor = gpu.multiprocessor;
  const BlockNeeds needs = needs_of(gpu, kernel, threads, dynamic_shared);
  const unsigned warps =
      std::min(multiprocessor.threads / kWarpThreads, warps_with_registers(kernel.registers));
  return static_cast<unsigned>(std::min<std::uint64_t>(
      {blocks_with_barriers(gpu, kernel.barriers), warps / needs.warps,
       blocks_with_shared(multiprocessor, kernel.carveout_percent, needs.shared_bytes)}));
}

}  // namespace warpstep::model
