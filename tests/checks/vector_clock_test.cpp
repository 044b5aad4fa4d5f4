#include "interpreter/checks/ordering/vector_clock.hpp"

#include <bitset>
#include <map>
#include <random>

#include "interpreter/base/random.hpp"
#include "tests/support/catch.hpp"

namespace warpstep::checks {
namespace {

using Model = std::map<TimelineId, Lanes<Time>>;

void add(Model& model, TimelineId key, Time time, LaneMask lanes) {
  for (const unsigned lane : EachLane{lanes}) model[key][lane] = std::max(model[key][lane], time);
}

LaneMask lanes_at(Model& model, TimelineId key, Time time) {
  LaneMask lanes = 0;
  for (unsigned lane = 0; lane < kWarpSize; ++lane) {
    if (model[key][lane] >= time) lanes |= lane_bit(lane);
  }
  return lanes;
}

TEST_CASE("clock behaves as a plain vector clock") {
  std::mt19937 random(1);  // NOLINT(*-msc51-cpp, *-random-generator-seed)
  const auto below = [&](unsigned limit) { return static_cast<std::uint32_t>(random() % limit); };
  const auto any_key = [&] {
    const TimelineId block = block_key(1 + below(2), below(3));
    return std::array{stream_key(below(4)), block, warp_key(block, below(3)),
                      operation_key(block, below(3))}[below(4)];
  };
  std::array<VectorClock, 6> clocks;
  std::array<Model, 6> models;
  for (Time step = 1; step < 3000; ++step) {
    const unsigned one = below(6);
    const unsigned other = below(6);
    if (below(3) != 0) {
      const TimelineId key = any_key();
      const LaneMask lanes = below(2) == 0 ? kAllLanes : static_cast<LaneMask>(random());
      const Time time = 1 + below(step);
      clocks[one].add(key, time, lanes);
      add(models[one], key, time, lanes);
    } else {
      clocks[one].join(clocks[other]);
      for (const auto& [key, times] : Model(models[other])) {
        for (unsigned lane = 0; lane < kWarpSize; ++lane)
          add(models[one], key, times[lane], lane_bit(lane));
      }
    }
    const TimelineId key = any_key();
    const Time time = 1 + below(step);
    const LaneMask expected = lanes_at(models[one], key, time);
    REQUIRE(clocks[one].lanes_at(key, time) == expected);
    REQUIRE(clocks[one].streams().lanes_at(key, time) == (key >> 64 == 0 ? expected : 0));
  }
}

TEST_CASE("clocks that each know a part of many operations join as sets do") {
  constexpr std::uint32_t kOperations = 1500;
  Random random(1);
  std::array<VectorClock, 20> clocks;
  std::array<std::bitset<kOperations>, clocks.size()> models;
  for (std::uint32_t operation = 0; operation < kOperations; ++operation) {
    // The first four stand for a pipeline's stages, which learn from nobody.
    clocks[operation % 4].add(operation_key(0, operation), 1);
    models[operation % 4].set(operation);
    const std::uint64_t one = 4 + random.below(clocks.size() - 4);
    const std::uint64_t other = random.below(one);
    VectorClock joined = random.one_in(2) ? clocks[one] : clocks[other];
    joined.join(clocks[other]);
    joined.join(clocks[one]);
    clocks[one] = joined;
    models[one] |= models[other];
    std::bitset<kOperations> known;
    for (std::uint32_t each = 0; each <= operation; ++each)
      known[each] = joined.lanes_at(operation_key(0, each), 1) != 0;
    REQUIRE(known == models[one]);
  }
}

}  // namespace
}  // namespace warpstep::checks
