// Which pages of pinned and managed memory the program has touched, by an instruction or a system
// call. Its page tables tell that, at no cost to it.
#pragma once

#include <sys/types.h>

#include <map>

#include "interpreter/memory/global_memory.hpp"
#include "runtime_shim/service/descriptor.hpp"

namespace warpstep::service {

class TouchedPages {
 public:
  explicit TouchedPages(pid_t process) : process_(process) {}

  /// `file` holds the allocation's pages.
  void add(const Allocation& allocation, int file);
  void remove(Address allocation) { allocations_.erase(allocation); }

  /// A bit for each of the 64 pages from this one. All are set where that cannot be known.
  [[nodiscard]] std::uint64_t from(Address first_page);
  /// Whether it could not be known, for a process that was there.
  [[nodiscard]] bool was_refused() const { return was_refused_; }

 private:
  struct Pages {
    std::uint64_t size = 0;
    std::uint64_t file_offset = 0;
    /// Where this process has them.
    const std::byte* bytes = nullptr;
  };

  /// Those of the 64 that may have been taken out of the program's tables.
  [[nodiscard]] std::uint64_t evicted(Address first_page, std::uint64_t absent);

  pid_t process_;
  Descriptor table_;
  Descriptor own_table_;
  int file_ = -1;
  std::map<Address, Pages> allocations_;
  std::uint64_t swapped_at_start_ = 0;
  bool was_refused_ = false;
};

}  // namespace warpstep::service
