// Follows undefined bytes through asynchronous copies, stores and reductions, as they land.
#pragma once

#include "interpreter/checks/uninitialized/value_reports.hpp"
#include "interpreter/checks/uninitialized/value_shadow.hpp"

namespace warpstep::checks {

class AsyncCopies {
 public:
  AsyncCopies(ValueShadow& shadow, ValueReports& reports) : shadow_(shadow), reports_(reports) {}

  void on_async(const WarpContext& warp, const AsyncEvent& event);
  /// A lane's read comes before its write. `site` is the issuing instruction's.
  void on_touch(const WarpContext& warp, const MemoryAccess& access, std::uint32_t site,
                const Touch& touch);

 private:
  /// What a lane has read and not yet written.
  struct Source {
    const Region* region = nullptr;
    std::uint64_t offset = 0;
    std::uint32_t size = 0;
    std::uint32_t block = 0;
  };
  /// A byte that is undefined. It has no blame until something has loaded it.
  struct UndefinedByte {
    std::optional<Blame> blame;
    Address address = 0;
    ptx::Space space = ptx::Space::global;
  };

  [[nodiscard]] std::optional<UndefinedByte> byte_in(const Source& place, unsigned byte) const;
  [[nodiscard]] std::optional<UndefinedByte> arriving_byte(unsigned lane, unsigned byte,
                                                           unsigned size) const;
  void land(const WarpContext& warp, const MemoryAccess& access, std::uint32_t site,
            const Touch& touch, unsigned lane);

  ValueShadow& shadow_;
  ValueReports& reports_;
  WarpRef issuer_;
  /// The values that the landing operation took from registers, if any is tainted.
  const std::vector<Taint>* carried_ = nullptr;
  /// The lanes whose source has undefined bytes.
  LaneMask doubtful_ = 0;
  Lanes<Source> sources_;
};

}  // namespace warpstep::checks
