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

std::optional<ArgumentName> argument_for(const MemoryPlace& where) {
  if (where.launch == nullptr || where.object->space != ptx::Space::global) return std::nullopt;
  return argument_holding(*where.launch, where.object->address);
}

std::int64_t offset_of(const MemoryPlace& where) {
  return static_cast<std::int64_t>(where.address - where.object->address);
}

struct Element {
  std::int64_t index = 0;
  /// The index alone leads to the byte: the size is no guess, and the element starts there.
  bool is_exact = false;
};

/// Without debug information, an access is taken for one element only if it looks like one.
std::optional<Element> element_at(const MemoryPlace& where) {
  constexpr std::uint64_t kWidestNumber = 8;
  const Object& object = *where.object;
  const std::optional<ArgumentName> argument = argument_for(where);
  const std::uint64_t known =
      object.element_size == 0 && argument ? argument->element_size : object.element_size;
  const bool looks_like_one = where.size != 0 && where.size <= kWidestNumber &&
                              (object.alignment == 0 || object.alignment == where.size);
  if (known == 0 && !looks_like_one) return std::nullopt;
  const auto size = static_cast<std::int64_t>(known != 0 ? known : where.size);
  const std::int64_t offset = offset_of(where);
  return Element{offset / size - (offset % size < 0 ? 1 : 0),
                 offset == 0 || (known != 0 && offset % size == 0)};
}

std::string subscripts(const Object& object, std::int64_t index) {
  const std::vector<std::uint64_t>& dimensions = object.dimensions;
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

}  // namespace

std::string describe(const Object& object) {
  if (object.is_pooled) {
    if (object.name.empty())
      return fmt::format("a pooled buffer of {}", counted(object.size, "byte"));
    return fmt::format("the {}-byte pooled buffer {}", object.size, object.name);
  }
  if (!object.name.empty()) {
    return fmt::format("the {}-byte {} variable {}", object.size, memory_name(object), object.name);
  }
  if (object.space == ptx::Space::local) return fmt::format("the {}-byte local frame", object.size);
  if (object.space == ptx::Space::shared) {
    return fmt::format("{} of unnamed shared memory", counted(object.size, "byte"));
  }
  return fmt::format("a {} allocation of {}", memory_name(object), counted(object.size, "byte"));
}

MemoryPlace::MemoryPlace(const Object* in, Address at, std::uint64_t length, const Launch* by)
    : object(in), address(at), size(length), launch(by) {
  if (in == nullptr || !in->buffer_at || !in->holds(at, 1)) return;
  if (const Object* buffer = in->buffer_at(at)) object = buffer;
}

std::string MemoryPlace::variable() const {
  std::string name = object->name;
  if (const std::optional<ArgumentName> argument = argument_for(*this); argument && name.empty()) {
    name = argument->name;
  }
  const std::optional<Element> element = element_at(*this);
  return name.empty() || !element ? name : name + subscripts(*object, element->index);
}

std::string MemoryPlace::text() const {
  std::string name = variable();
  const std::optional<Element> element = element_at(*this);
  if (name.empty()) {
    const std::optional<ArgumentName> argument = argument_for(*this);
    if (!argument) return fmt::format("byte {} of {}", offset_of(*this), describe(*object));
    name = fmt::format("the kernel's argument {}", argument->number);
    if (element) name = fmt::format("element {} of {}", element->index, name);
  }
  const std::string place = fmt::format("{} in {} memory", name, memory_name(*object));
  if (!element) return fmt::format("byte {} of {}", offset_of(*this), place);
  return element->is_exact ? place : fmt::format("{} (byte {})", place, offset_of(*this));
}

SharedLocation::SharedLocation(const Grid& grid, Address address, std::uint64_t size)
    : address_(address), size_(size) {
  for (Object& each : shared_layout({grid.program}, grid.launch().dynamic_shared_bytes)) {
    if (each.holds(address, 1)) object_ = std::move(each);
  }
}

std::string SharedLocation::text() const {
  return object_ ? MemoryPlace{&*object_, address_, size_}.text()
                 : fmt::format("shared address {:#x}", address_);
}

void SharedLocation::annotate(Finding& finding) const {
  if (object_) finding.variable = MemoryPlace{&*object_, address_, size_}.variable();
  finding.address = address_;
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
