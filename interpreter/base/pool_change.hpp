// What a program's own allocator tells of the buffers that it cuts from larger allocations.
#pragma once

#include "interpreter/base/ids.hpp"

namespace warpstep {

/// A heap is a range that may be touched only in its buffers. It may lie in a buffer of another.
struct PoolChange {
  enum class Kind : std::uint8_t {
    add_heap,
    remove_heap,
    reset_heap,  // frees all its buffers
    add_buffer,
    remove_buffer,
    resize_buffer,
    name_buffer,
    mark_written,  // any range, which then counts as initialised
  };
  Kind kind = Kind::add_heap;
  HostSite site = 0;
  Address address = 0;
  /// A heap is known by its whole range, and a buffer by its address.
  std::uint64_t size = 0;
};

}  // namespace warpstep
