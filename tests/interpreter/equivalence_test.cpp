// Random racy kernels must leave the same memory in every mode: each vector path, with or without
// the optimiser, watched or not, on one thread or several.
#include "tests/interpreter/random_kernel.hpp"
#include "tests/support/catch.hpp"

namespace warpstep::test {
namespace {

struct Watcher : Observer {
  [[nodiscard]] Interest interest() const override {
    return {.sync = true, .paths = true, .memory = true, .instructions = true};
  }
};

Words outcome(const std::string& ptx, Dim3 block, const DeviceOptions& options,
              Observer* observer = nullptr) {
  Bench bench(ptx, kWords, options);
  if (observer != nullptr) bench.device.add_observer(*observer);
  bench.submit(12, block);
  REQUIRE(bench.finish() == Progress::done);
  if (bench.device.fault()) FAIL(bench.device.fault()->explanation);
  return bench.words();
}

TEST_CASE("a random racy kernel gives the same memory in every mode") {
  const int number = GENERATE(range(0, 150));
  const std::string ptx = Generator(number).module();
  const Dim3 block = std::to_array<Dim3>({{80}, {96}, {16, 6}, {32, 3}, {24, 4}})[number % 5];
  CAPTURE(number, ptx);
  for (const std::uint64_t seed : {0, 1 + number}) {
    const std::vector<DeviceOptions> modes = every_mode({.seed = seed});
    Watcher watcher;
    const Words reference = outcome(ptx, block, modes.front(), &watcher);
    for (const DeviceOptions& options : modes) {
      CAPTURE(seed, name_of(options.isa), options.fidelity);
      REQUIRE((outcome(ptx, block, options) == reference));
    }
    REQUIRE(
        (outcome(ptx, block, {.schedule = {seed}, .jobs = 3, .eager_jobs = true}) == reference));
  }
}

}  // namespace
}  // namespace warpstep::test
