// Random kernels with barriers, against a checker that compares every pair of accesses.
#include "interpreter/checks/history/access_history.hpp"

#include <numeric>
#include <random>

#include "interpreter/state/work.hpp"
#include "tests/support/catch.hpp"

namespace warpstep::checks {
namespace {

/// The history of a region that one kernel touches.
struct KernelHistory {
  KernelHistory(std::uint64_t bytes, MemoryBudget* budget, bool short_lived = false)
      : history(bytes, budget) {
    works.submit(1, Work{}, {});
    history.set_assumptions(
        {.universal = Strength::gpu, .alone = true, .short_lived = short_lived});
  }

  std::vector<Conflict> add(const Access& access, Time barrier, const AccessPattern& pattern) {
    std::vector<Conflict> conflicts;
    const VectorClock nothing;
    history.add({access, {barrier}, &works, &nothing}, pattern, conflicts);
    return conflicts;
  }

  WorkOrder works;
  AccessHistory history;
};

struct Touched {
  Access access;
  unsigned lane = 0;
  Address address = 0;
  std::uint32_t size = 0;
};

bool races(const Touched& earlier, const Touched& later, Time barrier) {
  const Access& a = earlier.access;
  const Access& b = later.access;
  const bool overlaps = earlier.address < later.address + later.size &&
                        later.address < earlier.address + earlier.size;
  const bool is_ordered =
      a.block == b.block && (a.time <= barrier || (a.warp == b.warp && earlier.lane == later.lane));
  const bool is_atomic = a.strength != Strength::weak && b.strength != Strength::weak;
  return overlaps && (a.writes() || b.writes()) && !is_ordered && !is_atomic;
}

/// Whether a conflict tells of this pair, as far as it names the earlier thread.
bool names(const Conflict& conflict, const Touched& earlier, const Touched& later) {
  const Access& named = conflict.earlier;
  if (conflict.lane != later.lane || conflict.offset - earlier.address >= earlier.size)
    return false;
  if (named.has_thread()) return named == earlier.access && conflict.earlier_lane == earlier.lane;
  return named.site == earlier.access.site && named.kind == earlier.access.kind;
}

class RandomKernel {
 public:
  explicit RandomKernel(unsigned seed) : random_(seed) {}

  /// Runs up to its first race. True if there was one.
  bool run() {
    const unsigned resident = 1 + below(3);
    const unsigned write_odds = 2 + below(20);
    const IsRetired is_retired = [&](const Access& access) { return access.block < first_block_; };
    for (int step = 0; step < kSteps; ++step) {
      if (below(15) == 0) ++first_block_;
      const unsigned block = first_block_ + below(resident);
      if (below(3) == 0) ++barriers_[block];
      if (below(20) == 0) kernel_.history.compact({}, below(2) == 0 ? &is_retired : nullptr);
      Access access{.site = below(3), .time = barriers_[block] + 1, .work = 1, .block = block};
      access.warp = std::array<std::uint8_t, 4>{0, 0, 1, 9}[below(4)];
      if (below(write_odds) == 0)
        access.kind = below(2) == 0 ? AccessKind::store : AccessKind::atomic;
      if (access.kind == AccessKind::atomic) access.strength = Strength::gpu;
      if (perform(access)) return true;
    }
    return false;
  }

 private:
  static constexpr std::uint32_t kBytes = 1024;
  static constexpr int kSteps = 60;

  std::uint32_t below(unsigned limit) { return static_cast<std::uint32_t>(random_() % limit); }

  AccessPattern any_pattern() {
    const std::uint32_t size = below(4) == 0 ? 1U << below(5) : 4;
    const LaneMask lanes = std::array{kAllLanes, first_lanes(1 + below(8)) << below(24),
                                      lane_bit(below(32)) | lane_bit(below(32))}[below(3)];
    const unsigned stride = below(6) == 0 ? below(3) : 1;
    const unsigned start = below(2) == 0 ? 32 * below(4) : below(128);
    const unsigned gap = below(4) == 0 ? below(40) : 0;
    for (unsigned lane = 0; lane < kWarpSize; ++lane) {
      offsets_[lane] = (start + lane * stride + lane / 16 * gap) * size % kBytes;
    }
    const std::uint32_t origin = offsets_[0];
    if (stride != 1 || gap != 0 || offsets_.back() < origin)
      return {offsets_.data(), 0, lanes, size, size};
    for (std::uint32_t& offset : offsets_) offset -= origin;
    return {offsets_.data(), origin, lanes, size, size, true};
  }

