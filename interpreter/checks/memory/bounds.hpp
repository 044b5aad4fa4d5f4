// Finds the region that each lane of an access lies in, and reports the lanes that lie in none.
#pragma once

#include "interpreter/checks/memory/loaded_pointers.hpp"
#include "interpreter/checks/memory/stack_frames.hpp"
#include "interpreter/checks/reporting/memory_place.hpp"

namespace warpstep::checks {

class Bounds {
 public:
  Bounds(Allocations& allocations, SharedRegions& shared, CodeSites& sites, Reporter& reporter)
      : allocations_(allocations), shared_(shared), sites_(sites), reporter_(reporter) {}

  void begin_block(const Block& block) { pointers_.begin_block(block); }
  void begin_frame(const WarpContext& warp, const SyncEvent& event) { frames_.record(warp, event); }
  /// A load from the kernel's arguments, by an address that it has computed.
  void on_argument_load(const WarpContext& warp, const MemoryAccess& access);

  /// The usual case: every lane lies where the site's last access did, at a multiple of its size.
  [[nodiscard, gnu::always_inline]] bool resolve_plainly(const WarpContext& warp,
                                                         MemoryAccess& access, std::uint32_t site,
                                                         Touch& touch) {
    CachedObject& cached = cached_for(warp, access, site);
    if (cached.loaded != nullptr) [[unlikely]] {
      follow_lanes(cached, warp, access, site);
      if (access.lanes == 0) return false;
    }
    if (!cached.is_plain) return false;
    touch = touch_of(cached, access);
    if (!lanes_fit(touch.pattern, cached.last)) return false;
    touch.pattern.origin += cached.skip;
    return true;
  }
  /// After resolve_plainly(): whether it would do just the same for these addresses at any time.
  [[nodiscard]] bool goes_by_address(std::uint32_t site) const {
    return cached_objects_[site].loaded == nullptr;
  }
  /// And how many bytes from this address on it would allow.
  [[nodiscard]] std::uint64_t room_after(std::uint32_t site, Address address) const {
    const CachedObject& cached = cached_objects_[site];
    return cached.base + cached.last + cached.mode.size - address;
  }

  /// Deals with some of the lanes that are `left`, until it has a touch or no lane is left. Lanes
  /// that are reported are taken out of the access, so that the kernel goes on.
  [[nodiscard]] bool resolve(const WarpContext& warp, MemoryAccess& access, std::uint32_t site,
                             LaneMask& left, Touch& touch);

  /// An API call was given a range that no allocation holds.
  void report_range(Address address, std::uint64_t size, AccessKind kind, HostSite site);
  /// Before a copy or fill touches a range that one allocation holds.
  void check_transfer(WorkId work, Address address, std::uint64_t size, AccessKind kind,
                      HostSite site);
  /// A fault that no access event announced.
  void report_fault(const Fault& fault, const Grid& grid, const Block& block);
  /// The variable that a site's local accesses must stay in, if that is known.
  [[nodiscard]] const Object* local_object_at(std::uint32_t site);

 private:
  /// A variable in a frame that has no fixed place, or else all that an `alloca` gives.
  struct Stacked {
    /// As StackFrames::find takes them.
    const void* owner = nullptr;
    unsigned calls_out = 0;
    std::optional<Object> variable;
    /// The pointer may have been kept from an earlier run of the `alloca`.
    bool may_be_earlier = false;
  };
  /// What a site's pointer is known to be made from.
  struct Expectation {
    std::optional<Object> local;
    std::optional<Stacked> stacked;
    const ptx::Variable* shared = nullptr;
    Address variable = 0;
    std::optional<std::uint64_t> argument_offset;
    /// The load that gave it, and its place in the loaded bytes.
    std::uint32_t from_load = 0;
    std::uint64_t load_offset = 0;
    /// Found out at the first stray.
    std::optional<bool> uses_latest_load;
    /// The site's own number, if it is a load that may give such a pointer.
    std::uint32_t own_load = 0;
    /// A parameter of the outermost function in a stack that a deep recursion has cut short.
    std::optional<std::pair<const FunctionInfo*, Lineage>> passed_in;
    /// For that: the site that each further call leads to.
    std::unordered_map<const Instruction*, std::uint32_t> with_caller;
  };
  /// The object where a site's last access lay.
  struct CachedObject {
    WorkId work = 0;
    std::uint64_t generation = 0;
    /// The first address that an access may have, and the last offset from there.
    Address base = 0;
    std::uint64_t last = 0;
    /// Where `base` lies in the region.
    std::uint64_t skip = 0;
    /// Set if the site loads a pointer, or uses one that was loaded, passed in or is on the stack.
    Expectation* loaded = nullptr;
    Region* region = nullptr;
    const Object* object = nullptr;
    std::uint32_t shared_index = 0;
    AccessMode mode;
    bool is_empty = true;
    /// It is not empty, and any multiple of the size in it is a right address.
    bool is_plain = false;
    bool is_host_visible = false;
    /// The site may touch no other object.
    bool is_fixed = false;

