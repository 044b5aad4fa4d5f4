#include "interpreter/checks/shadow/host_pages.hpp"

#include <bit>

namespace warpstep::checks {
namespace {

constexpr std::uint64_t kPageSize = 4096;

void define_page(Region& region, std::uint64_t offset) {
  const std::uint64_t first = offset - offset % kPageSize;
  const std::uint64_t size = region.object->size;
  if (first < size) region.defined.define(first, std::min(kPageSize, size - first));
}

}  // namespace

void HostPages::define_written(Region& region, std::uint64_t offset, std::uint64_t length) {
  constexpr std::uint64_t kWindow = 64 * kPageSize;
  const std::uint64_t end = offset + length;
  for (std::uint64_t window = offset - offset % kWindow; window < end; window += kWindow) {
    std::uint64_t pages = touched_(region.object->address + window);
    for (; pages != 0; pages &= pages - 1) {
      define_page(region, window + std::countr_zero(pages) * kPageSize);
    }
  }
  if (region.defined.all(offset, length)) return;
  // Swapping takes a page out of the host's tables, but what it has written is still there.
  for (std::uint64_t at = offset; at < end; ++at) {
    if (region.bytes[at] != std::byte{} && region.defined.undefined(at, 1) != 0) {
      define_page(region, at);
    }
  }
}

}  // namespace warpstep::checks
