#include "interpreter/checks/base/zeroed_array.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <new>

namespace warpstep::checks {
namespace {

constexpr std::size_t kLeastMappedBytes = std::size_t{1} << 17;

void* checked(void* memory) {
  if (memory == nullptr || memory == MAP_FAILED) throw std::bad_alloc();
  return memory;
}

void* allocate_zeroed(std::size_t bytes) {
  if (bytes < kLeastMappedBytes) return checked(std::calloc(bytes + 1, 1));
  void* memory = checked(mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                              MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0));
  madvise(memory, bytes, MADV_NOHUGEPAGE);
  return memory;
}

}  // namespace

void* resize_zeroed(void* memory, std::size_t old_bytes, std::size_t bytes) {
  if (old_bytes >= kLeastMappedBytes && bytes > old_bytes) {
    return checked(mremap(memory, old_bytes, bytes, MREMAP_MAYMOVE));
  }
  void* resized = allocate_zeroed(bytes);
  if (memory != nullptr) std::memcpy(resized, memory, std::min(old_bytes, bytes));
  free_zeroed(memory, old_bytes);
  return resized;
}

void free_zeroed(void* memory, std::size_t bytes) {
  if (bytes < kLeastMappedBytes) {
    std::free(memory);
  } else {
    munmap(memory, bytes);
  }
}

}  // namespace warpstep::checks
