#include "interpreter/checks/uninitialized/host_copies.hpp"

#include <fmt/core.h>

#include <bit>

namespace warpstep::checks {
namespace {

constexpr std::uint64_t kWidestAlignment = 16;
constexpr std::uint64_t kLargestStructure = 1024;
constexpr std::uint64_t kWord = 4;

struct Hole {
  std::uint64_t start = 0;
  std::uint64_t size = 0;

  [[nodiscard]] std::uint64_t end() const { return start + size; }
};

/// Padding follows a member, and reaches the next multiple of an alignment that is larger than it.
bool could_be_padding(Hole hole, Address address) {
  const std::uint64_t alignment = std::bit_ceil(hole.size + 1);
  return alignment <= kWidestAlignment && (address + hole.end()) % alignment == 0;
}

/// Whether the holes are the same after every `each` of them, from the start to the end.
bool repeats(const std::vector<Hole>& holes, std::size_t each, std::uint64_t length) {
  const std::uint64_t period = holes[each].end() - holes.front().end();
  if (holes.front().start >= period || holes[holes.size() - each].start + period < length) {
    return false;
  }
  for (std::size_t index = each; index < holes.size(); ++index) {
    const Hole& earlier = holes[index - each];
    if (holes[index].start != earlier.start + period || holes[index].size != earlier.size) {
      return false;
    }
  }
  return true;
}

bool is_padding(const std::vector<Hole>& holes, std::uint64_t length) {
  for (std::size_t each = 1;
       each < holes.size() && holes[each].end() - holes.front().end() <= kLargestStructure;
       ++each) {
    if (!repeats(holes, each, length)) continue;
    // A hole of half the period is what a wrong stride leaves.
    const std::uint64_t period = holes[each].end() - holes.front().end();
    return std::ranges::all_of(holes, [&](Hole hole) { return 2 * hole.size < period; });
  }
  // In a lone structure, whole words may as well be an array's elements, unless a narrow member
  // stands beside them or a wider one seems to follow.
  const auto is_odd = [](Hole hole) { return hole.size % kWord != 0; };
  if (length <= kLargestStructure && std::ranges::any_of(holes, is_odd)) return true;
  return length <= 4 * kWidestAlignment && holes.back().end() != length;
}

/// The first unwritten byte of a range, as an offset in it. Nothing if all holes look like the
/// padding of structures.
std::optional<std::uint64_t> first_unwritten_element(const DefinedBytes& defined,
                                                     std::uint64_t offset, std::uint64_t length,
                                                     Address address) {
  if (defined.all(offset, length)) return std::nullopt;
  const auto is_unwritten = [&](std::uint64_t at) {
    return at < length && defined.undefined(offset + at, 1) != 0;
  };
  std::vector<Hole> holes;
  for (std::uint64_t at = 0; at < length; ++at) {
    if (!is_unwritten(at)) continue;
    Hole hole{at};
    while (hole.size < kWidestAlignment && is_unwritten(hole.end())) ++hole.size;
    if (!could_be_padding(hole, address)) return hole.start;
    holes.push_back(hole);
    at = hole.end();
  }
  if (is_padding(holes, length)) return std::nullopt;
  return holes.front().start;
}

}  // namespace

void check_copy_to_host(const Region& source, std::uint64_t offset, std::uint64_t length,
                        HostSite site, Reporter& reporter) {
  if (!reporter.is_strict() || !reporter.wants(Kind::uninitialized)) return;
  const Address start = source.object->address + offset;
  const std::optional<std::uint64_t> first =
      first_unwritten_element(source.defined, offset, length, start);
  if (!first) return;
  reporter.report({Kind::uninitialized, {site, true}}, {}, [&] {
    const MemoryPlace where{source.object, start + *first};
    Finding finding{
        .message =
            fmt::format("{} is copied to the host, though nothing has written it", where.text()),
        .sites = {reporter.host_site("copied to the host", site)},
        .fix = "Check that the grid covers every element, or copy only those that were written."};
    where.annotate(finding, reporter);
    return finding;
  });
}

}  // namespace warpstep::checks
