#include "runtime_shim/service/touched_pages.hpp"

#include <fcntl.h>

#include <array>
#include <cerrno>
#include <string>

namespace warpstep::service {

std::uint64_t TouchedPages::from(Address first_page) {
  constexpr std::uint64_t kPageSize = 4096;
  constexpr std::uint64_t kPresentOrSwapped = std::uint64_t{3} << 62;
  if (!table_) {
    const std::string path = "/proc/" + std::to_string(process_) + "/pagemap";
    table_ = Descriptor(open(path.c_str(), O_RDONLY | O_CLOEXEC));
    was_refused_ =
        was_refused_ || (!table_ && (errno == EACCES || access("/proc/self/pagemap", R_OK) != 0));
  }
  std::array<std::uint64_t, 64> entries{};
  const auto place = static_cast<off_t>(first_page / kPageSize * sizeof entries[0]);
  if (pread(table_.get(), entries.data(), sizeof entries, place) != sizeof entries)
    return UINT64_MAX;
  std::uint64_t touched = 0;
  for (std::size_t page = 0; page < entries.size(); ++page) {
    if ((entries[page] & kPresentOrSwapped) != 0) touched |= std::uint64_t{1} << page;
  }
  return touched;
}

}  // namespace warpstep::service
