// The structures of NVTX's memory extension, and of the way that a tool attaches to it.
#pragma once

#include <cstddef>
#include <cstdint>

#include "interpreter/base/ids.hpp"

namespace warpstep::client::nvtx {

inline constexpr std::uint16_t kMemoryModule = 1;
inline constexpr std::uint16_t kMemoryCompatibility = 0x0102;
inline constexpr std::uint32_t kSuballocator = 1;
inline constexpr std::uint32_t kVirtualAddress = 1;
inline constexpr std::uint32_t kAscii = 1;

/// Each function's place in the module's table.
enum Slot : std::uint8_t {
  kHeapRegister,
  kHeapUnregister,
  kHeapReset,
  kRegionsRegister,
  kRegionsResize,
  kRegionsUnregister,
  kRegionsName,
  kMarkInitialized = 16,
};

struct Segment {
  std::size_t id;
  std::size_t slot_count;
  void** slots;
};

struct ModuleInfo {
  std::uint16_t version;
  std::uint16_t struct_size;
  std::uint16_t module;
  std::uint16_t compatibility;
  std::size_t segment_count;
  Segment* segments;
};

struct Range {
  std::size_t size;
  Address address;
};

/// The end of most batches. Elements may grow in later versions, so their size is given.
template <class Element>
struct Array {
  std::size_t count;
  std::size_t stride;
  const std::byte* first;
};

struct Heap {
  std::uint16_t compatibility;
  std::uint16_t struct_size;
  std::uint32_t reserved;
  std::uint32_t usage;
  std::uint32_t type;
  std::size_t range_size;
  const Range* range;
};

struct NewRegions {
  std::uint16_t compatibility;
  std::uint16_t struct_size;
  std::uint32_t type;
  Address heap;
  Array<Range> ranges;
  Address* handles;
};

struct Name {
  std::uint32_t reference_type;
  std::uint32_t type;
  Address region;
  const char* text;
};

template <class Element>
struct Batch {
  std::uint16_t compatibility;
  std::uint16_t struct_size;
  std::uint32_t type;
  Array<Element> elements;
};

}  // namespace warpstep::client::nvtx
