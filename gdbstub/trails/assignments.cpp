#include "gdbstub/trails/assignments.hpp"

#include <algorithm>

namespace warpstep::gdb {
namespace {

using timeline::Range;

/// Whether their ranges count from the same place.
bool is_same_store(const Location& a, const Location& b) {
  if (a.space != b.space) return false;
  if (a.space == ptx::Space::global) return true;
  if (a.space == ptx::Space::shared)
    return a.owner.grid == b.owner.grid && a.owner.block == b.owner.block;
  if (a.owner != b.owner) return false;
  if (!a.is_register()) return true;
  const bool is_same_variable = a.shown.address - a.range.begin == b.shown.address - b.range.begin;
  return is_same_variable || (a.reg == b.reg && a.depth == b.depth);
}

std::optional<Write> write_by(const std::vector<AssignedPart>& parts, const Location& location,
                              std::span<const Range> aliases) {
  for (const auto& [assigned, bytes] : parts) {
    if (!is_same_store(assigned, location)) continue;
    for (const Range alias : aliases) {
      const Range both = alias.within(assigned.range);
      if (both.is_empty()) continue;
      const std::uint64_t shift = alias.begin - location.range.begin;
      return Write{.kind = Write::Kind::assignment,
                   .range = Range::of(both.begin - shift, both.size()),
                   .bytes = bytes.substr(both.begin - assigned.range.begin, both.size()),
                   .shift = shift};
    }
  }
  return std::nullopt;
}

}  // namespace

std::vector<Write> assignments_to(const timeline::Log& log, const Location& location,
                                  std::span<const Range> aliases, std::uint64_t first,
                                  std::uint64_t last) {
  std::vector<Write> writes;
  auto entry = std::ranges::upper_bound(
      log.entries, last, {}, [](const timeline::Entry& each) { return each.at.position; });
  while (entry != log.entries.begin() && (--entry)->at.position >= first) {
    if (location.space == ptx::Space::global && allocates(*entry, aliases)) break;
    const auto* assignment = std::get_if<input::Assign>(&entry->input);
    const auto* parts = assignment != nullptr
                            ? std::any_cast<std::vector<AssignedPart>>(&assignment->note)
                            : nullptr;
    if (parts == nullptr) continue;
    if (std::optional<Write> write = write_by(*parts, location, aliases))
      writes.emplace_back(std::move(*write)).position = entry->at.position;
  }
  return writes;
}

bool allocates(const timeline::Entry& entry, std::span<const Range> aliases) {
  const auto* made = std::get_if<input::Allocate>(&entry.input);
  return made != nullptr && made->alias_of == 0 && std::ranges::any_of(aliases, [&](Range alias) {
           return made->allocation.holds(alias.begin, 1);
         });
}

}  // namespace warpstep::gdb
