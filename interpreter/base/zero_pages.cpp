#include "interpreter/base/zero_pages.hpp"

#include <sys/mman.h>

namespace warpstep {

std::shared_ptr<std::byte> zero_pages(std::uint64_t size) {
  void* bytes = mmap(nullptr, size, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (bytes == MAP_FAILED) throw std::bad_alloc();
  return {static_cast<std::byte*>(bytes), [size](std::byte* start) { munmap(start, size); }};
}

}  // namespace warpstep
