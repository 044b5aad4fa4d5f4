#include "gdbstub/target/location.hpp"

namespace warpstep::gdb {

using timeline::Range;

std::optional<Location> locate(Target& target, MemoryRange range,
                               const std::optional<LaneId>& looking) {
  const auto found = target.memory.find(range.address, target.memory.viewer(looking));
  if (!found || is_code(range.address)) return std::nullopt;
  const Cell& cell = found->cell;
  if (!found->owner) return Location{.range = Range::of(range.address, range.size)};
  const Viewer& viewer = *found->owner;
  Location location{.owner = viewer.view.id(viewer.lane)};
  const std::vector<std::byte>& arguments = viewer.view.grid->launch().arguments;
  if (cell.kind == Cell::Kind::memory && cell.bytes >= arguments.data() &&
      cell.bytes < arguments.data() + arguments.size()) {
    location.space = ptx::Space::param;
    return location;
  }
  const std::optional<checks::ValuePlace> place = place_of(target.device, *found, range.address);
  if (cell.kind == Cell::Kind::reg) {
    location.space = ptx::Space::generic;
    location.range = Range::of(cell.skip, std::min(range.size, cell.size));
    location.reg = cell.reg;
    location.depth = viewer.depth - static_cast<unsigned>(cell.frame);
    location.is_in_outer_frame = cell.frame != 0;
    location.shown = range;
  } else if (place) {
    location.space = place->space;
    location.range = Range::of(place->address, range.size);
    const Block& block = target.device.blocks()[place->warp.block];
    location.owner.block = viewer.view.grid->launch().grid.place_of(block.index);
  } else {
    return std::nullopt;
  }
  return location;
}

std::vector<AssignedPart> parts_of(Target& target, const MemoryWrite& write,
                                   const std::optional<LaneId>& looking) {
  std::vector<AssignedPart> parts;
  for (std::uint64_t done = 0; done < write.bytes.size();) {
    const auto found = target.memory.find(write.address + done, target.memory.viewer(looking));
    if (!found) break;
    const Cell& cell = found->cell;
    const std::string bytes = write.bytes.substr(done, cell.size);
    std::optional<Location> location =
        locate(target, {write.address + done, bytes.size()}, looking);
    done += bytes.size();
    if (!location) continue;
    parts.push_back({*location, bytes});
    if (!location->is_register() || !found->owner || !cell.is_scalar_variable()) continue;
    for (const std::uint32_t index : cell.copies(*found->owner)) {
      location->reg = cell.function->registers[index];
      parts.push_back({*location, bytes});
    }
  }
  return parts;
}

}  // namespace warpstep::gdb
