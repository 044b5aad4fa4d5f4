// Which pages of pinned and managed memory the program has touched, by an instruction or a system
// call. Its page tables tell that, at no cost to it.
#pragma once

#include <sys/types.h>

#include "interpreter/base/ids.hpp"
#include "runtime_shim/service/descriptor.hpp"

namespace warpstep::service {

class TouchedPages {
 public:
  explicit TouchedPages(pid_t process) : process_(process) {}

  /// A bit for each of the 64 pages from this one. All are set where that cannot be known.
  [[nodiscard]] std::uint64_t from(Address first_page);
  /// Whether it could not be known, for a process that was there.
  [[nodiscard]] bool was_refused() const { return was_refused_; }

 private:
  pid_t process_;
  Descriptor table_;
  bool was_refused_ = false;
};

}  // namespace warpstep::service
