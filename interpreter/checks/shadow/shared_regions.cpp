#include "interpreter/checks/shadow/shared_regions.hpp"

#include <utility>

#include "interpreter/checks/shadow/variables.hpp"

namespace warpstep::checks {

const std::vector<Object>& SharedRegions::objects(const Grid& grid) {
  const std::uint32_t dynamic_bytes = grid.launch().dynamic_shared_bytes;
  const auto [layout, is_new] = layouts_.try_emplace({grid.program.get(), dynamic_bytes});
  if (is_new) layout->second = shared_layout(sites_.facts(grid), dynamic_bytes);
  return layout->second;
}

const Object* SharedRegions::object_at(const Grid& grid, Address address) {
  for (const Object& object : objects(grid)) {
    if (object.holds(address, 1)) return &object;
  }
  return nullptr;
}

Region* SharedRegions::region_at(std::uint32_t slot, Address address) {
  if (slot >= blocks_.size()) return nullptr;
  for (Region& region : blocks_[slot].regions) {
    if (region.object->holds(address, 1)) return &region;
  }
  return nullptr;
}

void SharedRegions::begin_block(const Grid& grid, Block& block) {
  if (block.slot >= blocks_.size()) blocks_.resize(block.slot + 1);
  BlockRegions& state = blocks_[block.slot];
  const std::vector<Object>& layout = objects(grid);
  const bool is_new = std::exchange(state.layout, &layout) != &layout;
  state.regions.resize(layout.size());
  for (std::size_t index = 0; index < layout.size(); ++index) {
    const Object& object = layout[index];
    Region& region = state.regions[index];
    region.object = &object;
    region.bytes = block.shared.data() + object.address;
    region.defined.reset(object.size, object.kind == MemoryKind::internal);
    if (!region.collisions.empty()) region.collisions.clear();
    if (is_new) region.history = std::make_unique<AccessHistory>(object.size, nullptr);
  }
}

}  // namespace warpstep::checks