    /// The bytes from `first` to `end` may be touched, in a region that starts at `origin`.
    void frame(const Object& target, Address first, Address end, Address origin);
    [[nodiscard]] bool holds(Address address) const { return !is_empty && address - base <= last; }
  };

  [[nodiscard, gnu::always_inline]] Touch touch_of(const CachedObject& cached,
                                                   const MemoryAccess& access) {
    const bool is_shared = cached.mode.space == ptx::Space::shared;
    return {.region = is_shared ? &shared_.at(access.block, cached.shared_index) : cached.region,
            .pattern = {.offsets = access.offsets,
                        .origin = access.base - cached.base,
                        .lanes = access.lanes,
                        .size = cached.mode.size,
                        .alignment_bits = cached.mode.size,
                        .is_consecutive = access.is_consecutive},
            .is_host_visible = cached.is_host_visible};
  }
  [[gnu::always_inline]] CachedObject& cached_for(const WarpContext& warp,
                                                  const MemoryAccess& access, std::uint32_t site) {
    cached_objects_.reach(site);
    CachedObject& cached = cached_objects_[site];
    if (cached.work != warp.grid->id || cached.generation != allocations_.generation() ||
        std::memcmp(&cached.mode, &access.mode, sizeof(AccessMode)) != 0) {
      aim(cached, warp, access, site);
    }
    return cached;
  }

  Expectation& expectation(std::uint32_t site);
  void aim(CachedObject& cached, const WarpContext& warp, const MemoryAccess& access,
           std::uint32_t site);
  bool move(CachedObject& cached, const WarpContext& warp, Address address);
  bool move_in_global(CachedObject& cached, const WarpContext& warp, Address address);
  /// Holds `cached` to the global object that starts at a pointer, if there is one.
  void anchor(CachedObject& cached, const WarpContext& warp, Address pointer);
  /// For the objects that differ from lane to lane.
  void follow_lanes(const CachedObject& cached, const WarpContext& warp, MemoryAccess& access,
                    std::uint32_t site);
  void follow_callers(const WarpContext& warp, MemoryAccess& access, std::uint32_t site);
  /// The site with one more call, or a shorter one that is passed the pointer in the same way.
  std::uint32_t site_with_caller(const Grid& grid, std::uint32_t site, const Instruction* call,
                                 std::size_t least_calls);
  void follow_stack(const Stacked& stacked, const WarpContext& warp, MemoryAccess& access,
                    std::uint32_t site);
  void follow_loaded_pointers(const CachedObject& cached, const WarpContext& warp,
                              MemoryAccess& access, std::uint32_t site);
  void report_strays(const CachedObject& cached, const WarpContext& warp, MemoryAccess& access,
                     std::uint32_t site, LaneMask strays);
  /// Returns the lanes that it has dealt with: none if `cached` now holds the first of `lanes`.
  LaneMask move_or_report(CachedObject& cached, const WarpContext& warp, MemoryAccess& access,
                          std::uint32_t site, LaneMask lanes);
  void report_misaligned(const CachedObject& cached, const WarpContext& warp, MemoryAccess& access,
                         std::uint32_t site, LaneMask lanes);
  [[nodiscard]] const Object* meant_object(const CachedObject& cached, const WarpContext& warp,
                                           Address address);
  [[nodiscard]] Finding describe_stray(Site site, ptx::Space space, const MemoryPlace& where,
                                       WorkId work) const;
  bool may_go_on(const WarpContext& warp);

  Allocations& allocations_;
  SharedRegions& shared_;
  CodeSites& sites_;
  Reporter& reporter_;
  ZeroedArray<CachedObject> cached_objects_;
  std::unordered_map<std::uint32_t, Expectation> expectations_;
  LoadedPointers pointers_;
  StackFrames frames_;
  Object stack_{ptx::Space::local};
  WorkId stray_work_ = 0;
  std::uint64_t strays_ = 0;
};

}  // namespace warpstep::checks
