#include "interpreter/memory/segments.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <system_error>
#include <utility>

#include "interpreter/memory/address_map.hpp"

namespace warpstep {
namespace {

constexpr std::uint64_t kLargestPooled = kGpuPage / 4;

bool is_host_visible(MemoryKind kind) {
  return kind == MemoryKind::pinned || kind == MemoryKind::managed ||
         kind == MemoryKind::registered;
}

/// Wide enough that an index which is off by the array's whole length still hits nothing.
std::uint64_t gap_after(std::uint64_t size) {
  return std::clamp<std::uint64_t>(size, 256, std::uint64_t{64} << 10);
}

std::byte* map(void* at, std::uint64_t size, int protection, int flags, int file = -1,
               std::uint64_t offset = 0) {
  void* bytes = mmap(at, size, protection, flags | MAP_NORESERVE | (at != nullptr ? MAP_FIXED : 0),
                     file, static_cast<off_t>(offset));
  return bytes == MAP_FAILED ? nullptr : static_cast<std::byte*>(bytes);
}

}  // namespace

FileExtent::~FileExtent() {
  fallocate(*file, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, static_cast<off_t>(offset),
            static_cast<off_t>(size));
}

/// The whole of the lender's segment, and where the allocation lies in it.
struct SharedPages {
  std::shared_ptr<std::byte> mapping;
  std::shared_ptr<FileExtent> extent;
  std::uint64_t file_offset = 0;
  std::uint64_t size = 0;
  std::uint64_t skip = 0;
};

GlobalMemory::Segments::~Segments() {
  for (const auto& [address, segment] : segments_) unmap(segment);
  segments_.clear();
  if (reservation_view_ != nullptr) munmap(reservation_view_, kArenaSize);
}

int GlobalMemory::Segments::file() {
  if (file_) return *file_;
  const int made = memfd_create("warpstep-memory", MFD_CLOEXEC);
  if (made < 0) throw std::system_error(errno, std::generic_category(), "memfd_create");
  file_.reset(new int(made), [](const int* number) { close(*std::unique_ptr<const int>(number)); });
  return made;
}

bool GlobalMemory::Segments::place(const AllocationRequest& request, Allocation& allocation) {
  const std::uint64_t size = std::max<std::uint64_t>(request.size, 1);
  Segment* segment = nullptr;
  Address& address = allocation.address;
  if (request.mapping) {
    address = request.address.value_or(0);
    segment = place_again(request);
  } else if (request.borrowed) {
    segment = place_borrowed(request, address);
  } else if (request.address) {
    address = *request.address;
    segment = place_fixed(request);
  } else if (is_host_visible(request.kind)) {
    const std::uint64_t pages = round_up(size, kHostPage);
    address = find_room(kHostArena, host_cursor_, pages, 16 * kHostPage).value_or(0);
    if (address != 0) segment = map_shared(address, pages);
  } else if (size <= kLargestPooled && request.alignment <= kLargestPooled) {
    segment = place_pooled(request, address);
  } else {
    const std::uint64_t pages = round_up(size + 1, kGpuPage);
    address = find_room(kDeviceArena, device_cursor_, pages, kGpuPage).value_or(0);
    if (address != 0) segment = map_private(address, pages);
    if (segment != nullptr) madvise(segment->range.bytes, size, MADV_HUGEPAGE);
  }
  if (segment == nullptr) return false;
  ++segment->allocations;
  if (segment->pages == 0) segment->pages = ++last_pages_;
  const std::uint64_t skip = address - segment->range.address;
  allocation.bytes = segment->range.bytes + skip;
  if (is_host_visible(request.kind)) allocation.file_offset = segment->file_offset + skip;
  return true;
}

auto GlobalMemory::Segments::place_pooled(const AllocationRequest& request, Address& address)
    -> Segment* {
  const std::uint64_t room = request.size + gap_after(request.size);
  address = round_up(pool_next_, std::max<std::uint64_t>(request.alignment, 1));
  if (pool_end_ == 0 || address + room > pool_end_) {
    const std::optional<Address> pool = find_room(kDeviceArena, device_cursor_, kGpuPage, kGpuPage);
    if (!pool || map_private(*pool, kGpuPage) == nullptr) return nullptr;
    // Nothing starts at the very edge, so that a small underrun passes as it mostly does on a GPU.
    address = round_up(*pool + kHostPage, std::max<std::uint64_t>(request.alignment, 1));
    open_pool(*segment_at(*pool));
  }
  pool_next_ = address + room;
  return segment_at(address);
}

void GlobalMemory::Segments::open_pool(Segment& pool) {
  pool.is_pool = true;
  const Segment* last =
      segment_at(std::exchange(pool_end_, pool.range.address + pool.range.size) - 1);
  pool_next_ = pool_end_;
  // It was kept only to be filled.
  if (last == nullptr || last == &pool || last->allocations != 0 || !last->mapping) return;
  closed_pool_ = last->mapping;
  segments_.erase(Address{last->range.address});
}

auto GlobalMemory::Segments::place_fixed(const AllocationRequest& request) -> Segment* {
  const Address address = *request.address;
  const std::uint64_t size = std::max<std::uint64_t>(request.size, 1);
  if (is_in_device_arena(address) && !is_host_visible(request.kind)) {
    if (Segment* segment = segment_at(address)) {
      if (address < pool_end_ && address + size > pool_next_) pool_next_ = pool_end_;
      return address + size <= segment->range.address + segment->range.size ? segment : nullptr;
    }
    const Address first = address / kGpuPage * kGpuPage;
    const std::uint64_t pages = round_up(address + size + 1, kGpuPage) - first;
    return is_free(first, pages) ? map_private(first, pages) : nullptr;
  }
  if (!is_free(address, size)) return nullptr;
  if (!request.alias_of) return map_shared(address, size);
  const Segment* original = segment_at(*request.alias_of);
  if (original == nullptr || !original->extent) return nullptr;
  const std::uint64_t skip = *request.alias_of - original->range.address;
  return size <= original->range.size - skip ? map_shared(address, size, original, skip) : nullptr;
}

auto GlobalMemory::Segments::place_borrowed(const AllocationRequest& request, Address& address)
    -> Segment* {
  const SharedPages& pages = *request.borrowed;
  if (request.size > pages.size - pages.skip) return nullptr;
  const Segment lenders{.mapping = pages.mapping,
                        .extent = pages.extent,
                        .file_offset = pages.file_offset,
                        .is_borrowed = true};
  if (pages.extent) {
    address = request.address.value_or(0);
    const bool fits = address != 0 && is_free(address, request.size);
    return fits ? map_shared(address, request.size, &lenders, pages.skip) : nullptr;
  }
  const std::optional<Address> start =
      find_room(kDeviceArena, device_cursor_, pages.size, kGpuPage);
  if (!start) return nullptr;
  address = *start + pages.skip;
  Segment& segment = segments_[*start] = lenders;
  segment.range = {*start, pages.size, pages.mapping.get()};
  return &segment;
}

std::shared_ptr<const SharedPages> GlobalMemory::Segments::lend(Address address) {
  Segment& segment = *segment_at(address);
  segment.is_lent = true;
  return std::make_shared<const SharedPages>(SharedPages{segment.mapping, segment.extent,
                                                         segment.file_offset, segment.range.size,
                                                         address - segment.range.address});
}

bool GlobalMemory::Segments::is_shared(Address address) const {
  const Segment* segment = segment_at(address);
  return segment != nullptr && (segment->is_lent || segment->is_borrowed);
}

bool GlobalMemory::Segments::is_borrowed(Address address) const {
  return segment_at(address)->is_borrowed;
}

void GlobalMemory::Segments::release(const Allocation& allocation) {
  const bool is_last = is_last_in_mapping(allocation.address);
  Segment& segment = *segment_at(allocation.address);
  --segment.allocations;
  if (!is_last) return;
  unmap(segment);
  segments_.erase(Address{segment.range.address});
}

MappedRange GlobalMemory::Segments::range_at(Address address) const {
  auto first = segments_.upper_bound(address);
  if (first == segments_.begin()) return {};
  MappedRange range = (--first)->second.range;
  if (address - range.address >= range.size) return {};
  if (!in_arena(range.address, kReservationArena)) return range;
  for (auto next = std::next(first);
       next != segments_.end() && next->first == range.address + range.size &&
       in_arena(next->first, kReservationArena);
       ++next) {
    range.size += next->second.range.size;
  }
  return range;
}

auto GlobalMemory::Segments::segment_at(Address address) -> Segment* {
  return const_cast<Segment*>(std::as_const(*this).segment_at(address));
}

auto GlobalMemory::Segments::segment_at(Address address) const -> const Segment* {
  auto found = segments_.upper_bound(address);
  if (found == segments_.begin()) return nullptr;
  const Segment& segment = (--found)->second;
  return address - segment.range.address < segment.range.size ? &segment : nullptr;
}

bool GlobalMemory::Segments::is_free(Address address, std::uint64_t size) const {
  if (address + size < address) return false;
  auto last = segments_.lower_bound(address + size);
  if (last == segments_.begin()) return true;
  --last;
  return last->first + last->second.range.size <= address;
}

std::optional<Address> GlobalMemory::Segments::find_room(Address arena, Address& cursor,
                                                         std::uint64_t size, std::uint64_t gap) {
  for (const Address start : {std::max(cursor, arena), arena}) {
    Address address = start;
    while (address + size + gap <= arena + kArenaSize) {
      if (is_free(address, size + gap)) {
        cursor = address + size + gap;
        return address;
      }
      const MappedRange& taken =
          std::prev(segments_.lower_bound(address + size + gap))->second.range;
      address = round_up(taken.address + taken.size + gap, gap);
    }
  }
  return std::nullopt;
}

auto GlobalMemory::Segments::map_private(Address address, std::uint64_t size) -> Segment* {
  // Aligned, so that the kernel can use huge pages.
  std::byte* wide =
      map(nullptr, size + kGpuPage, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS);
  if (wide == nullptr) return nullptr;
  const auto start = reinterpret_cast<std::uintptr_t>(wide);
  const std::uint64_t lead = round_up(start, kGpuPage) - start;
  if (lead != 0) munmap(wide, lead);
  munmap(wide + lead + size, kGpuPage - lead);
  const std::shared_ptr<std::byte> mapping(wide + lead,
                                           [size](std::byte* bytes) { munmap(bytes, size); });
  return &(segments_[address] = Segment{{address, size, mapping.get()}, mapping});
}

auto GlobalMemory::Segments::map_shared(Address address, std::uint64_t size, const Segment* same_as,
                                        std::uint64_t skip) -> Segment* {
  const std::uint64_t lead = address % kHostPage;
  const std::uint64_t pages = round_up(lead + size, kHostPage);
  Segment segment;
  if (same_as != nullptr) {
    segment.extent = same_as->extent;
    segment.is_borrowed = same_as->is_borrowed;
    segment.pages = same_as->pages;
    segment.file_offset = same_as->file_offset + skip;
  } else {
    segment.extent = add_extent(pages);
    if (!segment.extent) return nullptr;
    segment.file_offset = segment.extent->offset + lead;
  }
  std::byte* at = nullptr;
  if (in_arena(address, kReservationArena)) {
    if (lead != 0 || !in_arena(address + pages - 1, kReservationArena)) return nullptr;
    if (reservation_view() == nullptr) return nullptr;
    at = reservation_view_ + (address - kReservationArena);
  }
  std::byte* bytes = map(at, pages, PROT_READ | PROT_WRITE, MAP_SHARED, *segment.extent->file,
                         segment.file_offset - lead);
  if (bytes == nullptr) return nullptr;
  segment.range = {address, size, bytes + lead};
  return &(segments_[address] = segment);
}

std::shared_ptr<FileExtent> GlobalMemory::Segments::add_extent(std::uint64_t size) {
  if (ftruncate(file(), static_cast<off_t>(file_size_ + size)) != 0) return nullptr;
  file_size_ += size;
  return std::make_shared<FileExtent>(file_, file_size_ - size, size);
}

std::byte* GlobalMemory::Segments::reservation_view() {
  if (reservation_view_ == nullptr) {
    reservation_view_ = map(nullptr, kArenaSize, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS);
  }
  return reservation_view_;
}

void GlobalMemory::Segments::unmap(const Segment& segment) const {
  const MappedRange& range = segment.range;
  const std::uint64_t lead = range.address % kHostPage;
  if (in_arena(range.address, kReservationArena)) {
    map(range.bytes, range.size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS);
  } else if (!segment.mapping) {
    munmap(range.bytes - lead, lead + range.size);
  }
}

}  // namespace warpstep
