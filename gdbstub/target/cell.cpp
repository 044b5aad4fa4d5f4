#include "gdbstub/target/cell.hpp"

#include <algorithm>
#include <array>
#include <cstring>

#include "interpreter/execution/inspection.hpp"

namespace warpstep::gdb {
namespace {

using Kind = PrivateAddress::Kind;

/// No address in the shared or local space is higher.
constexpr std::uint64_t kLargestOffset = std::uint64_t{32} << kClusterRankShift;

std::uint32_t axis_of(Dim3 value, std::uint64_t axis) {
  return std::array{value.x, value.y, value.z, 0U}[axis];
}

std::optional<Cell> memory_cell(std::span<std::byte> bytes, std::uint64_t offset) {
  if (offset >= bytes.size()) return std::nullopt;
  return Cell{.kind = Cell::Kind::memory, .size = bytes.size() - offset, .bytes = &bytes[offset]};
}

std::optional<Cell> shared_cell(Device& device, Block& own, std::uint64_t address) {
  if (tag_in(address) == 0) return memory_cell(own.shared, address);
  const std::uint64_t rank = rank_named_by(address, own.cluster_rank);
  if (rank >= own.cluster.size()) return std::nullopt;
  return memory_cell(device.blocks()[own.cluster[rank]].shared, address - tag_in(address));
}

std::optional<Cell> local_cell(const CodeMap& code, const Viewer& viewer, std::uint64_t address) {
  Warp& warp = *viewer.view.warp;
  auto cell = memory_cell({warp.local.data(), warp.local_stride}, address);
  if (!cell) return std::nullopt;
  cell->lane_stride = warp.local_stride;
  if (const auto pointer = next_local_pointer(code, viewer, address)) {
    cell->is_pointer = *pointer == address;
    cell->size = std::min(cell->size, cell->is_pointer ? sizeof(Address) : *pointer - address);
  }
  return cell;
}

std::optional<Cell> builtin_cell(const WarpView& view, std::uint64_t offset) {
  constexpr unsigned kAxisSize = sizeof(std::uint32_t);
  const Launch& launch = view.grid->launch();
  const std::array builtins{Dim3{}, view.block->index, launch.block, launch.grid, Dim3{kWarpSize}};
  const std::uint64_t which = offset / context::kBuiltinSize;
  const std::uint64_t axis = offset % context::kBuiltinSize / kAxisSize;
  if (which >= builtins.size()) return std::nullopt;
  return Cell{.kind = which == 0 ? Cell::Kind::thread_index : Cell::Kind::constant,
              .size = kAxisSize - offset % kAxisSize,
              .skip = static_cast<unsigned>(offset % kAxisSize),
              .value = which == 0 ? axis : axis_of(builtins[which], axis)};
}

std::optional<Cell> context_cell(const CodeMap& code, const Viewer& viewer, std::uint64_t offset) {
  if (offset < context::kSharedTable) return builtin_cell(viewer.view, offset);
  const std::uint64_t index = (offset - context::kSharedTable) / sizeof(Address);
  if (index >= code.shared_names().size()) return std::nullopt;
  const SharedName& wanted = code.shared_names()[index];
  const Program& program = *viewer.view.grid->program;
  const auto pointer_to = [&](std::uint32_t address) {
    return constant_cell(viewer.shown_pointer(kSharedWindow + address), offset);
  };
  if (wanted.is_dynamic) return pointer_to(program.dynamic_shared_address);
  for (const SharedVariable& shared : program.shared_variables) {
    if (shared.variable->name == wanted.name) return pointer_to(shared.address);
  }
  return std::nullopt;
}

/// The windows of the generic address space are those of whoever looks.
std::optional<PrivateAddress> as_private(Address address) {
  if (PrivateAddress::holds(address)) return PrivateAddress::of(address);
  const ptx::Space space = space_of(address);
  if (space == ptx::Space::global) return std::nullopt;
  const Kind shared_or_param = space == ptx::Space::shared ? Kind::shared : Kind::param;
  return PrivateAddress{space == ptx::Space::local ? Kind::local : shared_or_param, 0,
                        address - window_of(space)};
}

}  // namespace

std::optional<Viewer> Viewer::of(const WarpView& view, unsigned lane, std::uint32_t number,
                                 const Instruction* running) {
  const Path* path = path_of(*view.warp, lane);
  if (path == nullptr) return std::nullopt;
  const bool is_running = running != nullptr && path == &view.warp->paths.back();
  return Viewer{view, lane, number, is_running ? running : path->next, path->depth};
}

Address Viewer::shown_pointer(Address generic) const {
  if (generic - kLocalWindow < kLargestOffset) {
    return PrivateAddress{Kind::local, number, generic - kLocalWindow}.address();
  }
  if (generic - kParamWindow < kLargestOffset)
    return PrivateAddress{Kind::param, number, generic - kParamWindow}.address();
  if (generic - kSharedWindow >= kLargestOffset) return generic;
  const std::uint32_t first = number == 0 ? 0 : number - (view.warp->index * kWarpSize + lane);
  return PrivateAddress{Kind::shared, first, generic - kSharedWindow}.address();
}

Address Viewer::device_pointer(Address shown) {
  const PrivateAddress address = PrivateAddress::of(shown);
  if (!PrivateAddress::holds(shown) || address.offset >= kLargestOffset) return shown;
  if (address.kind == Kind::shared) return kSharedWindow + address.offset;
  if (address.kind == Kind::param) return kParamWindow + address.offset;
  return address.kind == Kind::local ? kLocalWindow + address.offset : shown;
}

std::uint64_t Cell::word(const WarpView& view, unsigned lane) const {
  if (kind == Kind::constant) return value;
  if (kind == Kind::reg) {
    return frame == 0 ? view.warp->get(reg, lane) : read_register(*view.warp, lane, frame, reg);
  }
  return axis_of(view.grid->launch().block.index_at(view.warp->index * kWarpSize + lane), value);
}

bool Cell::is_scalar_variable() const {
  return variable != nullptr && variable->size <= sizeof(std::uint64_t);
}

std::vector<std::uint32_t> Cell::copies(const Viewer& owner) const {
  const unsigned spare = 64 - 8 * std::max<std::uint64_t>(variable->size, 1);
  std::vector<std::uint32_t> found;
  for (const std::uint32_t index : variable->copies) {
    const std::uint64_t held =
        read_register(*owner.view.warp, owner.lane, frame, function->registers[index]);
    if ((held ^ word(owner.view, owner.lane)) << spare == 0) found.push_back(index);
  }
  return found;
}

Cell constant_cell(std::uint64_t value, std::uint64_t offset) {
  const auto skip = static_cast<unsigned>(offset % sizeof value);
  return {.size = sizeof value - skip, .skip = skip, .value = value};
}

std::optional<Cell> argument_cell(const Grid& grid, std::uint64_t offset) {
  // A launch's arguments are shared with every checkpoint, so gdb only reads them.
  const std::vector<std::byte>& arguments = grid.launch().arguments;
  if (offset >= arguments.size()) return std::nullopt;
  const std::uint64_t start = offset - offset % sizeof(std::uint64_t);
  std::uint64_t word = 0;
  std::memcpy(&word, &arguments[start], std::min(sizeof word, arguments.size() - start));
  return constant_cell(word, offset);
}

std::optional<Cell> lane_cell(Device& device, const CodeMap& code, const Viewer& viewer,
                              Address address) {
  if (address >= context::kBase && address < kCodeBase) {
    return context_cell(code, viewer, address - context::kBase);
  }
  const auto own = as_private(address);
  if (!own) return std::nullopt;
  switch (own->kind) {
    case Kind::param:
      return argument_cell(*viewer.view.grid, own->offset);
    case Kind::shared:
      return shared_cell(device, *viewer.view.block, own->offset);
    case Kind::local:
      return local_cell(code, viewer, own->offset);
    case Kind::frames:
      break;
  }
  return frame_cell(code, viewer, own->offset);
}

}  // namespace warpstep::gdb
