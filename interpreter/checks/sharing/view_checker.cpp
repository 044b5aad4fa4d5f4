// Notes what each launch and copy touches in shared memory, and compares that when it ends.
#include "interpreter/checks/sharing/view_checker.hpp"

#include <fmt/core.h>

#include "interpreter/checks/reporting/memory_place.hpp"
#include "interpreter/checks/sharing/shared_order.hpp"
#include "interpreter/device/device.hpp"

namespace warpstep::checks {
namespace {

using Manner = Footprint::Manner;
using Offsets = boost::icl::interval_set<std::uint64_t>;

constexpr std::uint64_t kLargestFlag = 8;

Offsets::interval_type interval_of(std::uint64_t offset, std::uint64_t length) {
  return Offsets::interval_type::right_open(offset, offset + length);
}

bool may_conflict(const Footprint& one, const Footprint& other) {
  return one.shared == other.shared &&
         (one.key.kind != AccessKind::load || other.key.kind != AccessKind::load) &&
         boost::icl::intersects(one.offsets, other.offsets);
}

bool is_flag(const Footprint& footprint) {
  return footprint.key.manner == Manner::strong || footprint.key.manner == Manner::flag_copy;
}

/// Then whatever races with `older` does so with `newer`, which follows it in its stream.
bool repeats(const Use& newer, const Use& older) {
  const auto is_same = [](const Footprint& one, const Footprint& other) {
    return one.key == other.key && one.shared == other.shared && one.offsets == other.offsets;
  };
  return newer.timeline == older.timeline &&
         std::ranges::equal(newer.footprints, older.footprints, is_same);
}

std::string place_of(const Site& site) {
  if (site.frames.empty()) return "an unknown place";
  const SourcePlace& place = site.frames[site.user_frame];
  return fmt::format("{}:{}", place.file, place.line);
}

class ViewChecker final : public SharedMemory, Observer, OtherWriter {
 public:
  explicit ViewChecker(const SharingContext& context) : in_(context) {
    const std::lock_guard lock(ledger_.mutex);
    order_.join();
    for (const auto& [id, work] : in_.device.queued_work()) order_.submit(id, work->parent);
    in_.device.add_observer(*this);
  }
  ~ViewChecker() override {
    in_.device.remove_observer(*this);
    for (const auto& [address, view] : views_)
      in_.allocations.global_at(address)->other_writer = nullptr;
    const std::lock_guard lock(ledger_.mutex);
    order_.leave();
  }

  void add_view(Address address, std::shared_ptr<SharedBytes> shared, bool is_owner) override {
    Region& region = *in_.allocations.global_at(address);
    region.sees_all_writes = false;
    region.other_writer = this;
    const std::lock_guard lock(ledger_.mutex);
    shared->written.merge(region.defined, 0, shared->size);
    for (const Visitor& visitor : region.visitors) add_earlier_use(visitor.work, address, shared);
    views_[address] = {std::move(shared), is_owner};
    in_.device.add_observer(*this);
  }

  Knowledge knowledge_at(WorkId work) override {
    const std::lock_guard lock(ledger_.mutex);
    return order_.knowledge_at(work);
  }
  void learn(WorkId work, const Knowledge& knowledge) override { order_.learn(work, knowledge); }
  std::vector<WorkId> take_awaited() override {
    const std::lock_guard lock(ledger_.mutex);
    return order_.take_awaited();
  }
  [[nodiscard]] const std::set<std::string>& doubts() const override { return doubts_; }

 private:
  struct View {
    std::shared_ptr<SharedBytes> shared;
    bool is_owner = false;
  };
  /// One instruction's access, or one side of a copy.
  struct Deed {
    WorkId work = 0;
    SiteRef ref;
    AccessKind kind = AccessKind::load;
    Manner manner = Manner::plain;
    std::uint64_t element_size = 1;
    Occasion occasion;
  };

  void define_written(Region& region, std::uint64_t offset, std::uint64_t length) override {
    const std::lock_guard lock(ledger_.mutex);
    region.defined.merge(views_.at(region.object->address).shared->written, offset, length);
  }

