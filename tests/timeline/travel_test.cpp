#include "tests/support/catch.hpp"
#include "tests/timeline/random_run.hpp"

namespace warpstep::test {
namespace {

struct Deaf : timeline::Traveller {
  void on_restore(bool /*has_jumped*/) override {}
};

void go_to(Timeline& timeline, std::uint64_t position) {
  timeline.head_for(position);
  while (!timeline.replay(position)) {
  }
}

void require_same(const Sighting& found, const Sighting& expected) {
  REQUIRE(found.position == expected.position);
  REQUIRE(found.digest == expected.digest);
  const bool are_arrays_equal = found.arrays == expected.arrays;
  REQUIRE(are_arrays_equal);
}

void visit_random_moments(RandomRun& run, std::uint64_t seed) {
  const Sighting present = run.look();
  Random random(seed);
  std::erase_if(run.sightings,
                [&](const Sighting& each) { return each.position < run.timeline.start(); });
  for (unsigned visit = 0; visit < 25 && !run.sightings.empty(); ++visit) {
    const Sighting& expected = run.sightings[random.below(run.sightings.size())];
    go_to(run.timeline, expected.position);
    require_same(run.look(), expected);
    if (random.one_in(4)) run.timeline.checkpoint();
  }
  // All the way, with no jump.
  while (!run.timeline.replay(run.timeline.end())) {
  }
  REQUIRE_FALSE(run.timeline.take_mishap());
  REQUIRE_FALSE(run.timeline.is_in_past());
  require_same(run.look(), present);
}

TEST_CASE("every moment of a run with several streams comes back as it was") {
  for (std::uint64_t seed = 1; seed <= 24; ++seed) {
    CAPTURE(seed);
    RandomRun run(seed, {});
    REQUIRE(run.timeline.start() == 0);
    REQUIRE(run.sightings.size() > 5);
    visit_random_moments(run, seed);
  }
}

TEST_CASE("a history that is on disk reaches as far") {
  for (std::uint64_t seed = 1; seed <= 4; ++seed) {
    CAPTURE(seed);
    RandomRun run(seed, {.memory_bytes = 2 << 20});
    for (int round = 0; round < 2; ++round) visit_random_moments(run, seed);
    run.timeline.log().store->fit_in(0);
    REQUIRE(run.timeline.log().store->uses_disk());
    visit_random_moments(run, seed + 1);
  }
}

TEST_CASE("past its budget, a history loses its start and keeps the rest") {
  for (std::uint64_t seed = 1; seed <= 4; ++seed) {
    CAPTURE(seed);
    RandomRun run(seed, {.memory_bytes = 200 << 10, .disk_bytes = 0});
    REQUIRE(run.timeline.log().is_cut_short);
    REQUIRE(run.timeline.start() > 0);
    visit_random_moments(run, seed);
  }
}

TEST_CASE("a survey gets the bytes that it needs right, whatever it leaves out") {
  std::size_t leaps = 0;
  for (std::uint64_t seed = 1; seed <= 12; ++seed) {
    CAPTURE(seed);
    RandomRun run(seed, {});
    leaps += std::ranges::count_if(run.timeline.log().index.stretches(),
                                   [](const auto& each) { return each.grid != 0; });
    Random random(seed);
    for (unsigned visit = 0; visit < 40; ++visit) {
      const Sighting& expected = run.sightings[random.below(run.sightings.size())];
      const std::size_t array = 1 + random.below(RandomRun::kArrays - 1);
      const std::size_t word = random.below(kWords);
      const auto range = timeline::Range::of(run.arrays[array] + 4 * word, 4);
      Deaf deaf;
      REQUIRE(run.timeline.survey(expected.position, {{range}, 1}, deaf).has_value());
      std::uint32_t found = 0;
      std::memcpy(&found, run.device.memory().bytes_at(range.begin, 4), 4);
      REQUIRE(found == expected.arrays[array][word]);
    }
    go_to(run.timeline, run.timeline.end());
    visit_random_moments(run, seed);
  }
  REQUIRE(leaps > 100);
}

}  // namespace
}  // namespace warpstep::test
