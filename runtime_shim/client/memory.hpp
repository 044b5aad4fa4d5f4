// The client's record of allocations, by which it tells what a pointer is without asking.
#pragma once

#include <map>
#include <set>

#include "runtime_shim/client/object.hpp"

namespace warpstep::client {

using wire::MemoryKind;

inline constexpr std::uint64_t kPageSize = 4096;

/// A device's number, or one of these.
inline constexpr int kHostDevice = -1;
inline constexpr int kNoDevice = -2;

struct Pool;

/// What cudaMemAdvise and prefetches have said of some pages.
struct Advice {
  bool read_mostly = false;
  int preferred = kNoDevice;
  int prefetched = kNoDevice;
  std::set<int> accessed_by;
};

/// As CUmemAccess_flags.
enum Access : int { kNoAccess = 0, kReadOnly = 1, kReadWrite = 3 };

struct Allocation {
  /// What may free it.
  enum class Owner : std::uint8_t { program, object, module, graph, mapping, lender };

  /// The host has what it can see at the same address.
  Address address = 0;
  std::uint64_t size = 0;
  MemoryKind kind = MemoryKind::device;
  Owner owner = Owner::program;
  std::uint64_t file_offset = 0;
  /// Null for what outlives a reset.
  Context* context = nullptr;
  int device = 0;
  unsigned flags = 0;
  /// Null once the pool is destroyed.
  Pool* pool = nullptr;
  /// For one from a pool, its place in the stream.
  WorkId allocated_by = 0;
  /// For a graph's memory: its allocation has been queued, and no free since.
  bool is_live = false;
  bool has_free_node = false;
  WorkId last_free = 0;
  /// If not 0, it is another process's.
  wire::ExportId borrowed = 0;
  /// Other processes may have a handle for it.
  bool is_lent = false;
  /// For a mapping, by which kinds of handle its pages can be shared.
  int handle_types = 0;
  /// For a module's variable, the contexts that have it: several if it is __managed__. For another
  /// process's memory, how often it has been opened.
  unsigned instances = 1;
  /// CU_POINTER_ATTRIBUTE_SYNC_MEMOPS.
  bool is_synchronous = false;
  std::uint64_t id = 0;
  wire::Permissions permissions;
  /// By the offset from which each holds.
  std::map<std::uint64_t, Advice> advice;

  [[nodiscard]] bool is_host_memory() const {
    return kind == MemoryKind::pinned || kind == MemoryKind::registered;
  }
  /// Whether cudaIpcGetMemHandle takes it.
  [[nodiscard]] bool has_legacy_handle() const {
    return kind == MemoryKind::device && context != nullptr && owner == Owner::program;
  }
  [[nodiscard]] bool is_host_visible() const { return kind >= MemoryKind::managed; }
};

inline Address page_of(Address address) { return address - address % kPageSize; }

/// The pages that hold a range.
inline wire::Range pages_of(wire::Range range) {
  const Address first = page_of(range.address);
  return {first, round_up(range.address + range.size, kPageSize) - first};
}

/// `wanted` gives the size, kind, owner, context and device, and the address if that is fixed.
Allocation& allocate(Allocation wanted, Address alias_of = 0);
/// In the current context.
Allocation& allocate(std::uint64_t size, MemoryKind kind,
                     Allocation::Owner owner = Allocation::Owner::program);
/// For memory that the service allocated by itself.
Allocation& record(Allocation allocation);
/// Leaves the freeing to the service.
void forget(Allocation& allocation);
void release(Allocation& allocation);
void free_allocations_of(const Context& context);

/// By address.
[[nodiscard]] std::map<Address, Allocation>& allocations();
[[nodiscard]] Allocation* allocation_at(Address address);
[[nodiscard]] bool overlaps_allocation(wire::Range range);
/// Whether it lies where warpstep puts allocations.
[[nodiscard]] bool is_device_address(Address address);
/// Refuses a range that does not lie within one allocation which allows the access.
void check_range(wire::Range range, wire::Misuse::Kind access);
/// Refuses the call, as a finding under `check`.
[[noreturn]] void misuse(wire::Misuse::Kind kind, wire::Range range);

/// Says what a device's kernels may do with an allocation.
void permit(Allocation& allocation, int device, int access);
[[nodiscard]] int access_of(const Allocation& allocation, int device);
/// For a context whose visitors have changed.
void update_peer_access(const Context& context);

[[nodiscard]] std::uint64_t bytes_in_use(int device);
[[nodiscard]] bool has_host_visible_memory();

/// Device memory that is freed with the object that holds it.
class OwnedMemory {
 public:
  explicit OwnedMemory(const Allocation& allocation) : address_(allocation.address) {}
  OwnedMemory(const OwnedMemory&) = delete;
  OwnedMemory& operator=(const OwnedMemory&) = delete;
  ~OwnedMemory();

  [[nodiscard]] Address address() const { return address_; }

 private:
  Address address_;
};

}  // namespace warpstep::client
