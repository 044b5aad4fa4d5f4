#include "runtime_shim/service/touched_pages.hpp"

#include <fcntl.h>

#include <array>
#include <cerrno>
#include <fstream>
#include <optional>
#include <string>

namespace warpstep::service {
namespace {

constexpr std::uint64_t kHostPageSize = 4096;
constexpr unsigned kPages = 64;

std::optional<std::uint64_t> mapped_pages(const Descriptor& table, Address first_page) {
  constexpr std::uint64_t kPresentOrSwapped = std::uint64_t{3} << 62;
  std::array<std::uint64_t, kPages> entries{};
  const auto place = static_cast<off_t>(first_page / kHostPageSize * sizeof entries[0]);
  if (pread(table.get(), entries.data(), sizeof entries, place) != sizeof entries) return {};
  std::uint64_t mapped = 0;
  for (unsigned page = 0; page < kPages; ++page) {
    if ((entries[page] & kPresentOrSwapped) != 0) mapped |= std::uint64_t{1} << page;
  }
  return mapped;
}

/// By the whole system, so far.
std::uint64_t pages_swapped_out() {
  std::ifstream counters("/proc/vmstat");
  std::uint64_t total = 0;
  std::uint64_t count = 0;
  for (std::string name; counters >> name >> count;) {
    if (name == "pswpout" || name == "zswpout" || name == "swpout_zero") total += count;
  }
  return total;
}

}  // namespace

void TouchedPages::add(const Allocation& allocation, int file) {
  if (std::exchange(file_, file) < 0) swapped_at_start_ = pages_swapped_out();
  allocations_[allocation.address] = {allocation.size, allocation.file_offset.value_or(0),
                                      allocation.bytes};
}

std::uint64_t TouchedPages::from(Address first_page) {
  if (!table_) {
    const std::string path = "/proc/" + std::to_string(process_) + "/pagemap";
    table_ = Descriptor(open(path.c_str(), O_RDONLY | O_CLOEXEC));
    was_refused_ = was_refused_ || (!table_ && errno == EACCES);
    own_table_ = Descriptor(open("/proc/self/pagemap", O_RDONLY | O_CLOEXEC));
    was_refused_ = was_refused_ || !own_table_;
  }
  const std::uint64_t mapped = mapped_pages(table_, first_page).value_or(UINT64_MAX);
  return mapped | evicted(first_page, ~mapped);
}

// A shared page that is swapped out leaves no trace in a page table, but stays in its file. So does
// one that only the device has touched, which this process then has mapped.
std::uint64_t TouchedPages::evicted(Address first_page, std::uint64_t absent) {
  const auto above = allocations_.upper_bound(first_page);
  if (absent == 0 || above == allocations_.begin()) return 0;
  const auto& [address, pages] = *std::prev(above);
  const std::uint64_t skip = first_page - address;
  if (skip >= pages.size) return 0;
  const auto start = static_cast<off_t>(pages.file_offset + skip);
  const std::uint64_t size = std::min(pages.size - skip, kPages * kHostPageSize);
  std::uint64_t stored = 0;
  for (std::uint64_t at = 0; at < size; at += kHostPageSize) {
    if ((absent >> at / kHostPageSize & 1) == 0) continue;
    at =
        static_cast<std::uint64_t>(lseek(file_, start + static_cast<off_t>(at), SEEK_DATA) - start);
    if (at >= size) break;
    stored |= std::uint64_t{1} << at / kHostPageSize;
  }
  stored &= absent;
  if (stored == 0) return 0;
  const auto own = mapped_pages(own_table_, reinterpret_cast<Address>(pages.bytes) + skip);
  // The device may have brought one back.
  const bool may_be_back =
      (stored & own.value_or(0)) != 0 && pages_swapped_out() != swapped_at_start_;
  return may_be_back ? stored : stored & ~own.value_or(0);
}

}  // namespace warpstep::service