  [[nodiscard]] Interest interest() const override {
    return {.memory =
                !views_.empty() && in_.reporter.options().kinds.any_needs(Needs::warp_events)};
  }

  void on_free(const Allocation& allocation, HostSite site, WarpContext* /*warp*/) override {
    const auto view = views_.extract(allocation.address);
    if (!view) return;
    in_.device.add_observer(*this);
    if (!view.mapped().is_owner) return;
    Site freed = in_.reporter.host_site("freed in another process", site);
    const std::lock_guard lock(ledger_.mutex);
    view.mapped().shared->freed = std::move(freed);
  }

  void on_submit(WorkId id, const Work& work, WarpContext* /*warp*/) override {
    const std::lock_guard lock(ledger_.mutex);
    order_.submit(id, work.parent);
  }

  void on_fault(const Fault& /*fault*/) override {
    running_.clear();
    const std::lock_guard lock(ledger_.mutex);
    order_.end_all();
  }

  void on_host_sync(WorkId /*id*/) override {
    const std::lock_guard lock(ledger_.mutex);
    order_.host_has_waited();
  }

  void on_work_begin(WorkId id, const Work& work) override {
    if (const auto* copy = std::get_if<Copy>(&work.action)) {
      touch_box(id, work, AccessKind::load, copy->from, copy->extent);
      touch_box(id, work, AccessKind::store, copy->to, copy->extent);
    } else if (const auto* fill = std::get_if<Fill>(&work.action)) {
      touch_box(id, work, AccessKind::store, fill->to, fill->extent);
    } else if (const auto* exchange = std::get_if<Exchange>(&work.action)) {
      const Deed deed{
          id, {work.site, true}, exchange->is_store ? AccessKind::store : AccessKind::load};
      for (const auto [start, size] : exchange->runs) touch(deed, start, size);
    } else if (const auto* wait = std::get_if<WaitValue>(&work.action)) {
      if (!wait->elsewhere) note_flag(wait->address);
    }
  }

  void on_access(WarpContext& warp, MemoryAccess& access) override {
    if (access.mode.space != ptx::Space::global || access.lanes == 0) return;
    const bool is_strong = access.mode.order != Order::weak;
    const unsigned first = lowest_lane(access.lanes);
    if (is_strong && warp.current->info->effects.memory != MemoryUse::reduce) {
      note_flag(access.address(first));
    }
    const Deed deed{warp.grid->id,    {in_.sites.id_at(warp)},
                    access.mode.kind, is_strong ? Manner::strong : Manner::plain,
                    access.mode.size, {warp.ref(), first}};
    Address start = access.address(first);
    Address end = start;
    for (const unsigned lane : EachLane{access.lanes}) {
      const Address address = access.address(lane);
      if (address < start || address > end) {
        touch(deed, start, end - start);
        start = end = address;
      }
      end = std::max(end, address + access.mode.size);
    }
    touch(deed, start, end - start);
  }

  void on_work_end(WorkId id, const Work& work) override {
    const std::lock_guard lock(ledger_.mutex);
    if (auto touched = running_.extract(id); touched && in_.works.find(id) != nullptr) {
      Use use{{order_.process(), work.stream}, id};
      for (auto& [key, footprint] : touched.mapped())
        use.footprints.push_back(std::move(footprint));
      for (const Use* earlier : order_.unordered_with(id)) compare(use, *earlier);
      compare(use, use);
      std::erase_if(ledger_.uses, [&](const Use& older) { return repeats(use, older); });
      ledger_.uses.push_back(std::move(use));
    }
    order_.end(id);
  }

  /// The view that holds an address, or else the next one above it.
  [[nodiscard]] auto view_from(Address address) {
    const auto above = views_.upper_bound(address);
    if (above == views_.begin()) return above;
    const auto below = std::prev(above);
    return address - below->first < below->second.shared->size ? below : above;
  }

