#include "cli/capture/work_limits.hpp"

#include <algorithm>
#include <bit>

#include "cli/capture/container.hpp"
#include "cli/system/exit.hpp"
#include "interpreter/memory/address_map.hpp"

namespace warpstep::cli {
namespace {

/// Its rows do not overlap, and it could be in memory.
bool is_box(const Endpoint& side, const Extent& extent) {
  constexpr std::uint64_t kMostRows = 1 << 30;
  if (extent.width == 0 || extent.height == 0 || extent.depth == 0) {
    return std::max({extent.width, extent.height, extent.depth}) <= kMostRows;
  }
  const std::uint64_t most = side.host != nullptr ? kMaxCaptureBytes : kArenaSize;
  std::uint64_t size = extent.width;
  for (const auto& [count, pitch] :
       {std::pair(extent.height, side.row_pitch), std::pair(extent.depth, side.slice_pitch)}) {
    if (size > most || (count > 1 && (pitch < size || count - 1 > most / pitch))) return false;
    size += (count - 1) * pitch;
  }
  return size <= most && extent.height * extent.depth <= kMostRows;
}

struct Soundness {
  bool operator()(const Copy& copy) const {
    return is_box(copy.to, copy.extent) && is_box(copy.from, copy.extent) &&
           (copy.to.host == nullptr || copy.from.host == nullptr);
  }
  bool operator()(const Fill& fill) const {
    return is_box(fill.to, fill.extent) && fill.to.host == nullptr &&
           std::popcount(fill.pattern_size) <= 1 && fill.pattern_size <= sizeof fill.pattern;
  }
  bool operator()(const WaitValue& wait) const { return wait.size == 4 || wait.size == 8; }
  bool operator()(const Exchange& exchange) const {
    std::uint64_t total = 0;
    for (const Exchange::Run& run : exchange.runs) {
      if (run.size == 0 || run.size > kMaxCaptureBytes - total) return false;
      total += run.size;
    }
    std::uint64_t end = 0;
    for (const auto [start, size] : exchange.parcel->unwritten) {
      if (start < end || start > total || size > total - start) return false;
      end = start + size;
    }
    return total != 0;
  }
  template <class Other>
  bool operator()(const Other& /*other*/) const {
    return true;
  }
};

}  // namespace

void require_sound(const Work& work) {
  if (work.stream >= kFirstDeviceStream || !std::visit(Soundness{}, work.action)) {
    throw Refusal("it has work that no program could queue");
  }
}

}  // namespace warpstep::cli
