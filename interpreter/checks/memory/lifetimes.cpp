#include "interpreter/checks/memory/lifetimes.hpp"

#include <fmt/core.h>

#include "text/text.hpp"

namespace warpstep::checks {
namespace {

SiteRef site_ref_of(const Caller& caller) { return {caller.site, !caller.block}; }

bool can_leak(MemoryKind kind) {
  return kind == MemoryKind::device || kind == MemoryKind::array || kind == MemoryKind::pinned ||
         kind == MemoryKind::managed || kind == MemoryKind::heap;
}

}  // namespace

void Lifetimes::report_second_free(const FreedObject& freed, const Caller& caller,
                                   const Occasion& occasion) {
  if (!reporter_.wants(Kind::invalid_free)) return;
  reporter_.report({Kind::invalid_free, site_ref_of(caller)}, occasion, [&] {
    Finding finding{.message = fmt::format("{} is freed a second time", describe(freed.object)),
                    .sites = {site_of(caller, "free", reporter_),
                              site_of(freed.freed, "first freed", reporter_)},
                    .fix = "Free each allocation once, and clear the other pointers to it."};
    MemoryPlace{&freed.object, freed.object.address}.annotate(finding, reporter_);
    return finding;
  });
}

void Lifetimes::report_invalid_free(Address address, const Caller& caller,
                                    const Occasion& occasion) {
  if (const FreedObject* freed = allocations_.freed_at(address)) {
    return report_second_free(*freed, caller, occasion);
  }
  if (!reporter_.wants(Kind::invalid_free)) return;
  reporter_.report({Kind::invalid_free, site_ref_of(caller)}, occasion, [&] {
    Finding finding{.sites = {site_of(caller, "free", reporter_)}};
    const Object* object = nullptr;
    if (const Region* region = allocations_.global_at(address)) {
      object = region->object;
      const std::uint64_t offset = address - object->address;
      finding.message = offset != 0
                            ? fmt::format("free of a pointer {} into {}", counted(offset, "byte"),
                                          describe(*object))
                            : fmt::format("{} cannot be freed by this call", describe(*object));
      finding.fix = "Pass the pointer that the allocation returned to the call that matches it.";
    } else {
      finding.message = "free of a pointer that no CUDA allocation returned";
      finding.fix = "Free host memory with the allocator that it came from.";
      if (is_repeatable(address)) finding.address = address;
    }
    if (object != nullptr) MemoryPlace{object, address}.annotate(finding, reporter_);
    return finding;
  });
}

void Lifetimes::report_early_free(const Object& object, HostSite site, SiteRef user,
                                  const Site& use) {
  reporter_.report({Kind::use_after_free, user, {site, true}}, {}, [&] {
    Finding finding{
        .message = fmt::format("{} is freed in one stream while another may still use it",
                               describe(object)),
        .sites = {use, reporter_.host_site("freed", site)},
        .fix = "Record an event after the last use, and make the freeing stream wait for it."};
    MemoryPlace{&object, object.address}.annotate(finding, reporter_);
    return finding;
  });
}

void Lifetimes::report_late_transfer(Address address, AccessKind kind, HostSite site) {
  const FreedObject* freed = allocations_.freed_at(address);
  if (freed == nullptr || !reporter_.wants(Kind::use_after_free)) return;
  reporter_.report({Kind::use_after_free, {site, true}}, {}, [&] {
    const std::string role = fmt::format("{} by {}", name_of(kind), reporter_.transferrer(site));
    return describe_freed_use(reporter_.host_site(role, site), {&freed->object, address}, *freed,
                              reporter_);
  });
}

void Lifetimes::report_leaks() {
  if (!reporter_.wants(Kind::leak)) return;
  for (const auto& [address, global] : allocations_.globals()) {
    const Object& object = global.object;
    if (global.is_excused || !can_leak(object.kind)) continue;
    reporter_.report({Kind::leak, site_ref_of(object.allocated)}, {}, [&] {
      return Finding{.message = fmt::format("{} is never freed", describe(object)),
                     .sites = {site_of(object.allocated, "allocated", reporter_)},
                     .address = object.address,
                     .fix = "Free it on every path, or give it to an object that does."};
    });
  }
}

}  // namespace warpstep::checks