  [[nodiscard]] bool is_host_visible(Address address) {
    const Region* region = in_.allocations.global_at(address);
    return region != nullptr && region->object->is_host_visible();
  }

  void note_flag(Address address) {
    const auto view = view_from(address);
    if ((view == views_.end() || view->first > address) && !is_host_visible(address)) return;
    const std::lock_guard lock(ledger_.mutex);
    ledger_.signalling.insert(order_.process());
  }

  void touch_box(WorkId id, const Work& work, AccessKind kind, const Endpoint& side,
                 const Extent& extent) {
    if (side.host != nullptr) return;
    const bool is_small = extent.bytes() <= kLargestFlag;
    if (is_small && kind == AccessKind::store && is_host_visible(side.address)) {
      note_flag(side.address);
    }
    const Deed deed{id, {work.site, true}, kind, is_small ? Manner::flag_copy : Manner::plain};
    for (std::uint64_t z = 0; z < extent.depth; ++z) {
      for (std::uint64_t y = 0; y < extent.height; ++y) {
        touch(deed, side.address + y * side.row_pitch + z * side.slice_pitch, extent.width);
      }
    }
  }

  void touch(const Deed& deed, Address address, std::uint64_t size) {
    for (auto next = view_from(address); next != views_.end() && next->first < address + size;
         ++next) {
      const auto& [start, view] = *next;
      const std::uint64_t offset = std::max(address, start) - start;
      const std::uint64_t length = std::min(address + size - start, view.shared->size) - offset;
      const std::lock_guard lock(ledger_.mutex);
      if (view.shared->freed) report_freed(deed, start + offset, *view.shared->freed);
      if (deed.kind != AccessKind::load) view.shared->written.define(offset, length);
      if (!in_.reporter.wants(Kind::race)) continue;
      const Footprint::Key key{start, deed.ref, deed.kind, deed.manner};
      Footprint& footprint = running_[deed.work][key];
      if (!footprint.shared) footprint = {key, view.shared, site_of(deed), {}, deed.element_size};
      footprint.offsets.add(interval_of(offset, length));
    }
  }

  [[nodiscard]] std::shared_ptr<const Site> site_of(const Deed& deed) {
    std::shared_ptr<const Site>& site = sites_[{deed.ref, deed.kind}];
    if (site) return site;
    const std::string role(name_of(deed.kind));
    return site = std::make_shared<const Site>(
               deed.ref.on_host
                   ? in_.reporter.host_site(role + " by " + in_.reporter.transferrer(deed.ref.site),
                                            deed.ref.site)
                   : in_.reporter.device_site(role, deed.ref.site, {}, {}));
  }

  void add_earlier_use(WorkId id, Address view, const std::shared_ptr<SharedBytes>& shared) {
    const WorkInfo* work = in_.works.find(id);
    if (work == nullptr || work->is_known_to(in_.works.any_host_thread())) return;
    const Deed deed{id, {work->site, true}, AccessKind::store, Manner::unknown};
    const Footprint whole{{view, deed.ref, deed.kind, deed.manner},
                          shared,
                          site_of(deed),
                          Offsets(interval_of(0, shared->size))};
    ledger_.uses.push_back({{order_.process(), work->stream}, id, kNever, {whole}});
  }

  void compare(const Use& later, const Use& earlier) {
    const unsigned other = earlier.timeline.process;
    const bool is_own = other == order_.process();
    std::vector<std::pair<const Footprint*, const Footprint*>> conflicts;
    for (const Footprint& mine : later.footprints) {
      for (const Footprint& theirs : earlier.footprints) {
        if ((is_own && mine.key.view == theirs.key.view) || !may_conflict(mine, theirs)) continue;
        if (!is_flag(mine) || !is_flag(theirs)) {
          conflicts.emplace_back(&mine, &theirs);
        } else if (mine.key.manner == Manner::flag_copy || theirs.key.manner == Manner::flag_copy) {
          ledger_.signalling.insert(other);
        }
      }
    }
    const bool may_signal =
        ledger_.signalling.contains(other) || ledger_.signalling.contains(order_.process());
    for (const auto& [mine, theirs] : conflicts) {
      if (theirs->key.manner == Manner::unknown) {
        doubt(*mine, *theirs, "the second ran before the memory was shared; wait for it first");
      } else if (&later == &earlier) {
        doubt(*mine, *theirs, "one kernel makes both, through two mappings of the same memory");
      } else if (may_signal) {
        doubt(*mine, *theirs,
              "only flags in memory could order them, and those are not followed from one process "
              "or mapping to another");
      } else {
        report_race(*mine, *theirs, is_own);
      }
    }
  }

