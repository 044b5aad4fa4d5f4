// Memory off the program's heap, for what is read while pages of that heap are protected.
#pragma once

#include <sys/mman.h>

#include <cstddef>
#include <new>
#include <vector>

namespace warpstep::client {

/// Each block is a mapping of its own, so it suits a few containers that keep their capacity.
template <class T>
struct MappingAllocator {
  using value_type = T;  // NOLINT(readability-identifier-naming)

  MappingAllocator() = default;
  template <class Other>
  explicit MappingAllocator(const MappingAllocator<Other>& /*other*/) {}

  T* allocate(std::size_t count) {
    void* block = mmap(nullptr, count * sizeof(T), PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (block == MAP_FAILED) throw std::bad_alloc();
    return static_cast<T*>(block);
  }
  void deallocate(T* block, std::size_t count) { munmap(block, count * sizeof(T)); }

  friend bool operator==(const MappingAllocator&, const MappingAllocator&) = default;
};

template <class T>
using PrivateVector = std::vector<T, MappingAllocator<T>>;

}  // namespace warpstep::client
