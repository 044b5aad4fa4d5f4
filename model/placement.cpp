#include "model/placement.hpp"

namespace warpstep::model {

Placement::Placement(const DeviceModel& gpu)
    : rooms_(gpu.multiprocessors, {{gpu.multiprocessor.threads / kWarpThreads,
                                    kMultiprocessorRegisters, gpu.multiprocessor.shared_bytes},
                                   gpu.multiprocessor.blocks}) {}

bool Placement::add(const BlockNeeds& needs, std::uint64_t blocks) {
  for (std::size_t full = 0; blocks != 0 && full < rooms_.size(); ++full) {
    Room& room = rooms_[turn_++ % rooms_.size()];
    if (room.blocks == 0 || room.warps < needs.warps || room.registers < needs.registers ||
        room.shared_bytes < needs.shared_bytes) {
      continue;
    }
    room = {{room.warps - needs.warps, room.registers - needs.registers,
             room.shared_bytes - needs.shared_bytes},
            room.blocks - 1};
    --blocks;
    full = 0;
  }
  return blocks == 0;
}

}  // namespace warpstep::model
