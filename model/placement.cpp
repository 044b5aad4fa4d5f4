#include "model/placement.hpp"

namespace warpstep::model {

unsigned multiprocessor_barriers(const DeviceModel& gpu) {
  constexpr unsigned kAllOfABlock = 16;
  const unsigned blocks = gpu.multiprocessor.blocks;
  if (gpu.capability < 90) return blocks * kAllOfABlock;
  return gpu.capability < 110 && gpu.capability != 101 ? 2 * blocks : blocks;
}

Placement::Placement(const DeviceModel& gpu)
    : rooms_(gpu.multiprocessors, {{{gpu.multiprocessor.threads / kWarpThreads,
                                     kMultiprocessorRegisters, gpu.multiprocessor.shared_bytes},
                                    multiprocessor_barriers(gpu)},
                                   gpu.multiprocessor.blocks}) {}

bool Placement::add(const Needs& needs, std::uint64_t blocks) {
  for (std::size_t full = 0; blocks != 0 && full < rooms_.size(); ++full) {
    Room& room = rooms_[turn_++ % rooms_.size()];
    if (room.blocks == 0 || room.warps < needs.warps || room.registers < needs.registers ||
        room.shared_bytes < needs.shared_bytes || room.barriers < needs.barriers) {
      continue;
    }
    room.warps -= needs.warps;
    room.registers -= needs.registers;
    room.shared_bytes -= needs.shared_bytes;
    room.barriers -= needs.barriers;
    --room.blocks;
    --blocks;
    full = 0;
  }
  return blocks == 0;
}

}  // namespace warpstep::model
