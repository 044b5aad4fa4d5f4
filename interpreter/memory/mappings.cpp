// Describing mappings, and making the same ones again for a replay.
#include <algorithm>
#include <new>

#include "interpreter/memory/address_map.hpp"
#include "interpreter/memory/segments.hpp"

namespace warpstep {
namespace {

/// A capture's numbers may be anything.
bool is_possible(const Mapping& mapping) {
  return mapping.pages != 0 && mapping.size != 0 && mapping.pages_size <= kArenaSize &&
         mapping.skip <= mapping.pages_size && mapping.size <= mapping.pages_size - mapping.skip &&
         (mapping.skip % kHostPage == 0);
}

}  // namespace

Mapping GlobalMemory::Segments::Segment::description() const {
  const bool may_have_aliases = in_arena(range.address, kReservationArena);
  return {range.address,
          range.size,
          pages,
          may_have_aliases ? extent->size : range.size,
          may_have_aliases ? file_offset - extent->offset : 0,
          is_pool};
}

Mapping GlobalMemory::Segments::mapping_at(Address address) const {
  const Segment* segment = segment_at(address);
  return segment != nullptr ? segment->description() : Mapping{};
}

std::vector<Mapping> GlobalMemory::Segments::mappings() const {
  std::vector<Mapping> all;
  all.reserve(segments_.size());
  for (const auto& [address, segment] : segments_) all.push_back(segment.description());
  return all;
}

bool GlobalMemory::Segments::is_last_in_mapping(Address address) const {
  const Segment& segment = *segment_at(address);
  return segment.allocations == 1 && segment.range.address + segment.range.size != pool_end_;
}

void GlobalMemory::Segments::stay_above(Address address) {
  const Address next = round_up(address, kGpuPage) + kGpuPage;
  if (in_arena(address, kDeviceArena)) device_cursor_ = std::max(device_cursor_, next);
  if (in_arena(address, kHostArena)) host_cursor_ = std::max(host_cursor_, next);
}

auto GlobalMemory::Segments::place_again(const AllocationRequest& request) -> Segment* {
  const Mapping& mapping = *request.mapping;
  const Address address = request.address.value_or(0);
  Segment* segment = segment_at(address);
  const MappedRange range =
      segment != nullptr ? segment->range : MappedRange{mapping.address, mapping.size};
  const std::uint64_t skip = address - range.address;
  if (skip >= range.size || request.size > range.size - skip) return nullptr;
  if (segment != nullptr) return segment;
  segment = map_again(mapping);
  if (segment != nullptr && mapping.is_pool) open_pool(*segment);
  return segment;
}

auto GlobalMemory::Segments::map_again(const Mapping& mapping) -> Segment* {
  if (!is_possible(mapping) || !is_free(mapping.address, mapping.size)) return nullptr;
  Segment* segment = nullptr;
  if (in_arena(mapping.address, kReservationArena)) {
    std::weak_ptr<FileExtent>& known = repeated_extents_[mapping.pages];
    Segment whole{.extent = known.lock()};
    if (!whole.extent) known = whole.extent = add_extent(round_up(mapping.pages_size, kHostPage));
    if (!whole.extent || mapping.pages_size > whole.extent->size) return nullptr;
    whole.file_offset = whole.extent->offset;
    segment = map_shared(mapping.address, mapping.size, &whole, mapping.skip);
  } else {
    // Registered memory may start anywhere in a page.
    const std::uint64_t lead = mapping.address % kHostPage;
    segment = map_private(mapping.address, round_up(lead + mapping.size, kHostPage));
    if (segment != nullptr) {
      segment->range = {mapping.address, mapping.size, segment->range.bytes + lead};
    }
  }
  if (segment == nullptr) return nullptr;
  segment->pages = mapping.pages;
  segment->is_pool = mapping.is_pool;
  last_pages_ = std::max(last_pages_, mapping.pages);
  return segment;
}

void GlobalMemory::Segments::imitate(const std::vector<Mapping>& wanted,
                                     std::map<Address, Allocation>& allocations) {
  std::vector<std::shared_ptr<FileExtent>> kept;
  std::erase_if(segments_, [&](const auto& entry) {
    const auto same = std::ranges::lower_bound(wanted, entry.first, {}, &Mapping::address);
    if (same != wanted.end() && *same == entry.second.description()) return false;
    kept.push_back(entry.second.extent);
    unmap(entry.second);
    return true;
  });
  Mapping newest_pool;
  for (const Mapping& mapping : wanted) {
    Segment* segment = segment_at(mapping.address);
    if (segment == nullptr) segment = map_again(mapping);
    if (segment == nullptr) throw std::bad_alloc();
    segment->allocations = 0;
    if (mapping.is_pool && mapping.pages > newest_pool.pages) newest_pool = mapping;
  }
  pool_next_ = pool_end_ = newest_pool.address + newest_pool.size;
  for (auto& [address, allocation] : allocations) {
    Segment& segment = *segment_at(address);
    ++segment.allocations;
    allocation.bytes = segment.range.bytes + (address - segment.range.address);
  }
}

}  // namespace warpstep
