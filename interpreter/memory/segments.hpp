// The host mappings behind global memory, and the choice of addresses.
#pragma once

#include <map>
#include <memory>
#include <optional>

#include "interpreter/memory/global_memory.hpp"

namespace warpstep {

inline constexpr std::uint64_t kHostPage = 4096;
inline constexpr std::uint64_t kGpuPage = std::uint64_t{2} << 20;

/// Pages of a memory file, which are given back when the last mapping of them goes.
struct FileExtent {
  FileExtent(std::shared_ptr<const int> of_file, std::uint64_t at, std::uint64_t length)
      : file(std::move(of_file)), offset(at), size(length) {}
  FileExtent(const FileExtent&) = delete;
  FileExtent& operator=(const FileExtent&) = delete;
  ~FileExtent();

  std::shared_ptr<const int> file;
  std::uint64_t offset;
  std::uint64_t size;
};

/// A segment is one host mapping. Small device allocations share one, as they share a GPU's page.
class GlobalMemory::Segments {
 public:
  Segments() = default;
  Segments(const Segments&) = delete;
  Segments& operator=(const Segments&) = delete;
  ~Segments();

  /// Fills in the allocation's address, bytes and file offset. False if there is no room.
  bool place(const AllocationRequest& request, Allocation& allocation);
  void release(const Allocation& allocation);
  [[nodiscard]] MappedRange range_at(Address address) const;
  [[nodiscard]] std::shared_ptr<const SharedPages> lend(Address address);
  [[nodiscard]] bool is_shared(Address address) const;
  [[nodiscard]] bool is_borrowed(Address address) const;
  int file();

  // As in GlobalMemory.
  [[nodiscard]] Mapping mapping_at(Address address) const;
  [[nodiscard]] std::vector<Mapping> mappings() const;
  [[nodiscard]] bool is_last_in_mapping(Address address) const;
  void imitate(const std::vector<Mapping>& wanted, std::map<Address, Allocation>& allocations);
  void stay_above(Address address);

 private:
  struct Segment {
    MappedRange range;
    /// The owner of private pages; else they lie in `extent`.
    std::shared_ptr<std::byte> mapping;
    std::shared_ptr<FileExtent> extent;
    std::uint64_t file_offset = 0;
    std::uint64_t allocations = 0;
    bool is_lent = false;
    bool is_borrowed = false;
    /// As in Mapping. It is 0 until the first allocation has been placed.
    std::uint64_t pages = 0;
    bool is_pool = false;

    [[nodiscard]] Mapping description() const;
  };

  Segment* segment_at(Address address);
  [[nodiscard]] const Segment* segment_at(Address address) const;
  [[nodiscard]] bool is_free(Address address, std::uint64_t size) const;
  std::optional<Address> find_room(Address arena, Address& cursor, std::uint64_t size,
                                   std::uint64_t gap);
  Segment* place_pooled(const AllocationRequest& request, Address& address);
  void open_pool(Segment& pool);
  Segment* place_fixed(const AllocationRequest& request);
  Segment* place_borrowed(const AllocationRequest& request, Address& address);
  Segment* place_again(const AllocationRequest& request);
  Segment* map_again(const Mapping& mapping);
  Segment* map_private(Address address, std::uint64_t size);
  Segment* map_shared(Address address, std::uint64_t size, const Segment* same_as = nullptr,
                      std::uint64_t skip = 0);
  std::byte* reservation_view();
  /// Null if the file cannot grow.
  std::shared_ptr<FileExtent> add_extent(std::uint64_t size);
  void unmap(const Segment& segment) const;

  std::map<Address, Segment> segments_;
  std::uint64_t last_pages_ = 0;
  /// By Mapping::pages, for the mappings that were made again.
  std::map<std::uint64_t, std::weak_ptr<FileExtent>> repeated_extents_;
  Address device_cursor_ = 0;
  Address host_cursor_ = 0;
  /// The unused part of the segment that small allocations go to.
  Address pool_next_ = 0;
  Address pool_end_ = 0;
  /// A timeline hears that an empty pool has gone only afterwards, and may still copy its pages.
  std::shared_ptr<std::byte> closed_pool_;
  std::shared_ptr<const int> file_;
  std::uint64_t file_size_ = 0;
  /// The reservation arena is mirrored whole, so that neighbouring mappings form one range.
  std::byte* reservation_view_ = nullptr;
};

}  // namespace warpstep
