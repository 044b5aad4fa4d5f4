#include "interpreter/checks/checker.hpp"

#include <set>
#include <utility>

#include "interpreter/checks/blocking/deadlocks.hpp"
#include "interpreter/checks/reporting/checker_context.hpp"
#include "interpreter/checks/shadow/host_pages.hpp"
#include "interpreter/checks/shadow_observer.hpp"
#include "interpreter/checks/sharing/view_checker.hpp"
#include "interpreter/checks/uninitialized/stand_ins.hpp"
#include "interpreter/checks/units/misuse_checker.hpp"
#include "interpreter/device/witness.hpp"

namespace warpstep::checks {

Checker::Checker(Device& device, Options options)
    : device_(device), shadow_(std::make_unique<ShadowObserver>(device, std::move(options))) {
  BlockCheckers& blocks = shadow_->blocks_;
  blocks.reporter.find_launches_by([&device](WarpRef warp) {
    const auto grid = device.grids().find(device.blocks()[warp.block].grid);
    return grid != device.grids().end() ? grid->second.work->site : 0;
  });
  others_.push_back(std::make_unique<Deadlocks>(device, shadow_->allocations_, blocks.shared,
                                                blocks.sites, blocks.reporter));
  const CheckerContext context{device, blocks.sites, blocks.reporter, shadow_->allocations_};
  others_.push_back(make_misuse_checker(context));
  std::set<MakeChecker> made;
  for (const KindInfo& row : kKinds) {
    const MakeChecker* make = std::get_if<MakeChecker>(&row.found_by);
    if (make != nullptr && blocks.reporter.wants(row.kind) && made.insert(*make).second) {
      others_.push_back((*make)(context));
    }
  }
  for (const auto& other : others_) device.add_observer(*other);
  // Last, since it takes lanes out of the accesses that it reports.
  device.add_observer(*shadow_);
}

Checker::~Checker() {
  device_.remove_observer(*shadow_);
  for (const auto& other : others_) device_.remove_observer(*other);
}

const std::vector<Finding>& Checker::findings() const {
  return shadow_->blocks_.reporter.findings();
}

std::vector<Finding> Checker::take_news() { return shadow_->blocks_.reporter.take_news(); }

std::vector<std::string> Checker::doubts() const { return shadow_->blocks_.races.doubts(); }

std::vector<std::string> Checker::resource_doubts() const {
  return shadow_->resources_.sentences();
}

void Checker::excuse_registers(const Kernel& kernel) { shadow_->resources_.excuse(kernel); }

void Checker::on_finding(std::function<void(const Finding&, const Occasion&)> listener) {
  shadow_->options_.on_finding = std::move(listener);
}

std::vector<GuardedRange> Checker::guarded_ranges() const {
  if (!shadow_->blocks_.reporter.wants(Kind::race)) return {};
  return shadow_->blocks_.races.guarded_ranges();
}

std::optional<std::vector<GuardedRange>> Checker::added_guarded_ranges() const {
  if (!shadow_->blocks_.reporter.wants(Kind::race)) return std::nullopt;
  return shadow_->blocks_.races.added_guarded_ranges();
}

bool Checker::host_access(Address address, std::uint64_t size, bool is_write, HostSite site) {
  note(device_, input::HostAccess{address, size, is_write, site});
  return shadow_->blocks_.races.on_host_access(
      address, size, is_write ? AccessKind::store : AccessKind::load, site);
}

bool Checker::host_saw_trigger(WorkId launch) {
  note(device_, input::SawTrigger{launch});
  WorkOrder& works = shadow_->blocks_.works;
  const WorkInfo* work = works.find(launch);
  if (work == nullptr || !work->has_triggered) return false;
  works.publish_to_host(work->at_trigger);
  works.publish_to_host(work->fenced_for_host);
  return true;
}

void Checker::report_unwritten_use(Address address, HostSite site) {
  note(device_, input::UnwrittenUse{address, site});
  if (const Region* region = shadow_->allocations_.global_at(address)) {
    report_use_by_stand_in({region->object, address}, site, shadow_->blocks_.reporter);
  }
}

void Checker::allocate_in_order(Address address, WorkId work) {
  note(device_, input::OrderAllocation{address, work});
  if (Region* region = shadow_->allocations_.global_at(address)) region->allocated_by = work;
}

void Checker::use_host_pages(std::function<std::uint64_t(Address)> touched) {
  shadow_->allocations_.use_host_pages(std::make_unique<HostPages>(std::move(touched)));
}

std::unique_ptr<SharedMemory> Checker::check_shared_memory(std::shared_ptr<Ledger> ledger) {
  BlockCheckers& blocks = shadow_->blocks_;
  return make_view_checker({device_, std::move(ledger), shadow_->allocations_, blocks.works,
                            blocks.sites, blocks.reporter});
}

void Checker::describe_pool(const PoolChange& change, const std::string& name) {
  note(device_, input::DescribePool{change, name});
  if (const FreedObject* freed = shadow_->allocations_.change_pool(device_, change, name)) {
    shadow_->lifetimes_.report_second_free(*freed, {change.site}, {});
  }
}

std::vector<PoolChange> Checker::pools_seen_by(WorkId work) const {
  return shadow_->allocations_.pools().description(work);
}

void Checker::assume_written(Address address, std::uint64_t size) {
  Region* region = shadow_->allocations_.global_at(address);
  if (region == nullptr) return;
  const std::uint64_t offset = address - region->object->address;
  region->defined.define(offset, std::min(size, region->object->size - offset));
}

std::vector<std::pair<Address, std::uint64_t>> Checker::unwritten(Address address,
                                                                  std::uint64_t size) const {
  std::vector<std::pair<Address, std::uint64_t>> parts;
  Region* region = shadow_->allocations_.global_at(address);
  if (region == nullptr || region->defined.all() || !shadow_->blocks_.follows_values) return parts;
  const Address start = region->object->address;
  const Address end = std::min(address + size, start + region->object->size);
  region->catch_up(address - start, end - address);
  region->defined.for_each_undefined(address - start, end - address,
                                     [&](std::uint64_t offset, std::uint64_t length) {
                                       parts.emplace_back(start + offset, length);
                                     });
  return parts;
}

std::vector<bool> Checker::undefined_bytes(const ValuePlace& place, std::uint64_t size) const {
  std::vector<bool> bytes(size);
  for (std::uint64_t byte = 0; byte < size && shadow_->blocks_.follows_values; ++byte) {
    bytes[byte] = shadow_->blocks_.values.places().is_undefined(place, byte);
  }
  return bytes;
}

void Checker::assume_written(const ValuePlace& place, std::uint64_t size) {
  for (std::uint64_t byte = 0; byte < size; ++byte) {
    shadow_->blocks_.values.places().define(place, byte);
  }
}

void Checker::excuse_leak(Address address) {
  note(device_, input::ExcuseLeak{address});
  auto& globals = shadow_->allocations_.globals();
  if (const auto found = globals.find(address); found != globals.end()) {
    found->second.is_excused = true;
  }
}

void Checker::finish() {
  note(device_, input::End{});
  if (!std::exchange(shadow_->was_cut_short_, true)) shadow_->lifetimes_.report_leaks();
}

}  // namespace warpstep::checks
