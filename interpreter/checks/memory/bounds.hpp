// Finds the region that each lane of an access lies in, and reports the lanes that lie in none.
#pragma once

#include "interpreter/checks/reporting/spot.hpp"

namespace warpstep::checks {

/// The lanes of an access that lie in one region.
struct Touch {
  /// Null for local memory, where offsets are addresses.
  Region* region;
  Footprint footprint;
};

class Bounds {
 public:
  Bounds(Regions& regions, CodeSites& sites, Reporter& reporter, VectorIsa isa)
      : regions_(regions), sites_(sites), reporter_(reporter), scan_(footprint_scan(isa)) {}

  /// Calls `visit(touch)` for each region. Lanes that are reported are taken out of the access, so
  /// that the kernel goes on.
  template <class Visit>
  void resolve(const WarpContext& warp, MemoryAccess& access, std::uint32_t site, Visit visit) {
    if (site >= windows_.size()) windows_.resize(2 * site);
    Window& window = windows_[site];
    if (window.work != warp.grid->id || window.space != access.mode.space ||
        window.size != access.mode.size || window.generation != regions_.generation()) {
      aim(window, warp, access, site);
    }
    Lanes<Address> addresses;
    for (unsigned lane = 0; lane < kWarpSize; ++lane) addresses[lane] = access.address(lane);
    Touch touch;  // NOLINT(*-member-init): every field is set before it is read
    touch.footprint.size = access.mode.size;
    for (LaneMask left = access.lanes; left != 0; left &= ~touch.footprint.lanes) {
      touch.footprint.lanes = window.is_empty ? 0 : left;
      if (!window.is_empty) scan_(touch.footprint, addresses.data(), window.base, window.last);
      if (touch.footprint.lanes == 0) {
        left &= ~move_or_report(window, warp, access, site, left);
      } else if (((touch.footprint.offset_bits | window.base) & (access.mode.alignment - 1U)) ==
                     0 ||
                 !drop_misaligned(window, warp, access, site, left)) {
        touch.footprint.origin = window.origin;
        touch.region = access.mode.space == ptx::Space::shared
                           ? &regions_.shared(access.block, window.shared_index)
                           : window.region;
        visit(touch);
      } else {
        touch.footprint.lanes = 0;
      }
    }
  }

  /// An API call was given a range that no allocation holds.
  void report_range(Address address, std::uint64_t size, AccessKind kind, HostSite site);
  /// A fault that no access event announced.
  void report_fault(const Fault& fault, const Grid& grid, const Block& block);
  /// The variable that a site's local accesses must stay in, if that is known.
  [[nodiscard]] const Object* local_object_at(std::uint32_t site);

 private:
  /// What a site's pointer is known to be made from.
  struct Expectation {
    std::optional<Object> local;
    const ptx::Variable* shared = nullptr;
    Address variable = 0;
    std::optional<std::uint64_t> argument_offset;
  };
  /// The part of an object where a site's last access lay.
  struct Window {
    WorkId work = 0;
    std::uint64_t generation = 0;
    Address base = 0;
    std::uint64_t origin = 0;
    Region* region = nullptr;
    const Object* object = nullptr;
    std::uint32_t last = 0;
    std::uint32_t shared_index = 0;
    std::uint16_t size = 0;
    ptx::Space space = ptx::Space::generic;
    bool is_empty = true;
    /// The site may touch no other object.
    bool is_fixed = false;

    void frame(const Object& target, Address address);
  };

  const Expectation& expectation(std::uint32_t site);
  void aim(Window& window, const WarpContext& warp, const MemoryAccess& access, std::uint32_t site);
  bool move(Window& window, const WarpContext& warp, Address address);
  /// Returns the lanes that it has dealt with: none if the window now holds the first of `lanes`.
  LaneMask move_or_report(Window& window, const WarpContext& warp, MemoryAccess& access,
                          std::uint32_t site, LaneMask lanes);
  bool drop_misaligned(const Window& window, const WarpContext& warp, MemoryAccess& access,
                       std::uint32_t site, LaneMask& lanes);
  [[nodiscard]] const Object* meant_object(const Window& window, const WarpContext& warp,
                                           Address address);
  [[nodiscard]] Finding describe_stray(Site site, ptx::Space space, const Spot& spot) const;
  bool may_go_on(const WarpContext& warp);

  Regions& regions_;
  CodeSites& sites_;
  Reporter& reporter_;
  FootprintScan scan_;
  std::vector<Window> windows_;
  std::unordered_map<std::uint32_t, Expectation> expectations_;
  Object stack_{ptx::Space::local};
  WorkId stray_work_ = 0;
  std::uint64_t strays_ = 0;
};

}  // namespace warpstep::checks
