// The pointers that each lane last got from the loads which addresses are made from.
#pragma once

#include <unordered_map>

#include "interpreter/execution/warp_context.hpp"

namespace warpstep::checks {

class LoadedPointers {
 public:
  void begin_block(const Block& block);
  /// Before the access happens. `load` is from ProvenanceAnalysis.
  void record(const WarpContext& warp, const MemoryAccess& access, std::uint32_t load);
  /// What lay at `offset` in the loaded bytes. Null if no lane has got a global address there.
  [[nodiscard]] const Lanes<Address>* find(const WarpContext& warp, std::uint32_t load,
                                           std::uint64_t offset) const;

 private:
  using WarpPointers = std::unordered_map<std::uint64_t, Lanes<Address>>;

  /// By slot, then by warp.
  std::vector<std::vector<WarpPointers>> blocks_;
};

}  // namespace warpstep::checks
