#include "runtime_shim/api/arrays.hpp"
#include "runtime_shim/api/operations.hpp"
#include "runtime_shim/client/thread.hpp"
#include "runtime_shim/client/transfer.hpp"

namespace warpstep::client {
namespace {

using abi::CopyKind;
using Use = wire::Misuse::Kind;

/// One side of a copy as either API gives it.
struct End {
  const void* array = nullptr;
  wire::Place place;
  /// With x in bytes.
  abi::Extent position{};
  bool must_be_on_device = false;
};

/// With unified addressing a direction only demands that its device sides are known to CUDA.
bool reads_device(CopyKind kind) {
  require(kind <= CopyKind::inferred, Status::invalid_copy_direction);
  return kind == CopyKind::device_to_host || kind == CopyKind::device_to_device;
}

bool writes_device(CopyKind kind) {
  return kind == CopyKind::host_to_device || kind == CopyKind::device_to_device;
}

bool fits(std::uint64_t start, std::uint64_t length, std::uint64_t limit) {
  return start <= limit && length <= limit - start;
}

CopySide array_side(const End& end, const wire::Extent& extent) {
  const textures::Image& image = object<Array>(end.array).image;
  const auto [x, y, z] = end.position;
  require(fits(x, extent.width, image.row_bytes()) && fits(y, extent.height, image.rows()) &&
          fits(z, extent.depth, image.slices()));
  return {wire::Place{image.address, image.row_bytes(), image.slice_bytes()}.moved(x, y, z)};
}

CopySide side(const End& end, const wire::Extent& extent, Use access) {
  if (end.array != nullptr) return array_side(end, extent);
  const bool has_rows = extent.height > 1 || extent.depth > 1;
  require(extent.width <= end.place.row_pitch,
          has_rows && is_runtime_call() ? Status::invalid_pitch : Status::invalid_value);
  const wire::Place& whole = end.place;
  require(extent.depth == 1 || extent.height * whole.row_pitch <= whole.slice_pitch,
          is_runtime_call() ? Status::invalid_pitch : Status::invalid_value);
  require(fits(end.position.x, extent.width, whole.row_pitch));
  require(!is_runtime_call() || whole.slice_pitch == 0 ||
          fits(end.position.y, extent.height, whole.slice_pitch / whole.row_pitch));
  const wire::Place place = end.place.moved(end.position.x, end.position.y, end.position.z);
  if (!end.must_be_on_device && !is_device_address(place.address) &&
      allocation_at(place.address) == nullptr) {
    require(end.place.address != 0);
    return {place, true};
  }
  check_range({place.address, span_of(place, extent)}, access);
  return {place};
}

CopyOp copy_between(const End& to, const End& from, const wire::Extent& extent) {
  current_context();
  if (extent.width == 0 || extent.height == 0 || extent.depth == 0) return {};
  const CopyOp copy{side(to, extent, Use::write), side(from, extent, Use::read), extent};
  if (overlaps_itself(copy)) {
    report_mistake("copies between ranges that overlap, which gives undefined bytes on a GPU",
                   "Copy through a second buffer.");
  }
  return copy;
}

std::size_t element_size(const void* array) {
  return array == nullptr ? 1 : object<Array>(array).image.format.bytes();
}

End end_of(const abi::CopyEnd& end, bool must_be_on_device) {
  require(end.array == nullptr || end.memory.pointer == 0);
  return {end.array,
          {end.memory.pointer, end.memory.pitch, end.memory.pitch * end.memory.height},
          {end.position.x * element_size(end.array), end.position.y, end.position.z},
          must_be_on_device};
}

End end_of(const abi::DriverCopyEnd3D& end, const abi::Extent& extent) {
  using abi::MemoryType;
  require(end.type > MemoryType::unknown && end.type <= MemoryType::unified);
  if (end.type == MemoryType::array) return {&object<Array>(end.array), {}, end.position};
  // What the copy does not need may be left 0.
  const std::size_t pitch = end.pitch == 0 && extent.y == 1 ? end.position.x + extent.x : end.pitch;
  return {nullptr,
          {end.type == MemoryType::host ? end.host : end.device, pitch, pitch * end.height},
          end.position,
          end.type == MemoryType::device};
}

Address in_symbol(const void* symbol, std::size_t offset, std::size_t size, Use access) {
  const Allocation& variable = variable_for(symbol);
  if (size != 0 && !fits(offset, size, variable.size))
    misuse(access, {variable.address + offset, size});
  return variable.address + offset;
}

}  // namespace

CopyOp copy_operation(Address to, Address from, std::size_t size, CopyKind kind) {
  return copy_between({nullptr, {to, size}, {}, writes_device(kind)},
                      {nullptr, {from, size}, {}, reads_device(kind)}, {size});
}

CopyOp copy_operation(const abi::BatchCopy3D& copy) {
  const auto array_of = [](const abi::BatchCopyEnd& end) -> const void* {
    require(end.type == end.kPointer || end.type == end.kArray);
    return end.type == end.kArray ? pointer_to(end.pointer) : nullptr;
  };
  const std::size_t element =
      std::max(element_size(array_of(copy.to)), element_size(array_of(copy.from)));
  const auto plain = [&](const abi::BatchCopyEnd& end) -> abi::CopyEnd {
    if (end.type == end.kArray) return {array_of(end), end.place, {}};
    const std::size_t pitch = (end.place.x != 0 ? end.place.x : copy.extent.x) * element;
    return {
        nullptr, {}, {end.pointer, pitch, pitch, end.place.y != 0 ? end.place.y : copy.extent.y}};
  };
  require(copy.extent.x != 0 && copy.extent.y != 0 && copy.extent.z != 0);
  return copy_operation(
      abi::Copy3D{plain(copy.from), plain(copy.to), copy.extent, CopyKind::inferred});
}

CopyOp copy_operation(const abi::Copy3D& copy) {
  const std::size_t element = std::max(element_size(copy.to.array), element_size(copy.from.array));
  return copy_between(end_of(copy.to, writes_device(copy.kind)),
                      end_of(copy.from, reads_device(copy.kind)),
                      {copy.extent.x * element, copy.extent.y, copy.extent.z});
}

CopyOp copy_operation(const abi::DriverCopy3D& copy) {
  return copy_between(end_of(copy.to, copy.extent), end_of(copy.from, copy.extent),
                      {copy.extent.x, copy.extent.y, copy.extent.z});
}

CopyOp copy_to_symbol(const void* symbol, Address from, std::size_t size, std::size_t offset,
                      CopyKind kind) {
  const Address to = in_symbol(symbol, offset, size, Use::write);
  require(writes_device(kind) || kind == CopyKind::inferred, Status::invalid_copy_direction);
  return copy_operation(to, from, size, kind);
}

CopyOp copy_from_symbol(Address to, const void* symbol, std::size_t size, std::size_t offset,
                        CopyKind kind) {
  const Address from = in_symbol(symbol, offset, size, Use::read);
  require(reads_device(kind) || kind == CopyKind::inferred, Status::invalid_copy_direction);
  return copy_operation(to, from, size, kind);
}

wire::Fill fill_operation(wire::Place to, wire::Extent extent, std::uint32_t value,
                          unsigned element_size) {
  current_context();
  require(element_size == 1 || element_size == 2 || element_size == 4);
  if (extent.width == 0 || extent.height == 0 || extent.depth == 0) return {};
  require(to.address % element_size == 0);
  require(extent.height == 1 || (extent.width <= to.row_pitch && to.row_pitch % element_size == 0));
  check_range({to.address, span_of(to, extent)}, Use::write);
  return {to, extent, value & (~0U >> (32 - 8 * element_size)), element_size};
}

wire::Fill fill_operation(const abi::Memset& memset) {
  std::size_t width = 0;
  require(!__builtin_mul_overflow(memset.width, memset.element_size, &width));
  return fill_operation({memset.to, memset.pitch}, {width, memset.height}, memset.value,
                        memset.element_size);
}

AllocateOp allocate_operation(std::size_t size, int device) {
  require(size != 0);
  return {std::make_shared<GraphMemory>(allocate({.size = size,
                                                  .kind = MemoryKind::graph,
                                                  .owner = Allocation::Owner::graph,
                                                  .context = &current_context(),
                                                  .device = checked_device(device)}))};
}

FreeOp free_operation(Address address) {
  const Allocation* allocation = allocation_at(address);
  require(allocation != nullptr && allocation->address == address &&
          allocation->kind == MemoryKind::graph);
  return {address};
}

}  // namespace warpstep::client
