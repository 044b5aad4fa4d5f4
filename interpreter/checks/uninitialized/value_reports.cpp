#include "interpreter/checks/uninitialized/value_reports.hpp"

#include <fmt/core.h>

#include <utility>
#include "interpreter/execution/environment.hpp"
#include "interpreter/instructions/tensor_memory/memory.hpp"

namespace warpstep::checks {
namespace {

/// One undefined value has many uses, so findings fold by where it came from.
FindingKey key_of(const Blame& blame) {
  return {blame.is_shuffle() ? Kind::warp_mask : Kind::uninitialized, {blame.site}, {}, 1};
}

}  // namespace

const Object* ValueReports::object_of(const WarpContext& warp, const Blame& blame) {
  if (blame.space == ptx::Space::local) return bounds_.local_object_at(blame.site);
  if (blame.space == ptx::Space::global) {
    const Region* region = allocations_.global_at(blame.address);
    return region != nullptr ? region->object : nullptr;
  }
  return shared_.object_at(*warp.grid, blame.address);
}

Finding ValueReports::describe(const WarpContext& warp, const User& user, const Blame& blame,
                               std::string_view use) {
  const Dim3 block = (*warp.environment->blocks)[user.warp.block].index;
  const Dim3 thread = warp.launch().block.index_at(thread_of(user.warp.warp, user.lane));
  Finding finding{
      .sites = {
          reporter_.device_site(fmt::format("the value {}", use), user.site, block, thread),
          reporter_.device_site(blame.is_shuffle() ? "shuffle" : "uninitialised read", blame.site,
                                block, warp.launch().block.index_at(blame.thread))}};
  if (blame.is_shuffle()) {
    finding.message =
        fmt::format("a value shuffled from a lane that takes no part in the shuffle {}", use);
    finding.fix = "Keep every source lane running and in the mask, or ignore what it gives.";
    return finding;
  }
  if (blame.is_in_tensor_memory) {
    finding.message = fmt::format("a value from unwritten tensor memory at {} {}",
                                  to_string(tmem::Place::of(blame.address)), use);
    finding.fix =
        "tcgen05.alloc clears nothing: give the first product into these columns a false "
        "enable-input-d, or write them first.";
    return finding;
  }
  const MemoryPlace where{object_of(warp, blame), blame.address, blame.size, &warp.launch()};
  finding.message = fmt::format(
      "a value {} uninitialised {} {}", blame.computed ? "computed from" : "read from",
      where.object != nullptr ? where.text() : fmt::format("{} memory", ptx::name_of(blame.space)),
      use);
  finding.fix = blame.space == ptx::Space::global
                    ? "Fill the allocation first, with cudaMemset, a copy or a kernel."
                    : "Give every element a value before it is read.";
  if (where.object != nullptr) where.annotate(finding, reporter_);
  return finding;
}

void ValueReports::report(const WarpContext& warp, const User& user, const Blame& blame,
                          std::string_view use) {
  const FindingKey key = key_of(blame);
  if (!reporter_.wants(key.kind) || std::exchange(last_blamed_, blame.site) == blame.site) return;
  reporter_.report(key, {user.warp, user.lane}, [&] { return describe(warp, user, blame, use); });
}

std::function<void()> ValueReports::withhold(const WarpContext& warp, unsigned lane,
                                             const Blame& blame) {
  if (!reporter_.wants(key_of(blame).kind)) return [] {};
  const auto finding = std::make_shared<std::optional<Finding>>(
      describe(warp, {sites_.id_at(warp), warp.ref(), lane}, blame, kStoredToGlobal));
  return [this, key = key_of(blame), finding] {
    if (*finding) reporter_.report(key, {}, [&] { return **finding; });
    finding->reset();
  };
}

}  // namespace warpstep::checks
