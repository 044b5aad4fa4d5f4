#include "interpreter/device/explain.hpp"

#include <fmt/core.h>

#include "interpreter/execution/inspection.hpp"
#include "ptx/demangle.hpp"

namespace warpstep {

std::string explain(const Fault& fault, const DeviceState& state) {
  constexpr std::size_t kMostFrames = 16;
  if (fault.instruction == nullptr) return fault.reason;
  const Block& block = state.blocks[fault.warp.block];
  const Grid& grid = state.grids.at(fault.work);
  const Dim3 thread = grid.launch().block.index_at(fault.warp.warp * kWarpSize + fault.lane);
  std::string text =
      fmt::format("{}\n  in {}, block {} thread {}", fault.reason,
                  ptx::brief_name(grid.program->name()), to_string(block.index), to_string(thread));
  std::vector<const Instruction*> stack =
      call_stack(block.warps[fault.warp.warp], fault.lane, fault.instruction);
  stack.resize(std::min(stack.size(), kMostFrames));
  for (const SourcePlace& place : source_places(stack)) {
    text +=
        fmt::format("\n  at {}:{} in {}", place.file, place.line, ptx::brief_name(place.function));
  }
  return text;
}

}  // namespace warpstep
