#include "interpreter/memory/global_memory.hpp"

#include <algorithm>

#include "interpreter/memory/address_map.hpp"
#include "interpreter/memory/segments.hpp"

namespace warpstep {
namespace {

/// A reserved range may show the same memory many times, so its owner keeps the count.
bool takes_gpu_memory(MemoryKind kind, Address address) {
  return kind != MemoryKind::pinned && kind != MemoryKind::managed &&
         kind != MemoryKind::registered && !in_arena(address, kReservationArena);
}

}  // namespace

GlobalMemory::GlobalMemory(std::uint64_t capacity_per_gpu)
    : segments_(std::make_unique<Segments>()), capacity_(capacity_per_gpu) {}

GlobalMemory::~GlobalMemory() = default;

const Allocation* GlobalMemory::allocate(const AllocationRequest& request) {
  if (request.size > kArenaSize / 2) return nullptr;
  const bool counts =
      !request.borrowed && takes_gpu_memory(request.kind, request.address.value_or(0));
  if (counts && request.size > capacity_ - bytes_used(request.ordinal)) return nullptr;
  if (request.address) {
    const auto next = allocations_.lower_bound(*request.address);
    const bool overlaps_next =
        next != allocations_.end() &&
        next->first - *request.address < std::max<std::uint64_t>(request.size, 1);
    if (overlaps_next || find(*request.address) != nullptr) return nullptr;
  }
  Allocation allocation{.size = request.size,
                        .kind = request.kind,
                        .ordinal = request.ordinal,
                        .name = request.name,
                        .site = request.site};
  if (!segments_->place(request, allocation)) return nullptr;
  if (counts) used_[request.ordinal] += request.size;
  return &(allocations_[allocation.address] = allocation);
}

bool GlobalMemory::free(Address address) {
  const auto found = allocations_.find(address);
  if (found == allocations_.end()) return false;
  const Allocation& allocation = found->second;
  if (takes_gpu_memory(allocation.kind, address) && !segments_->is_borrowed(address)) {
    used_[allocation.ordinal] -= allocation.size;
  }
  segments_->release(allocation);
  allocations_.erase(found);
  return true;
}

std::shared_ptr<const SharedPages> GlobalMemory::lend(Address address) {
  return allocations_.contains(address) ? segments_->lend(address) : nullptr;
}

bool GlobalMemory::is_shared(Address address) const { return segments_->is_shared(address); }

const Allocation* GlobalMemory::find(Address address) const {
  auto found = allocations_.upper_bound(address);
  if (found == allocations_.begin()) return nullptr;
  const Allocation& allocation = (--found)->second;
  return allocation.holds(address, 1) ? &allocation : nullptr;
}

MappedRange GlobalMemory::mapped_range(Address address) const {
  return segments_->range_at(address);
}

std::byte* GlobalMemory::bytes_at(Address address, std::uint64_t size) const {
  const MappedRange range = mapped_range(address);
  const std::uint64_t skip = address - range.address;
  return range.bytes != nullptr && size <= range.size - skip ? range.bytes + skip : nullptr;
}

Mapping GlobalMemory::mapping_at(Address address) const { return segments_->mapping_at(address); }
std::vector<Mapping> GlobalMemory::mappings() const { return segments_->mappings(); }

bool GlobalMemory::is_last_in_mapping(Address address) const {
  return segments_->is_last_in_mapping(address);
}

void GlobalMemory::imitate(const std::vector<Mapping>& mappings,
                           const std::map<Address, Allocation>& allocations) {
  allocations_ = allocations;
  segments_->imitate(mappings, allocations_);
  used_.clear();
  for (const auto& [address, allocation] : allocations_) {
    if (takes_gpu_memory(allocation.kind, address)) used_[allocation.ordinal] += allocation.size;
  }
}

void GlobalMemory::stay_above(Address address) { segments_->stay_above(address); }

void GlobalMemory::swap(GlobalMemory& other) noexcept {
  std::swap(segments_, other.segments_);
  std::swap(allocations_, other.allocations_);
  std::swap(used_, other.used_);
  std::swap(capacity_, other.capacity_);
}

std::uint64_t GlobalMemory::bytes_used(int ordinal) const {
  const auto found = used_.find(ordinal);
  return found == used_.end() ? 0 : found->second;
}

int GlobalMemory::shared_file() const { return segments_->file(); }

}  // namespace warpstep
