#include "interpreter/checks/history/first_reads.hpp"

#include <sys/mman.h>

namespace warpstep::checks {

FirstReads::FirstReads(std::uint64_t region_bytes, std::uint32_t element)
    : read_(region_bytes, element), element_count_(region_bytes / element + 1) {
  low_.resize(element_count_);
  // It is filled in any order. A larger one may stay mostly empty.
  constexpr std::uint64_t kMostHugeBytes = std::uint64_t{64} << 20;
  if (element_count_ * sizeof(Half) <= kMostHugeBytes)
    madvise(&low_[0], element_count_ * sizeof(Half), MADV_HUGEPAGE);
}

std::uint32_t FirstReads::number_of(const Access& access) {
  if (access.site >= numbers_.size()) numbers_.resize(access.site + 1);
  std::uint32_t& number = numbers_[access.site];
  if (number == 0) {
    sites_.push_back({access.site, access.via});
    number = static_cast<std::uint32_t>(sites_.size());
  }
  return number - 1;
}

FirstReads::Reader FirstReads::reader_at(std::uint64_t index) const {
  return std::bit_cast<Reader>(std::array{low_[index], high_.empty() ? 0 : high_[index]});
}

void FirstReads::set_reader(std::uint64_t index, Reader reader) {
  const auto [low, high] = std::bit_cast<std::array<Half, 2>>(reader);
  low_[index] = low;
  if (high == 0) return;
  if (high_.empty()) high_.resize(element_count_);
  high_[index] = high;
}

void FirstReads::add(const AccessLog& log) {
  // With several jobs all threads wait for this, and most accesses have the shape of the last.
  std::pair<const std::uint32_t*, LaneMask> shape;
  LaneMask run_starts = 0;
  log.for_each([&](const Access& access, const SyncTimes& /*syncs*/, const AccessPattern& pattern) {
    if (pattern.offsets != shape.first || pattern.lanes != shape.second) {
      shape = {pattern.offsets, pattern.lanes};
      run_starts = pattern.run_starts();
    }
    const LaneMask lanes = new_lanes(pattern, run_starts);
    if (lanes != 0) add(access, pattern, lanes);
  });
}

void FirstReads::add(const Access& access, const AccessPattern& pattern, LaneMask lanes) {
  const std::uint32_t site = number_of(access);
  for (const unsigned lane : EachLane{lanes}) {
    const std::uint64_t index = read_.index_of(pattern.offset(lane));
    if (!read_.add(index, 1)) continue;
    set_reader(index, {lane, access.warp, site, access.block, site >> kLowSiteBits});
    ++count_;
  }
}

void FirstReads::for_each(const AccessLog::Visit& visit) const {
  Access access;
  Lanes<std::uint32_t> offsets{};
  AccessPattern pattern{.offsets = offsets.data(), .size = element(), .alignment_bits = element()};
  read_.for_each([&](std::uint64_t index) {
    const Reader reader = reader_at(index);
    const Site site = sites_[std::size_t{reader.site_high} << kLowSiteBits | reader.site_low];
    const Access own{.site = site.id,
                     .time = 1,
                     .block = static_cast<std::uint32_t>(reader.block),
                     .warp = static_cast<std::uint8_t>(reader.warp),
                     .via = site.via};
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
