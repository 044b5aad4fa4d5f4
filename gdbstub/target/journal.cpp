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
    auto found = pages_.find(start);
    if (found == pages_.end()) {
      const std::byte* bytes = memory.bytes_at(start, kPageSize);
      if (bytes == nullptr) continue;
      found = pages_.try_emplace(start).first;
      std::memcpy(found->second.old.data(), bytes, kPageSize);
    }
    if (is_in_device_arena(start)) {
      recent_ = start;
      continue;
    }
    Page& page = found->second;
    if (!page.written) page.written = std::make_unique<std::bitset<kPageSize>>();
    const std::byte* bytes = memory.bytes_at(start, kPageSize);
    for (std::uint64_t at = offset; bytes != nullptr && at < offset + count; ++at) {
      if (!page.written->test(at)) page.old[at] = bytes[at];
      page.written->set(at);
    }
  }
}

void Journal::undo(const GlobalMemory& memory) {
  for (const auto& [start, page] : pages_) {
    std::byte* bytes = memory.bytes_at(start, kPageSize);
    if (bytes == nullptr) continue;
    if (!page.written) std::memcpy(bytes, page.old.data(), kPageSize);
    for (std::uint64_t at = 0; page.written && at < kPageSize; ++at) {
      if (page.written->test(at)) bytes[at] = page.old[at];
    }
  }
  *this = {};
}

void Journal::absorb(Journal later) {
  pages_.merge(later.pages_);
  for (const auto& [start, newer] : later.pages_) {
    Page& page = pages_.at(start);
    for (std::uint64_t at = 0; newer.written && at < kPageSize; ++at) {
      if (newer.written->test(at) && !page.written->test(at)) page.old[at] = newer.old[at];
    }
    if (newer.written) *page.written |= *newer.written;
  }
}

}  // namespace warpstep::gdb
