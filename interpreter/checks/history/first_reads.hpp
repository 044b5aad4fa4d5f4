// For each element of a region, the first read of it by a launch's blocks that have ended.
//
// Where blocks release nothing, whatever races with any of their reads races with that one. So this
// takes the place of a log in which the same elements keep coming.
#pragma once

#include "interpreter/checks/history/access_log.hpp"
#include "interpreter/checks/history/granule_set.hpp"

namespace warpstep::checks {

class FirstReads {
 public:
  static constexpr unsigned kSiteBits = 22;
  /// Smaller elements would take too much memory for their bytes.
  static constexpr std::uint32_t kLeastElement = 2;

  FirstReads(std::uint64_t region_bytes, std::uint32_t element);

  [[nodiscard]] std::uint32_t element() const { return read_.granule(); }
  [[nodiscard]] std::uint64_t bytes() const {
    return count_ * sizeof(Half) * (high_.empty() ? 1 : 2);
  }

  /// Those that may read something new. Batches may ask while an earlier one is added.
  [[nodiscard, gnu::always_inline]] LaneMask new_lanes(const AccessPattern& pattern) const {
    if (pattern.size != element() || (pattern.alignment_bits & (element() - 1)) != 0)
      return pattern.lanes;
    return new_lanes(pattern, pattern.run_starts());
  }

  /// All its reads are of this element.
  void add(const AccessLog& log);
  [[nodiscard]] bool includes(const FirstReads& other) const { return read_.includes(other.read_); }
  void for_each(const AccessLog::Visit& visit) const;

 private:
  static constexpr unsigned kLowSiteBits = 4;
  /// A reader is kept in two halves. The high one is zero for the first 16 sites and 2^18 blocks.
  using Half = std::uint32_t;
  struct Reader {
    std::uint64_t lane : 5;
    std::uint64_t warp : 5;
    std::uint64_t site_low : kLowSiteBits;
    std::uint64_t block : 32;
    std::uint64_t site_high : kSiteBits - kLowSiteBits;
  };
  struct Site {
    std::uint32_t id = 0;
    Via via = Via::generic;
  };

  [[nodiscard, gnu::always_inline]] LaneMask new_lanes(const AccessPattern& pattern,
                                                       LaneMask run_starts) const {
    if (run_starts == pattern.lanes) return pattern.lanes & ~read_.lanes_in(pattern);
    // Bit n of a row stands for the nth lane of a run.
    LaneMask known = 0;
    for (const unsigned lane : EachLane{run_starts}) {
      known &= lane_bit(lane) - 1;
      known |= read_.row_at(read_.index_of(pattern.offset(lane))) << lane;
    }
    return pattern.lanes & ~known;
  }
  void add(const Access& access, const AccessPattern& pattern, LaneMask lanes);
  /// Its place in `sites_`.
  std::uint32_t number_of(const Access& access);
  [[nodiscard]] Reader reader_at(std::uint64_t index) const;
  void set_reader(std::uint64_t index, Reader reader);

  GranuleSet read_;
  std::uint64_t element_count_;
  ZeroedArray<Half> low_;
  /// Empty until it is needed.
  ZeroedArray<Half> high_;
  std::vector<Site> sites_;
  /// By a site's id, one more than its number.
  std::vector<std::uint32_t> numbers_;
  std::uint64_t count_ = 0;
};

}  // namespace warpstep::checks