  void doubt(const Footprint& mine, const Footprint& theirs, std::string_view why) {
    if (!doubted_.insert(why).second) return;
    doubts_.insert(fmt::format("cannot tell whether the {} at {} races with the access at {}: {}",
                               name_of(mine.key.kind), place_of(*mine.site), place_of(*theirs.site),
                               why));
  }

  void report_race(const Footprint& mine, const Footprint& theirs, bool is_own) {
    const Region* region = in_.allocations.global_at(mine.key.view);
    if (region == nullptr) return;
    const unsigned reporter =
        ledger_.reporters
            .try_emplace({place_of(*mine.site), place_of(*theirs.site)}, order_.process())
            .first->second;
    if (reporter != order_.process()) return;
    in_.reporter.report({Kind::race, mine.key.ref, theirs.key.ref}, {}, [&] {
      const MemoryPlace where{region->object,
                              mine.key.view + boost::icl::first(mine.offsets & theirs.offsets),
                              mine.element_size};
      Site other = *theirs.site;
      other.role = fmt::format("earlier {} {}", other.role,
                               is_own ? "through another mapping" : "in another process");
      Finding finding{
          .message =
              fmt::format("{} of {} races with an {}", mine.site->role, where.text(), other.role),
          .sites = {*mine.site, other},
          .fix = is_own ? "Record an event after one and make the other's stream wait for it."
                        : "Synchronise before telling the other process, or record an event that "
                          "is shared with it and make its stream wait for that."};
      where.annotate(finding, in_.reporter);
      return finding;
    });
  }

  void report_freed(const Deed& deed, Address address, const Site& freed) {
    if (!in_.reporter.wants(Kind::use_after_free)) return;
    in_.reporter.report({Kind::use_after_free, deed.ref}, deed.occasion, [&] {
      const MemoryPlace where{in_.allocations.global_at(address)->object, address,
                              deed.element_size};
      Finding finding{.message = fmt::format("{} of {}, which the process that lent it has freed",
                                             site_of(deed)->role, where.text()),
                      .sites = {*site_of(deed), freed},
                      .fix = "Free shared memory only once every other process has closed it."};
      where.annotate(finding, in_.reporter);
      return finding;
    });
  }

  const SharingContext in_;
  Ledger& ledger_ = *in_.ledger;
  SharedOrder order_{ledger_, in_.works};
  std::map<Address, View> views_;
  std::map<WorkId, std::map<Footprint::Key, Footprint>> running_;
  std::map<std::pair<SiteRef, AccessKind>, std::shared_ptr<const Site>> sites_;
  /// One of each cause is enough.
  std::set<std::string_view> doubted_;
  std::set<std::string> doubts_;
};

}  // namespace

std::shared_ptr<Ledger> make_ledger() { return std::make_shared<Ledger>(); }

std::shared_ptr<SharedBytes> make_shared_bytes(
    std::uint64_t size, const std::vector<std::pair<std::uint64_t, std::uint64_t>>& written) {
  auto shared = std::make_shared<SharedBytes>();
  shared->size = size;
  shared->written.reset(size, false);
  for (const auto& [offset, length] : written) shared->written.define(offset, length);
  return shared;
}

std::unique_ptr<SharedMemory> make_view_checker(const SharingContext& context) {
  return std::make_unique<ViewChecker>(context);
}

}  // namespace warpstep::checks
