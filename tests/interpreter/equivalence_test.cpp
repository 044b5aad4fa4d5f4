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

Words outcome(const std::string& ptx, const DeviceOptions& options, Observer* observer = nullptr) {
  Bench bench(ptx, kWords, options);
  if (observer != nullptr) bench.device.add_observer(*observer);
  REQUIRE(bench.run(12, 80) == Progress::done);
  if (bench.device.fault()) FAIL(bench.device.fault()->explanation);
  return bench.words();
}

TEST_CASE("a random racy kernel gives the same memory in every mode") {
  const int number = GENERATE(range(0, 150));
  const std::string ptx = Generator(number).module();
  CAPTURE(number, ptx);
  for (const std::uint64_t seed : {0, 1 + number}) {
    const std::vector<DeviceOptions> modes = every_mode({.seed = seed});
    Watcher watcher;
    const Words reference = outcome(ptx, modes.front(), &watcher);
    for (const DeviceOptions& options : modes) {
      CAPTURE(seed, name_of(options.isa), options.fidelity);
      REQUIRE((outcome(ptx, options) == reference));
    }
    REQUIRE((outcome(ptx, {.schedule = {seed}, .jobs = 3, .eager_jobs = true}) == reference));
  }
}

TEST_CASE("a checkpoint replays to the same end") {
  const std::string ptx = kernel(
      "mov.u32 %r2, 0;\nL: add.u32 %r2, %r2, %t;\nbar.sync 0;\nadd.u32 %r3, %r3, 1;\n"
      "setp.lt.u32 %p0, %r3, 9;\n@%p0 bra L;\nst.global.u32 [%mine], %r2;");
  Bench bench(ptx, 128, {.schedule = {.seed = 5}, .fidelity = Fidelity::exact});
  Watcher watcher;
  bench.device.add_observer(watcher);
  bench.device.stop_at(50);
  REQUIRE(bench.run(2, 64) == Progress::stopped);
  const auto checkpoint = bench.device.checkpoint();
  REQUIRE(bench.finish() == Progress::done);
  const std::uint64_t end = bench.device.position();
  bench.device.restore(*checkpoint);
  REQUIRE(bench.device.position() == 50);
  REQUIRE(bench.finish() == Progress::done);
  REQUIRE(bench.device.position() == end);
  REQUIRE(bench.words() == words_of(128, [](unsigned t) { return 9 * t; }));
}

}  // namespace
}  // namespace warpstep::test
