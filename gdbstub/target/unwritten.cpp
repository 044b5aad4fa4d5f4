#include "gdbstub/target/unwritten.hpp"

#include <algorithm>

namespace warpstep::gdb {

std::optional<checks::ValuePlace> place_of(const Device& device, const MemoryView::Found& found,
                                           Address address) {
  const Cell& cell = found.cell;
  if (!found.owner) {
    return cell.kind == Cell::Kind::memory ? std::optional(checks::ValuePlace{.address = address})
                                           : std::nullopt;
  }
  const Warp& warp = *found.owner->view.warp;
  checks::ValuePlace place{ptx::Space::generic, found.owner->view.ref(), found.owner->lane, 0,
                           cell.reg};
  // It does not follow the registers that recursion has put aside.
  if (cell.kind == Cell::Kind::reg)
    return cell.frame == 0 || warp.saved.empty() ? std::optional(place) : std::nullopt;
  if (cell.kind != Cell::Kind::memory) return std::nullopt;
  if (cell.lane_stride != 0) {
    place.space = ptx::Space::local;
    place.address = cell.bytes - warp.local.data();
    return place;
  }
  for (const std::uint32_t slot : found.owner->view.block->cluster) {
    const SharedBytes& shared = device.blocks()[slot].shared;
    const Address offset =
        reinterpret_cast<Address>(cell.bytes) - reinterpret_cast<Address>(shared.data());
    if (offset < shared.size()) return checks::ValuePlace{ptx::Space::shared, {slot, 0}, 0, offset};
  }
  return std::nullopt;
}

template <class Visit>
void Unwritten::each_place(MemoryRange range, const std::optional<Viewer>& looking,
                           Visit visit) const {
  for (std::uint64_t done = 0; done < range.size;) {
    const auto found = memory_.find(range.address + done, looking);
    if (!found) return;
    const std::uint64_t size = std::min(found->cell.size, range.size - done);
    if (const auto place = place_of(device_, *found, range.address + done))
      visit(found->cell, *place, done, size);
    done += size;
  }
}

std::string Unwritten::flags(MemoryRange range, const std::optional<Viewer>& looking) const {
  std::string found(range.size, '\0');
  each_place(range, looking,
             [&](const Cell& cell, const checks::ValuePlace& place, std::uint64_t start,
                 std::uint64_t size) {
               const std::vector<bool> is_undefined =
                   checker_.undefined_bytes(place, cell.skip + size);
               for (std::uint64_t byte = 0; byte < size; ++byte) {
                 found[start + byte] = static_cast<char>(is_undefined[cell.skip + byte]);
               }
             });
  return found;
}

void Unwritten::forget(MemoryRange range, const std::optional<Viewer>& looking) const {
  each_place(
      range, looking,
      [&](const Cell& cell, checks::ValuePlace place, std::uint64_t /*start*/, std::uint64_t size) {
        checker_.assume_written(place, cell.skip + size);
        if (cell.variable == nullptr) return;
        for (const std::uint32_t index : cell.variable->copies) {
          place.reg = cell.function->registers[index];
          checker_.assume_written(place, sizeof(std::uint64_t));
        }
      });
}

}  // namespace warpstep::gdb
