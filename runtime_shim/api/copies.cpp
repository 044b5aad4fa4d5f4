// Copies and fills.
#include "runtime_shim/api/arrays.hpp"
#include "runtime_shim/api/call.hpp"
#include "runtime_shim/api/operations.hpp"
#include "runtime_shim/client/capture.hpp"

namespace warpstep::client {
namespace {

using abi::CopyKind;
using abi::MemoryType;
using std::size_t;

bool host_sees(const wire::Place& place) {
  const Allocation* allocation = allocation_at(place.address);
  return allocation == nullptr || allocation->is_host_visible();
}

bool is_host_memory(const wire::Place& place) {
  const Allocation* allocation = allocation_at(place.address);
  return allocation == nullptr || allocation->is_host_memory();
}

/// A call without Async waits only if the host could otherwise tell, or has asked for it.
bool makes_host_wait(const wire::Place& place) {
  return host_sees(place) || allocation_at(place.address)->is_synchronous ||
         (current_context().flags & Context::kSynchronousMemory) != 0;
}

bool host_waits(const CopyOp& copy) {
  return makes_host_wait(copy.to.place) || makes_host_wait(copy.from.place);
}

bool host_waits(const wire::Fill& fill) { return makes_host_wait(fill.to); }

/// Such a call returns once the bytes are staged. An H100 lets other streams overtake the copy only
/// if it is larger than this.
bool returns_early(const CopyOp& copy) {
  constexpr std::uint64_t kLargestInOrder = std::uint64_t{64} << 10;
  return copy.from.is_pageable && !makes_host_wait(copy.to.place) &&
         (copy.extent.bytes() > kLargestInOrder || service().settings().is_strict);
}

bool returns_early(const wire::Fill& /*fill*/) { return false; }

/// In the legacy stream, a copy between devices takes its turn in those of both as well.
std::vector<Context*> other_contexts(const CopyOp& copy, const Stream& stream) {
  std::vector<Context*> others;
  for (const CopySide* side : {&copy.to, &copy.from}) {
    const Allocation* allocation = allocation_at(side->place.address);
    if (!stream.is_legacy || allocation == nullptr || allocation->is_host_visible()) continue;
    Context* owner = allocation->context;
    if (owner == nullptr && allocation->device != stream.context->device) {
      owner = &primary_context(allocation->device);
    }
    if (owner != nullptr && owner != stream.context && owner->is_active) others.push_back(owner);
  }
  return others;
}

void join(const Stream& later, const Stream& earlier) {
  const WorkId mark = Queue(earlier).submit(wire::Marker{});
  Queue queue(later);
  queue.follow(mark);
  queue.submit(wire::Marker{});
}

void start(Stream& stream, const wire::Fill& fill) { enqueue(stream, fill); }

void start(Stream& stream, const CopyOp& copy) {
  const std::vector<Context*> others = other_contexts(copy, stream);
  for (Context* other : others) join(stream, legacy_stream(*other));
  enqueue(stream, copy);
  for (Context* other : others) join(legacy_stream(*other), stream);
  // The CPU makes a copy within host memory, even one that is called Async.
  if (is_host_memory(copy.to.place) && is_host_memory(copy.from.place) &&
      !stream.captured.capture) {
    Queue(stream).finish();
  }
}

/// The two calls that each description of a copy or a fill has.
template <auto describe>
struct Forms;

template <class Op, class... Parameters, Op (*describe)(Parameters...)>
struct Forms<describe> {
  static void in_stream(Parameters... arguments, Stream& stream) {
    const Op operation = describe(arguments...);
    if (operation.extent.width != 0) start(stream, operation);
  }

  static void outside_captures(Parameters... arguments, Stream& stream) {
    refuse_if_captured(stream.captured, Status::capture_unsupported);
    in_stream(arguments..., stream);
  }