  bool perform(const Access& access) {
    const AccessPattern pattern = any_pattern();
    const Time barrier = barriers_[access.block];
    std::vector<std::pair<Touched, Touched>> expected;
    for (const unsigned lane : EachLane{pattern.lanes}) {
      const Touched touched{access, lane, pattern.offset(lane), pattern.size};
      for (const Touched& earlier : all_) {
        if (races(earlier, touched, barrier)) expected.emplace_back(earlier, touched);
      }
      all_.push_back(touched);
    }
    const std::vector<Conflict> conflicts = kernel_.add(access, barrier, pattern);
    if (conflicts.empty() && !expected.empty()) FAIL("missed a race");
    for (const Conflict& conflict : conflicts) {
      const auto is_named = [&](const auto& pair) {
        return names(conflict, pair.first, pair.second);
      };
      if (std::none_of(expected.begin(), expected.end(), is_named)) FAIL("false alarm");
    }
    return !expected.empty();
  }

  std::mt19937 random_;
  KernelHistory kernel_{kBytes, nullptr, below(2) == 0};
  unsigned first_block_ = 0;
  std::array<Time, kSteps + 3> barriers_{};
  Lanes<std::uint32_t> offsets_{};
  std::vector<Touched> all_;
};

TEST_CASE("the history finds the first race of a kernel, and nothing before it") {
  constexpr unsigned kKernels = 1500;
  unsigned racy = 0;
  for (unsigned seed = 0; seed < kKernels; ++seed) {
    CAPTURE(seed);
    racy += RandomKernel(seed).run() ? 1 : 0;
  }
  CHECK(racy > kKernels / 2);
  CHECK(racy < kKernels);
}

/// Each thread of a grid touches one byte, block after block, with nothing to borrow.
class ByteGrid {
 public:
  static constexpr std::uint32_t kBytes = 1 << 18;

  /// Returns the conflicts' count, and how many of them name the earlier thread.
  std::pair<unsigned, unsigned> pass(AccessKind kind, const std::vector<std::uint32_t>& places) {
    std::pair<unsigned, unsigned> found;
    ++site_;
    for (std::uint32_t thread = 0; thread < kBytes; thread += kWarpSize) {
      const auto warp = static_cast<std::uint8_t>(thread / kWarpSize % 8);
      if (warp == 0) ++block_;
      if (kernel_.history.is_crowded()) {
        kernel_.history.make_room({}, [&](const Access& access) { return access.block < block_; });
      }
      const AccessPattern pattern{&places[thread], 0, kAllLanes, 1, 1};
      for (const Conflict& conflict : kernel_.add({site_, 1, 1, block_, warp, kind}, 0, pattern)) {
        ++found.first;
        found.second += conflict.earlier.has_thread() ? 1 : 0;
      }
      peak = std::max(peak, kernel_.history.bytes_in_use());
    }
    return found;
  }

  std::uint64_t peak = 0;

 private:
  MemoryBudget budget_{0};
  KernelHistory kernel_{kBytes, &budget_};
  std::uint32_t site_ = 0;
  std::uint32_t block_ = 0;
};

TEST_CASE("two readers of every byte are both found, in bounded memory") {
  const bool is_regular = GENERATE(true, false);
  ByteGrid grid;
  std::vector<std::uint32_t> places(ByteGrid::kBytes);
  std::iota(places.begin(), places.end(), 0);
  std::mt19937 random(1);
  for (int reader = 0; reader < 2; ++reader) {
    for (std::uint32_t& place : places) place ^= 3;
    if (!is_regular) std::shuffle(places.begin(), places.end(), random);
    CHECK(grid.pass(AccessKind::load, places).first == 0);
  }
  const auto [conflicts, named] = grid.pass(AccessKind::store, places);
  CHECK(conflicts == 2 * ByteGrid::kBytes);
  CHECK((named == conflicts) == is_regular);
  CHECK(grid.peak < (is_regular ? 1 : 4) * ByteGrid::kBytes);
}

}  // namespace
}  // namespace warpstep::checks
