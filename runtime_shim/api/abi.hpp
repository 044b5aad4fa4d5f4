// The public structs of the two APIs, under our own names, so that warpstep builds without the CUDA
// toolkit. A struct may stop before reserved fields. tests/shim compares each with NVIDIA's.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace warpstep::client::abi {

using Pointer = std::uint64_t;

struct Dim3 {
  std::uint32_t x, y, z;
};

/// Also a cudaPos.
struct Extent {
  std::size_t x, y, z;
};

struct PitchedPointer {
  Pointer pointer;
  std::size_t pitch, width, height;
};

enum class CopyKind : unsigned {
  host_to_host,
  host_to_device,
  device_to_host,
  device_to_device,
  inferred
};

struct CopyEnd {
  const void* array;
  Extent position;
  PitchedPointer memory;
};

struct Copy3D {
  CopyEnd from, to;
  Extent extent;
  CopyKind kind;
};

struct BatchCopyEnd {
  enum Type : int { kPointer = 1, kArray };
  Type type;
  /// Or an array.
  Pointer pointer;
  /// In an array the position. Else the elements of a row, the rows of a slice, and a hint.
  Extent place;
};

struct BatchCopy3D {
  BatchCopyEnd from, to;
  Extent extent;
  int order;
  unsigned flags;
};

struct PeerCopy3D {
  CopyEnd from;
  int from_device;
  CopyEnd to;
  int to_device;
  Extent extent;
};

enum class MemoryType : int { unknown, host, device, array, unified };

struct DriverCopyEnd2D {
  std::size_t x, y;
  MemoryType type;
  Pointer host, device;
  const void* array;
  std::size_t pitch;
};

struct DriverCopy2D {
  DriverCopyEnd2D from, to;
  std::size_t width, height;
};

struct DriverCopyEnd3D {
  Extent position;
  std::size_t level;
  MemoryType type;
  Pointer host, device;
  const void* array;
  const void* context;
  std::size_t pitch, height;
};

struct DriverCopy3D {
  DriverCopyEnd3D from, to;
  Extent extent;
};

struct Memset {
  Pointer to;
  std::size_t pitch;
  unsigned value, element_size;
  std::size_t width, height;
};

struct Location {
  enum Type : int { kNone, kDevice, kHost, kHostNuma, kCurrentNuma };
  Type type;
  int id;
};

struct Access {
  Location location;
  int flags;
};

/// Also the start of a CUmemAllocationProp.
struct PoolProperties {
  int type;
  int handle_types;
  Location location;
  const void* security;
  std::size_t most_bytes;
};

struct AllocationProperties {
  int type;
  int handle_types;
  Location location;
  const void* windows_data;
  /// Compression and other hints.
  std::uint64_t flags;
};

struct PointerAttributes {
  int type;
  int device;
  Pointer on_device, on_host;
};

struct LaunchAttribute {
  enum Id : int {
    kAccessPolicy = 1,
    kCooperative = 2,
    kSynchronizationPolicy = 3,
    kClusterDimension = 4,
    kProgrammaticSerialization = 6,
    kProgrammaticEvent = 7,
    kPriority = 8,
    kDomainMap = 9,
    kDomain = 10,
    kCompletionEvent = 12,
    kDeviceUpdatable = 13,
    kLinkScheduling = 16,
    kClusterMode = 17,
    kSharedMode = 18,
    kLastId = kSharedMode,
  };
  Id id;
  alignas(8) std::array<std::byte, 64> value;
};

struct AccessPolicy {
  Pointer start;
  std::size_t size;
  float hit_ratio;
  int on_hit, on_miss;
};

template <class SharedBytes>
struct LaunchConfig {
  Dim3 grid, block;
  SharedBytes dynamic_shared;
  const void* stream;
  const LaunchAttribute* attributes;
  unsigned attribute_count;
};

struct FunctionAttributes {
  std::size_t shared, constant, local;
  /// In the order of kRuntimeFunctionAttributes.
  std::array<int, 15> values;
};

struct KernelNode {
  const void* function;
  Dim3 grid, block;
  unsigned dynamic_shared;
  void** arguments;
  void** extra;
};

struct DriverKernelNode {
  KernelNode common;
  /// Used where `function` is null.
  const void* kernel;
  const void* context;
};

struct AllocateNode {
  PoolProperties pool;
  std::array<std::byte, 56> reserved;
  const Access* access;
  std::size_t access_count;
  std::size_t size;
  Pointer address;
};

struct ChildNode {
  const void* graph;
  /// Not 0 if the parent takes it over.
  int is_moved;
};

struct ConditionalNode {
  Pointer condition;
  int kind;
  unsigned size;
  void** bodies;
};

enum class NodeType : int {
  kernel,
  copy,
  memset,
  host,
  graph,
  empty,
  wait_event,
  record_event,
  allocate = 10,
  free,
  memory_operations,
  conditional,
};

struct NodeParameters {
  NodeType type;
  std::array<int, 3> reserved;
  /// One of the structs for a node. That of a copy starts 16 bytes in.
  alignas(8) std::array<std::byte, 232> details;
};

struct InstantiateParameters {
  std::uint64_t flags;
  const void* upload_stream;
  const void* error_node;
  int result;
};

struct UpdateResult {
  enum Kind : int {
    kSuccess,
    kTopologyChanged = 2,
    kNodeTypeChanged,
    kParametersChanged = 5,
    kAttributesChanged = 8
  };
  Kind kind;
  const void* node;
  const void* from_node;
};

struct ChannelFormat {
  std::array<int, 4> bits;
  int kind;
};

struct DriverFormat {
  int format;
  unsigned channels;
};

struct DriverArray2D {
  std::size_t width, height;
  DriverFormat format;
};

struct DriverArray3D {
  Extent extent;
  DriverFormat format;
  unsigned flags;
};

template <class Format>
struct Resource {
  enum Kind : int { kArray, kMipmappedArray, kLinear, kPitched };
  Kind kind;
  /// An array's handle, or an address.
  Pointer memory;
  Format format;
  /// In bytes for a linear resource, else in texels.
  std::size_t width;
  std::size_t height, pitch;
};

struct ResourceView {
  int format;
  Extent extent;
  unsigned first_level, last_level, first_layer, last_layer;
};

struct Mipmapping {
  unsigned anisotropy;
  int filter;
  float bias, least_level, most_level;
};

struct Texture {
  std::array<int, 3> address_modes;
  int filter, read_mode, srgb;
  std::array<std::uint32_t, 4> border;
  int normalized_coordinates;
  Mipmapping mipmapping;
  int disable_trilinear_optimization, seamless_cubemap;
};

struct DriverTexture {
  std::array<int, 3> address_modes;
  int filter;
  unsigned flags;
  Mipmapping mipmapping;
  std::array<std::uint32_t, 4> border;
};

}  // namespace warpstep::client::abi
