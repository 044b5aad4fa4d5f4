#pragma once

#include <array>
#include <bitset>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <unordered_map>

#include "interpreter/execution/observer.hpp"
#include "interpreter/memory/global_memory.hpp"

namespace warpstep::gdb {

/// What global memory held before it was first written, since some moment.
class Journal {
 public:
  /// Call before the bytes change.
  void save(const GlobalMemory& memory, Address address, std::uint64_t size) {
    // Most stores fall in the page of the one before.
    if (address - recent_ < kPageSize && address + size - recent_ <= kPageSize) return;
    save_pages(memory, address, size);
  }

  /// For those of its bytes that it writes in global memory.
  void save(const GlobalMemory& memory, const MemoryAccess& access) {
    if (access.mode.space != ptx::Space::global || access.mode.kind == AccessKind::load) return;
    for (const unsigned lane : EachLane{access.lanes})
      save(memory, access.address(lane), access.mode.size);
  }

  /// Puts the old contents back, and starts afresh.
  void undo(const GlobalMemory& memory);
  /// Takes over the journal that began when this one ended.
  void absorb(Journal later);
  [[nodiscard]] std::uint64_t bytes() const { return pages_.size() * sizeof(Page); }

  static constexpr std::uint64_t kPageSize = 4096;

 private:
  static constexpr Address kNoPage = Address{1} << 63;

  struct Page {
    std::array<std::byte, kPageSize> old;
    /// Where the host can write too, only the bytes that the device wrote are ever put back.
    std::unique_ptr<std::bitset<kPageSize>> written;
  };

  void save_pages(const GlobalMemory& memory, Address address, std::uint64_t size);

  std::unordered_map<Address, Page> pages_;
  /// A page that is saved whole.
  Address recent_ = kNoPage;
};

}  // namespace warpstep::gdb
