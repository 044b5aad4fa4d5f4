#include "interpreter/checks/checker.hpp"

#include <utility>

#include "interpreter/checks/monitor.hpp"

namespace warpstep::checks {

Checker::Checker(Device& device, Options options)
    : monitor_(std::make_unique<Monitor>(device, std::move(options))) {}

Checker::~Checker() = default;

const std::vector<Finding>& Checker::findings() const {
  return monitor_->blocks_.reporter.findings();
}

void Checker::on_finding(std::function<void(const Finding&, const Occasion&)> listener) {
  monitor_->options_.on_finding = std::move(listener);
}

std::vector<GuardedRange> Checker::guarded_ranges() const {
  if (!monitor_->blocks_.reporter.wants(Kind::race)) return {};
  return monitor_->blocks_.races.guarded_ranges();
}

void Checker::host_access(Address address, bool is_write, HostSite site) {
  monitor_->blocks_.races.on_host_access(address, is_write ? AccessKind::store : AccessKind::load,
                                         site);
}

void Checker::assume_written(Address address, std::uint64_t size) {
  Region* region = monitor_->allocations_.global_at(address);
  if (region == nullptr) return;
  const std::uint64_t offset = address - region->object->address;
  region->defined.define(offset, std::min(size, region->object->size - offset));
}

std::vector<std::pair<Address, std::uint64_t>> Checker::unwritten(Address address,
                                                                  std::uint64_t size) const {
  std::vector<std::pair<Address, std::uint64_t>> parts;
  const Region* region = monitor_->allocations_.global_at(address);
  if (region == nullptr || region->defined.all() || !monitor_->blocks_.follows_values) return parts;
  const Address start = region->object->address;
  for (Address at = address; at < std::min(address + size, start + region->object->size); ++at) {
    if (region->defined.undefined(at - start, 1) == 0) continue;
    if (parts.empty() || parts.back().first + parts.back().second != at) parts.emplace_back(at, 0);
    ++parts.back().second;
  }
  return parts;
}

void Checker::excuse_leak(Address address) {
  auto& globals = monitor_->allocations_.globals();
  if (const auto found = globals.find(address); found != globals.end()) {
    found->second.is_excused = true;
  }
}

void Checker::finish() {
  if (!std::exchange(monitor_->was_cut_short_, true)) monitor_->lifetimes_.report_leaks();
}

}  // namespace warpstep::checks
