#include "interpreter/checks/history/first_reads.hpp"

#include <sys/mman.h>

namespace warpstep::checks {

FirstReads::FirstReads(std::uint64_t region_bytes, std::uint32_t element)
    : read_(region_bytes, element) {
  const std::uint64_t count = region_bytes / element + 1;
  readers_.resize(count);
  // It is filled in any order. A larger one may stay mostly empty.
  constexpr std::uint64_t kMostHugeBytes = std::uint64_t{64} << 20;
  if (count * sizeof(Reader) <= kMostHugeBytes)
    madvise(&readers_[0], count * sizeof(Reader), MADV_HUGEPAGE);
}

void FirstReads::add(const AccessLog& log) {
  log.for_each([&](const Access& access, const SyncTimes& /*syncs*/, const AccessPattern& pattern) {
    if (access.site >= vias_.size()) vias_.resize(access.site + 1);
    vias_[access.site] = access.via;
    for (const unsigned lane : EachLane{new_lanes(pattern)}) {
      const std::uint64_t index = read_.index_of(pattern.offset(lane));
      if (!read_.add(index, 1)) continue;
      readers_[index] = {access.block, access.site, access.warp, lane};
      ++count_;
    }
  });
}

void FirstReads::for_each(const AccessLog::Visit& visit) const {
  Access access;
  Lanes<std::uint32_t> offsets{};
  AccessPattern pattern{.offsets = offsets.data(), .size = element(), .alignment_bits = element()};
  read_.for_each([&](std::uint64_t index) {
    const Reader reader = readers_[index];
    const Access own{.site = reader.site,
                     .time = 1,
                     .block = reader.block,
                     .warp = static_cast<std::uint8_t>(reader.warp),
                     .via = vias_[reader.site]};
    const std::uint64_t offset = index * element();
    const bool is_part = own == access && !has_lane(pattern.lanes, reader.lane) &&
                         offset - pattern.origin <= INT32_MAX;
    if (!is_part) {
      if (pattern.lanes != 0) visit(access, {}, pattern);
      access = own;
      pattern.origin = offset;
      pattern.lanes = 0;
    }
    offsets[reader.lane] = static_cast<std::uint32_t>(offset - pattern.origin);
    pattern.lanes |= lane_bit(reader.lane);
  });
  if (pattern.lanes != 0) visit(access, {}, pattern);
}

}  // namespace warpstep::checks
