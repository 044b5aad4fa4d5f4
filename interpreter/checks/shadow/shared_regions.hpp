// The regions of each resident block's shared memory.
#pragma once

#include "interpreter/checks/analysis/code_sites.hpp"
#include "interpreter/checks/shadow/region.hpp"

namespace warpstep::checks {

class SharedRegions {
 public:
  explicit SharedRegions(CodeSites& sites) : sites_(sites) {}

  /// A grid's shared variables in address order, the same for all its blocks. None overlap.
  [[nodiscard]] const std::vector<Object>& objects(const Grid& grid);
  /// Null between and beyond them.
  [[nodiscard]] const Object* object_at(const Grid& grid, Address address);
  /// The same in the block in a slot.
  [[nodiscard]] Region* region_at(std::uint32_t slot, Address address);
  void begin_block(const Grid& grid, Block& block);
  /// For the block in a slot, and an index in objects().
  [[nodiscard]] Region& at(std::uint32_t slot, std::size_t index) {
    return blocks_[slot].regions[index];
  }

 private:
  using LayoutKey = std::pair<const Program*, std::uint32_t>;
  struct BlockRegions {
    const std::vector<Object>* layout = nullptr;
    std::vector<Region> regions;
  };

  CodeSites& sites_;
  std::map<LayoutKey, std::vector<Object>> layouts_;
  std::vector<BlockRegions> blocks_;
};

}  // namespace warpstep::checks
