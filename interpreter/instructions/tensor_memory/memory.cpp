#include "interpreter/instructions/tensor_memory/memory.hpp"

#include <fmt/core.h>

#include "interpreter/execution/misuse.hpp"

namespace warpstep::tmem {
namespace {

using Status = TensorMemory::Unit::Status;

/// Returns whether it is.
bool check_is_allocated(WarpContext& warp, const Instruction& in, unsigned lane, const Area& area) {
  const TensorMemory& memory = memory_of(warp.cluster_block(area.rank));
  for (std::uint32_t column = area.column; column < area.column + area.columns;
       column += kUnitColumns - column % kUnitColumns) {
    const TensorMemory::Unit& unit = memory.units[column / kUnitColumns];
    if (unit.status == Status::allocated) continue;
    Misuse misuse{Misuse::Kind::tensor_unallocated, Party::at(warp, in, lane), {}, column};
    if (unit.status == Status::freed) {
      misuse.kind = Misuse::Kind::tensor_used_after_free;
      misuse.other = unit.setter;
    }
    report(warp, misuse);
    return false;
  }
  return true;
}

}  // namespace

std::string to_string(Place place) {
  return fmt::format("lane {}, column {}", place.lane, place.column);
}

std::uint32_t TensorMemory::allocated_columns() const {
  std::uint32_t count = 0;
  for (const Unit& unit : units) count += unit.status == Status::allocated ? kUnitColumns : 0;
  return count;
}

void check_areas(WarpContext& warp, const Instruction& in, unsigned lane,
                 std::span<const Area> areas) {
  for (const Area& area : areas) {
    if (area.column + area.columns <= kColumns) continue;
    warp.fault(Fault::Kind::illegal_address, lane,
               fmt::format("{} of columns {} to {} of tensor memory, which has {}",
                           area.writes ? "write" : "read", area.column,
                           area.column + area.columns - 1, kColumns));
  }
  for (const Area& area : areas) {
    if (!warp.reports_sync || !check_is_allocated(warp, in, lane, area)) return;
  }
}

}  // namespace warpstep::tmem
