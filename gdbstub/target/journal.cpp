#include "gdbstub/target/journal.hpp"

#include <algorithm>
#include <cstring>

#include "interpreter/memory/address_map.hpp"

namespace warpstep::gdb {

void Journal::save_pages(const GlobalMemory& memory, Address address, std::uint64_t size) {
  for (std::uint64_t done = 0; done < size;) {
    const std::uint64_t offset = (address + done) % kPageSize;
    const std::uint64_t count = std::min(size - done, kPageSize - offset);
    const Address start = address + done - offset;
    done += count;
    if (is_in_device_arena(start) && !memory.is_shared(start)) {
      const std::byte* bytes = memory.bytes_at(start, kPageSize);
      if (bytes == nullptr) continue;
      const auto [page, is_new] = pages_.try_emplace(start);
      if (is_new) std::memcpy(page->second.old.data(), bytes, kPageSize);
      recent_ = start;
      continue;
    }
    // Of registered memory, only a part of a page may be there.
    const std::byte* bytes = memory.bytes_at(start + offset, count);
    if (bytes == nullptr) continue;
    const auto [entry, is_new] = pages_.try_emplace(start);
    Page& page = entry->second;
    if (is_new) page.written = std::make_unique<std::bitset<kPageSize>>();
    for (std::uint64_t at = offset; page.written && at < offset + count; ++at) {
      if (!page.written->test(at)) page.old[at] = bytes[at - offset];
      page.written->set(at);
    }
  }
}

void Journal::undo(const GlobalMemory& memory) {
  for (const auto& [start, page] : pages_) {
    std::byte* whole = memory.bytes_at(start, kPageSize);
    if (!page.written && whole != nullptr) std::memcpy(whole, page.old.data(), kPageSize);
    for (std::uint64_t at = 0; page.written && at < kPageSize; ++at) {
      if (!page.written->test(at)) continue;
      std::byte* byte = whole != nullptr ? whole + at : memory.bytes_at(start + at, 1);
      if (byte != nullptr) *byte = page.old[at];
    }
  }
  *this = {};
}

void Journal::absorb(Journal later) {
  pages_.merge(later.pages_);
  for (const auto& [start, newer] : later.pages_) {
    Page& page = pages_.at(start);
    if (!page.written) continue;
    for (std::uint64_t at = 0; newer.written && at < kPageSize; ++at) {
      if (newer.written->test(at) && !page.written->test(at)) page.old[at] = newer.old[at];
    }
    if (newer.written) *page.written |= *newer.written;
  }
}

}  // namespace warpstep::gdb
