#include "interpreter/checks/ordering/vector_clock.hpp"

#include <map>
#include <random>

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

}  // namespace
}  // namespace warpstep::checks
