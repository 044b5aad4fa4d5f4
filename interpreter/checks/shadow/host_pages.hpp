// The host's writes to pinned and managed memory are unseen, but the pages that it has touched
// are known. Those count as written.
#pragma once

#include <functional>

#include "interpreter/checks/shadow/region.hpp"

namespace warpstep::checks {

class HostPages final : public OtherWriter {
 public:
  /// Gives a bit for each of the 64 pages from this one.
  using Touched = std::function<std::uint64_t(Address first_page)>;

  explicit HostPages(Touched touched) : touched_(std::move(touched)) {}

  void define_written(Region& region, std::uint64_t offset, std::uint64_t length) override;

 private:
  Touched touched_;
};

}  // namespace warpstep::checks