  static void blocking(Parameters... arguments) {
    const Op operation = describe(arguments...);
    if (operation.extent.width == 0) return;
    Stream& stream = stream_for(nullptr);
    const bool waits = host_waits(operation) && !stream.captured.capture;
    // Waiting first keeps the service from having to hold all of a large upload.
    if (waits) Queue(stream).finish();
    start(stream, operation);
    if (!waits) return;
    std::optional<Raised> unseen;
    if (returns_early(operation)) unseen.emplace(this_thread().waits_unseen);
    Queue(stream).finish();
  }
};

template <auto describe>
Call blocking(const char* names) {
  return call<Forms<describe>::blocking>(names);
}

template <auto describe>
Call in_stream(const char* names) {
  return call<Forms<describe>::in_stream>(names);
}

CopyOp linear(Address to, Address from, size_t size, CopyKind kind) {
  return copy_operation(to, from, size, kind);
}

template <CopyKind kind>
CopyOp directed(Address to, Address from, size_t size) {
  return copy_operation(to, from, size, kind);
}

CopyOp between_devices(Address to, int to_device, Address from, int from_device, size_t size) {
  checked_device(to_device);
  checked_device(from_device);
  return directed<CopyKind::device_to_device>(to, from, size);
}

CopyOp between_contexts(Address to, const Context& /*to_context*/, Address from,
                        const Context& /*from_context*/, size_t size) {
  return directed<CopyKind::device_to_device>(to, from, size);
}

CopyOp box(const abi::Copy3D& copy) { return copy_operation(copy); }
CopyOp driver_box(const abi::DriverCopy3D& copy) { return copy_operation(copy); }

CopyOp box_between_devices(const abi::PeerCopy3D& copy) {
  checked_device(copy.to_device);
  checked_device(copy.from_device);
  return box({copy.from, copy.to, copy.extent, CopyKind::device_to_device});
}

CopyOp rows(Address to, size_t to_pitch, Address from, size_t from_pitch, size_t width,
            size_t height, CopyKind kind) {
  if (height == 1 && to_pitch == 0) to_pitch = width;
  if (height == 1 && from_pitch == 0) from_pitch = width;
  return box(
      {{nullptr, {}, {from, from_pitch}}, {nullptr, {}, {to, to_pitch}}, {width, height, 1}, kind});
}

CopyOp driver_rows(const abi::DriverCopy2D& copy) {
  const auto widen = [](const abi::DriverCopyEnd2D& end) -> abi::DriverCopyEnd3D {
    return {{end.x, end.y, 0}, 0, end.type, end.host, end.device, end.array, nullptr, end.pitch};
  };
  return driver_box({widen(copy.from), widen(copy.to), {copy.width, copy.height, 1}});
}

abi::DriverCopyEnd2D in_array(const Array& array, size_t x, size_t y) {
  return {x, y, MemoryType::array, 0, 0, &array};
}

abi::DriverCopyEnd2D in_memory(Address address, size_t pitch, CopyKind kind, CopyKind with_host) {
  require(kind == with_host || kind == CopyKind::device_to_device || kind == CopyKind::inferred,
          Status::invalid_copy_direction);
  const bool is_on_device = kind == CopyKind::device_to_device;
  return {0,       0,    is_on_device ? MemoryType::device : MemoryType::unified, 0, address,
          nullptr, pitch};
}

CopyOp rows_to_array(const Array& to, size_t x, size_t y, Address from, size_t pitch, size_t width,
                     size_t height, CopyKind kind) {
  return driver_rows(
      {in_memory(from, pitch, kind, CopyKind::host_to_device), in_array(to, x, y), width, height});
}

CopyOp rows_from_array(Address to, size_t pitch, const Array& from, size_t x, size_t y,
                       size_t width, size_t height, CopyKind kind) {
  return driver_rows(
      {in_array(from, x, y), in_memory(to, pitch, kind, CopyKind::device_to_host), width, height});
}

CopyOp rows_between_arrays(const Array& to, size_t to_x, size_t to_y, const Array& from,
                           size_t from_x, size_t from_y, size_t width, size_t height) {
  return driver_rows({in_array(from, from_x, from_y), in_array(to, to_x, to_y), width, height});
}

Address at(const Array& array, size_t x, size_t y = 0) {
  require(x < array.image.row_bytes() && y < array.image.rows());
  return array.image.address + y * array.image.row_bytes() + x;
}

CopyOp to_array(const Array& to, size_t x, size_t y, Address from, size_t size, CopyKind kind) {
  return linear(at(to, x, y), from, size, kind);
}

CopyOp from_array(Address to, const Array& from, size_t x, size_t y, size_t size, CopyKind kind) {
  return linear(to, at(from, x, y), size, kind);
}

CopyOp between_arrays(const Array& to, size_t to_x, size_t to_y, const Array& from, size_t from_x,
                      size_t from_y, size_t size) {
  return linear(at(to, to_x, to_y), at(from, from_x, from_y), size, CopyKind::inferred);
}

CopyOp to_row(const Array& to, size_t x, Address from, size_t size) {
  return to_array(to, x, 0, from, size, CopyKind::inferred);
}

CopyOp from_row(Address to, const Array& from, size_t x, size_t size) {
  return from_array(to, from, x, 0, size, CopyKind::inferred);
}

CopyOp between_rows(const Array& to, size_t to_x, const Array& from, size_t from_x, size_t size) {
  return between_arrays(to, to_x, 0, from, from_x, 0, size);
}

void copy_batch(const Address* to, const Address* from, const size_t* sizes, size_t count,
                const void* /*attributes*/, const void* /*indices*/, size_t /*attribute_count*/,
                Stream& stream) {
  require(to != nullptr && from != nullptr && sizes != nullptr && !stream.is_legacy);
  for (size_t i = 0; i < count; ++i)
    enqueue(stream, directed<CopyKind::inferred>(to[i], from[i], sizes[i]));
}

void copy_with_attributes(Address to, Address from, size_t size, const std::byte& attributes,
                          Stream& stream) {
  copy_batch(&to, &from, &size, 1, &attributes, nullptr, 1, stream);
}

void copy_boxes(size_t count, const abi::BatchCopy3D& first, std::uint64_t flags, Stream& stream) {
  require(flags == 0 && !stream.is_legacy);
  for (const abi::BatchCopy3D& copy : std::span(&first, count))
    enqueue(stream, copy_operation(copy));
}

void copy_one_box(const abi::BatchCopy3D& copy, std::uint64_t flags, Stream& stream) {
  copy_boxes(1, copy, flags, stream);
}

template <unsigned element_size>
wire::Fill fill_rows(Address to, size_t pitch, unsigned value, size_t width, size_t height) {
  return fill_operation({to, pitch, value, element_size, width, height});
}

template <unsigned element_size>
wire::Fill fill(Address to, unsigned value, size_t count) {
  return fill_rows<element_size>(to, 0, value, count, 1);
}

wire::Fill fill_box(abi::PitchedPointer to, unsigned value, abi::Extent extent) {
  require(extent.z <= 1 || (extent.x <= to.pitch && extent.y <= to.height));
  return fill_operation({to.pointer, to.pitch, to.pitch * to.height},
                        {extent.x, extent.y, extent.z}, value, 1);
}

}  // namespace

Calls copy_calls() {
  return {
      blocking<linear>("cudaMemcpy"),
      in_stream<linear>("cudaMemcpyAsync"),
      blocking<directed<CopyKind::inferred>>("cuMemcpy"),
      in_stream<directed<CopyKind::inferred>>("cuMemcpyAsync"),
      blocking<directed<CopyKind::host_to_device>>("cuMemcpyHtoD_v2"),
      in_stream<directed<CopyKind::host_to_device>>("cuMemcpyHtoDAsync_v2"),
      blocking<directed<CopyKind::device_to_host>>("cuMemcpyDtoH_v2"),
      in_stream<directed<CopyKind::device_to_host>>("cuMemcpyDtoHAsync_v2"),
      blocking<directed<CopyKind::device_to_device>>("cuMemcpyDtoD_v2"),
      in_stream<directed<CopyKind::device_to_device>>("cuMemcpyDtoDAsync_v2"),
      blocking<copy_to_symbol>("cudaMemcpyToSymbol"),
      in_stream<copy_to_symbol>("cudaMemcpyToSymbolAsync"),
      blocking<copy_from_symbol>("cudaMemcpyFromSymbol"),
      in_stream<copy_from_symbol>("cudaMemcpyFromSymbolAsync"),
      blocking<between_devices>("cudaMemcpyPeer"),
      call<Forms<between_devices>::outside_captures>("cudaMemcpyPeerAsync"),
      blocking<between_contexts>("cuMemcpyPeer"),
      call<Forms<between_contexts>::outside_captures>("cuMemcpyPeerAsync"),
      blocking<rows>("cudaMemcpy2D"),
      in_stream<rows>("cudaMemcpy2DAsync"),
      blocking<driver_rows>("cuMemcpy2D_v2 cuMemcpy2DUnaligned_v2"),
      in_stream<driver_rows>("cuMemcpy2DAsync_v2"),
      blocking<box>("cudaMemcpy3D"),
      in_stream<box>("cudaMemcpy3DAsync"),
      blocking<box_between_devices>("cudaMemcpy3DPeer"),
      in_stream<box_between_devices>("cudaMemcpy3DPeerAsync"),
      blocking<driver_box>("cuMemcpy3D_v2 cuMemcpy3DPeer"),
      in_stream<driver_box>("cuMemcpy3DAsync_v2 cuMemcpy3DPeerAsync"),
      blocking<rows_to_array>("cudaMemcpy2DToArray"),
      in_stream<rows_to_array>("cudaMemcpy2DToArrayAsync"),
      blocking<rows_from_array>("cudaMemcpy2DFromArray"),
      in_stream<rows_from_array>("cudaMemcpy2DFromArrayAsync"),
      blocking<rows_between_arrays>("cudaMemcpy2DArrayToArray"),
      blocking<to_array>("cudaMemcpyToArray"),
      in_stream<to_array>("cudaMemcpyToArrayAsync"),
      blocking<from_array>("cudaMemcpyFromArray"),
      in_stream<from_array>("cudaMemcpyFromArrayAsync"),
      blocking<between_arrays>("cudaMemcpyArrayToArray"),
      blocking<to_row>("cuMemcpyHtoA_v2 cuMemcpyDtoA_v2"),
      in_stream<to_row>("cuMemcpyHtoAAsync_v2"),
      blocking<from_row>("cuMemcpyAtoH_v2 cuMemcpyAtoD_v2"),
      in_stream<from_row>("cuMemcpyAtoHAsync_v2"),
      blocking<between_rows>("cuMemcpyAtoA_v2"),
      call<copy_batch>("cudaMemcpyBatchAsync@13 cuMemcpyBatchAsync_v2"),
      call<copy_with_attributes>("cudaMemcpyWithAttributesAsync cuMemcpyWithAttributesAsync"),
      call<copy_boxes>("cudaMemcpy3DBatchAsync@13 cuMemcpy3DBatchAsync_v2"),
      call<copy_one_box>("cudaMemcpy3DWithAttributesAsync cuMemcpy3DWithAttributesAsync"),
      blocking<fill<1>>("cudaMemset cuMemsetD8_v2"),
      in_stream<fill<1>>("cudaMemsetAsync cuMemsetD8Async"),
      blocking<fill<2>>("cuMemsetD16_v2"),
      in_stream<fill<2>>("cuMemsetD16Async"),
      blocking<fill<4>>("cuMemsetD32_v2"),
      in_stream<fill<4>>("cuMemsetD32Async"),
      blocking<fill_rows<1>>("cudaMemset2D cuMemsetD2D8_v2"),
      in_stream<fill_rows<1>>("cudaMemset2DAsync cuMemsetD2D8Async"),
      blocking<fill_rows<2>>("cuMemsetD2D16_v2"),
      in_stream<fill_rows<2>>("cuMemsetD2D16Async"),
      blocking<fill_rows<4>>("cuMemsetD2D32_v2"),
      in_stream<fill_rows<4>>("cuMemsetD2D32Async"),
      blocking<fill_box>("cudaMemset3D"),
      in_stream<fill_box>("cudaMemset3DAsync"),
  };
}

}  // namespace warpstep::client
