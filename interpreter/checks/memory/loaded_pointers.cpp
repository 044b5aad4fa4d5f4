#include "interpreter/checks/memory/loaded_pointers.hpp"

#include "interpreter/access/speculative_memory.hpp"
#include "interpreter/execution/environment.hpp"
#include "interpreter/memory/address_map.hpp"

namespace warpstep::checks {
namespace {

using ptx::Space;

std::uint64_t key_of(std::uint32_t load, std::uint64_t offset) {
  return std::uint64_t{load} << 32 | offset;
}

/// What a lane is about to load; null if that is not certain. `range` is the last one used.
const std::byte* bytes_of(const WarpContext& warp, const MemoryAccess& access, unsigned lane,
                          MappedRange& range) {
  const AccessMode mode = access.mode;
  const Address address = access.address(lane);
  const auto within = [&](std::span<const std::byte> bytes, std::uint64_t offset) {
    return offset < bytes.size() && mode.size <= bytes.size() - offset ? &bytes[offset] : nullptr;
  };
  if (mode.space == Space::param) return within(warp.launch().arguments, address);
  if (mode.space == Space::shared) {
    return within((*warp.environment->blocks)[access.block].shared, address);
  }
  if (mode.space == Space::local) {
    const std::size_t stride = warp.warp->local_stride;
    return within(std::span(warp.warp->local).subspan(lane * stride, stride), address);
  }
  // The host may write between this look and the load.
  if (mode.order != Order::weak && !is_in_device_arena(address)) return nullptr;
  if (SpeculativeMemory* speculative = warp.environment->speculative_memory) {
    if (address % mode.size != 0) throw BatchAbandoned();
    return speculative->bytes_for(address, mode);
  }
  if (address - range.address >= range.size)
    range = warp.environment->memory->mapped_range(address);
  return within({range.bytes, range.size}, address - range.address);
}

}  // namespace

void LoadedPointers::begin_block(const Block& block) {
  if (block.slot >= blocks_.size()) return;
  for (WarpPointers& warp : blocks_[block.slot]) {
    if (!warp.empty()) warp.clear();
  }
}

void LoadedPointers::record(const WarpContext& warp, const MemoryAccess& access,
                            std::uint32_t load) {
  const auto [slot, index] = warp.ref();
  if (slot >= blocks_.size()) blocks_.resize(slot + 1);
  if (index >= blocks_[slot].size()) blocks_[slot].resize(index + 1);
  WarpPointers& known = blocks_[slot][index];
  MappedRange range;
  for (unsigned offset = 0; offset + sizeof(Address) <= access.mode.size;
       offset += sizeof(Address)) {
    const auto found = known.find(key_of(load, offset));
    Lanes<Address>* pointers = found != known.end() ? &found->second : nullptr;
    for (const unsigned lane : EachLane{access.lanes}) {
      Address value = 0;
      if (const std::byte* bytes = bytes_of(warp, access, lane, range)) {
        std::memcpy(&value, bytes + offset, sizeof value);
      }
      const bool is_global = value >= kDeviceArena && value < kSharedWindow;
      if (is_global && pointers == nullptr) pointers = &known[key_of(load, offset)];
      if (pointers != nullptr) (*pointers)[lane] = is_global ? value : 0;
    }
  }
}

const Lanes<Address>* LoadedPointers::find(const WarpContext& warp, std::uint32_t load,
                                           std::uint64_t offset) const {
  const auto [slot, index] = warp.ref();
  // Under recursion, one load serves several frames.
  if (slot >= blocks_.size() || index >= blocks_[slot].size() || !warp.warp->saved.empty()) {
    return nullptr;
  }
  const auto found = blocks_[slot][index].find(key_of(load, offset));
  return found != blocks_[slot][index].end() ? &found->second : nullptr;
}

}  // namespace warpstep::checks
