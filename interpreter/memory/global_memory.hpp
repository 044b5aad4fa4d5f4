// The allocations that all GPUs of a process share, and the host pages behind them.
#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "interpreter/base/ids.hpp"

namespace warpstep {

enum class MemoryKind : std::uint8_t {
  device,
  array,
  pinned,
  managed,
  registered,  // pages that the program already owned
  variable,    // a module's .global variable
  constant,    // a module's .const variable
  heap,        // from malloc in device code
  internal,    // descriptors and other bookkeeping
};

struct Allocation {
  Address address = 0;
  std::uint64_t size = 0;
  MemoryKind kind = MemoryKind::device;
  int ordinal = 0;
  /// A variable's PTX name.
  std::string name;
  HostSite site = 0;
  /// Where its first byte lies in GlobalMemory::shared_file(), if the program can map it.
  std::optional<std::uint64_t> file_offset;
  std::byte* bytes = nullptr;

  [[nodiscard]] bool holds(Address at, std::uint64_t length) const {
    return at - address <= size && length <= size - (at - address);
  }
};

/// The bytes of an allocation, which stay while any process of this service has them.
struct SharedPages;

/// The addresses under some allocations, and the pages that they show.
struct Mapping {
  Address address = 0;
  std::uint64_t size = 0;
  /// Names the pages. Only in the reservation arena do several mappings show the same ones.
  std::uint64_t pages = 0;
  /// The size of all those pages, and where this mapping starts in them.
  std::uint64_t pages_size = 0;
  std::uint64_t skip = 0;
  /// Small allocations share it, and it outlasts them until the next pool is made.
  bool is_pool = false;

  friend bool operator==(const Mapping&, const Mapping&) = default;
};

struct AllocationRequest {
  std::uint64_t size = 0;
  MemoryKind kind = MemoryKind::device;
  int ordinal = 0;
  std::string name;
  HostSite site = 0;
  std::uint64_t alignment = 512;
  /// For registered memory, reserved address ranges and restored captures. It must be free.
  std::optional<Address> address;
  /// Show the same pages as the allocation that holds this address. Both must lie in the
  /// reservation arena.
  std::optional<Address> alias_of;
  /// Show these, which must be as large. Pages from the reservation arena need an address there.
  std::shared_ptr<const SharedPages> borrowed;
  /// To repeat an allocation at its `address`: the mapping that it lay in. No other process can
  /// map pages that are made so.
  std::optional<Mapping> mapping;
};

/// A range that a kernel can touch without a fault. Like a GPU's pages, it reaches somewhat past
/// the allocations in it.
struct MappedRange {
  Address address = 0;
  std::uint64_t size = 0;
  std::byte* bytes = nullptr;
};

/// New allocations read as zeros and have gaps between them. A freed address is not used again
/// until the arena is exhausted. Pinned, managed and registered allocations have pages of their
/// own in the shared file, so that the program can map and protect each alone.
class GlobalMemory {
 public:
  explicit GlobalMemory(std::uint64_t capacity_per_gpu);
  GlobalMemory(const GlobalMemory&) = delete;
  GlobalMemory& operator=(const GlobalMemory&) = delete;
  ~GlobalMemory();

  /// Null when the GPU's or the host's memory is exhausted, or the requested address is taken.
  const Allocation* allocate(const AllocationRequest& request);
  /// False unless an allocation starts at `address`.
  bool free(Address address);
  /// For another GlobalMemory to borrow the allocation that starts at `address`.
  [[nodiscard]] std::shared_ptr<const SharedPages> lend(Address address);
  /// Whether another process may write to the mapped range that holds `address`.
  [[nodiscard]] bool is_shared(Address address) const;

  /// The live allocation that holds `address`.
  [[nodiscard]] const Allocation* find(Address address) const;
  [[nodiscard]] const std::map<Address, Allocation>& allocations() const { return allocations_; }
  /// Empty where nothing is mapped.
  [[nodiscard]] MappedRange mapped_range(Address address) const;
  /// The bytes, if all are mapped; else null.
  [[nodiscard]] std::byte* bytes_at(Address address, std::uint64_t size) const;

  /// Empty where nothing is mapped.
  [[nodiscard]] Mapping mapping_at(Address address) const;
  /// In the order of their addresses.
  [[nodiscard]] std::vector<Mapping> mappings() const;
  /// Whether freeing the allocation at `address` would end its mapping.
  [[nodiscard]] bool is_last_in_mapping(Address address) const;
  /// Takes on another memory's layout. The pages that both layouts have keep their bytes, and the
  /// others are zero. Throws std::bad_alloc.
  void imitate(const std::vector<Mapping>& mappings,
               const std::map<Address, Allocation>& allocations);
  /// From now on it chooses only addresses above this one, in that one's arena.
  void stay_above(Address address);
  void swap(GlobalMemory& other) noexcept;

  [[nodiscard]] std::uint64_t capacity() const { return capacity_; }
  [[nodiscard]] std::uint64_t bytes_used(int ordinal) const;
  /// A memfd that stays open as long as this object lives.
  [[nodiscard]] int shared_file() const;

 private:
  class Segments;
  std::unique_ptr<Segments> segments_;
  std::map<Address, Allocation> allocations_;
  std::map<int, std::uint64_t> used_;
  std::uint64_t capacity_;
};

}  // namespace warpstep
