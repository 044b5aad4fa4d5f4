#include "interpreter/checks/reporting/memory_place.hpp"

#include <fmt/core.h>

#include "interpreter/checks/shadow/variables.hpp"
#include "interpreter/memory/address_map.hpp"
#include "text/text.hpp"

namespace warpstep::checks {
namespace {

std::string_view memory_name(const Object& object) {
  if (object.space != ptx::Space::global) return ptx::name_of(object.space);
  constexpr std::array<std::string_view, 9> kNames = {"device",   "array",      "pinned",
                                                      "managed",  "registered", "global",
                                                      "constant", "heap",       "internal"};
  return kNames.at(static_cast<std::size_t>(object.kind));
}

std::int64_t element_index(const MemoryPlace& where) {
  const std::uint64_t known = where.object->element_size;
  const auto element = static_cast<std::int64_t>(known != 0 ? known : where.size);
  const auto offset = static_cast<std::int64_t>(where.address - where.object->address);
  return offset / element - (offset % element < 0 ? 1 : 0);
}

std::string subscripts(const MemoryPlace& where) {
  const std::vector<std::uint64_t>& dimensions = where.object->dimensions;
  std::int64_t index = element_index(where);
  if (dimensions.empty() && index == 0) return {};
  std::string inner;
  for (std::size_t level = dimensions.size(); index >= 0 && level > 1; --level) {
    const auto extent =
        static_cast<std::int64_t>(std::max<std::uint64_t>(dimensions[level - 1], 1));
    inner.insert(0, fmt::format("[{}]", index % extent));
    index /= extent;
  }
  return fmt::format("[{}]{}", index, inner);
}

std::optional<ArgumentName> argument_for(const MemoryPlace& where) {
  if (where.launch == nullptr || where.object->space != ptx::Space::global) return std::nullopt;
  return argument_holding(*where.launch, where.object->address);
}

}  // namespace

std::string describe(const Object& object) {
  if (!object.name.empty()) {
    return fmt::format("the {}-byte {} variable {}", object.size, memory_name(object), object.name);
  }
  if (object.space == ptx::Space::local) return fmt::format("the {}-byte local frame", object.size);
  if (object.space == ptx::Space::shared) {
    return fmt::format("{} of unnamed shared memory", counted(object.size, "byte"));
  }
  return fmt::format("a {} allocation of {}", memory_name(object), counted(object.size, "byte"));
}

std::string MemoryPlace::variable() const {
  std::string name = object->name;
  if (const std::optional<ArgumentName> argument = argument_for(*this); argument && name.empty()) {
    name = argument->name;
  }
  return name.empty() ? name : name + subscripts(*this);
}

std::string MemoryPlace::text() const {
  if (const std::string name = variable(); !name.empty()) {
    return fmt::format("{} in {} memory", name, memory_name(*object));
  }
  if (const std::optional<ArgumentName> argument = argument_for(*this)) {
    return fmt::format("element {} of the kernel's argument {} in {} memory", element_index(*this),
                       argument->number, memory_name(*object));
  }
  return fmt::format("byte {} of {}", static_cast<std::int64_t>(address - object->address),
                     describe(*object));
}

void MemoryPlace::annotate(Finding& finding, const Reporter& reporter) const {
  finding.variable = variable();
  if (object->space != ptx::Space::global || is_repeatable(address)) finding.address = address;
  if (object->allocated.site != 0) {
    finding.sites.push_back(site_of(object->allocated, "allocated", reporter));
  }
}

Site site_of(const Caller& caller, std::string role, const Reporter& reporter) {
  if (!caller.block) return reporter.host_site(std::move(role), caller.site);
  return reporter.device_site(std::move(role), caller.site, caller.block, caller.thread);
}

Finding describe_freed_use(Site use, const MemoryPlace& where, const FreedObject& freed,
                           const Reporter& reporter) {
  Finding finding{.message = fmt::format("{} of {}, which has been freed", use.role, where.text()),
                  .sites = {std::move(use), site_of(freed.freed, "freed", reporter)},
                  .fix = "Free the memory only after the last work that uses it."};
  where.annotate(finding, reporter);
  return finding;
}

bool is_repeatable(Address global) {
  constexpr Address kLowestMapping = 0x10000;
  return global < kLowestMapping || (global >= kDeviceArena && global < kCodeWindow + kWindowSize);
}

}  // namespace warpstep::checks
