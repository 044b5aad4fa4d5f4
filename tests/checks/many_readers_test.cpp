// However many threads read a byte, a write that comes after all but one of them is a race.
#include <fmt/core.h>

#include "interpreter/base/random.hpp"
#include "tests/checks/checked_bench.hpp"
#include "tests/support/catch.hpp"

namespace warpstep::checks {
namespace {

constexpr std::uint64_t kBytes = 1 << 16;

struct Outcome {
  std::vector<Finding> findings;
  std::vector<std::string> doubts;
};

Outcome run(const std::string& body, std::uint32_t blocks, std::uint32_t threads,
            std::uint64_t seed) {
  test::CheckedBench bench(test::kernel(body), kBytes, {.schedule = {seed}});
  bench.checker.assume_written(bench.buffer, kBytes);
  bench.run(blocks, threads);
  REQUIRE_FALSE(bench.device.fault());
  return {bench.checker.findings(), bench.checker.doubts()};
}

/// Every thread but the `absent` one releases a counter. Once all have counted, the first thread
/// writes the first 256 words, in pieces of `size` bytes.
std::string count_and_write(std::uint32_t threads, std::uint32_t absent, unsigned size) {
  return fmt::format(R"(
    setp.eq.u32 %p0, %t, {1};
    @%p0 atom.relaxed.gpu.global.add.u32 %r5, [%out+32768], 1;
    @!%p0 atom.release.gpu.global.add.u32 %r5, [%out+32768], 1;
    setp.ne.u32 %p0, %t, 0;
    @%p0 ret;
  WAIT:
    ld.acquire.gpu.global.u32 %r5, [%out+32768];
    setp.ne.u32 %p0, %r5, {0};
    @%p0 bra WAIT;
    mov.u64 %rd2, 0;
  WRITE:
    add.u64 %rd3, %out, %rd2;
    st.global.u{3} [%rd3], 1;
    add.u64 %rd2, %rd2, {2};
    setp.lt.u64 %p0, %rd2, 1024;
    @%p0 bra WRITE;
  )",
                     threads, absent, size, 8 * size);
}

TEST_CASE("the one reader that has not released is found among thousands") {
  Random random(1);
  for (unsigned number = 0; number < 48; ++number) {
    const auto blocks = static_cast<std::uint32_t>(1 + random.below(24));
    const std::uint32_t threads = 32U << random.below(3);
    const bool races = number % 4 != 0;
    const auto absent =
        static_cast<std::uint32_t>(races ? 1 + random.below(blocks * threads - 1) : ~0U >> 1);
    // All lanes at one word, side by side, a few to each word, or far apart.
    const unsigned step = std::array{0U, 16U, 4U, 112U}[random.below(4)];
    const std::string opcode = std::array{"ld", "ld", "ld.relaxed.gpu"}[random.below(3)];
    const std::string body = fmt::format(R"(
          mul.lo.u32 %r2, %t, {};
          shr.u32 %r2, %r2, 2;
          and.b32 %r2, %r2, 252;
          cvt.u64.u32 %rd1, %r2;
          add.u64 %rd1, %rd1, %out;
          {}.global.u32 %r3, [%rd1];
          st.global.u32 [%mine+2048], %r3;
        )",
                                         step, opcode) +
                             count_and_write(blocks * threads, absent, 1U << random.below(3));
    const std::uint64_t seed = random.below(3);
    CAPTURE(body, blocks, threads, seed);
    const Outcome outcome = run(body, blocks, threads, seed);
    CHECK(outcome.doubts.empty());
    REQUIRE(outcome.findings.size() == (races ? 1 : 0));
    if (!races) continue;
    const Site& reader = outcome.findings.front().sites[1];
    CHECK(reader.block->x * threads + reader.thread->x == absent);
  }
}

TEST_CASE("a lane that a partial __syncwarp leaves out is found") {
  for (unsigned absent = 1; absent <= kWarpSize; ++absent) {
    CAPTURE(absent);
    const LaneMask mask = absent == kWarpSize ? kAllLanes : ~lane_bit(absent);
    const std::string body = fmt::format(R"(
      ld.global.u32 %r3, [%out];
      st.global.u32 [%mine+2048], %r3;
      setp.eq.u32 %p0, %t, {};
      @%p0 ret;
      bar.warp.sync {};
      setp.eq.u32 %p0, %t, 0;
      @%p0 st.global.u32 [%out], 1;
    )",
                                         absent, mask);
    CHECK(run(body, 1, kWarpSize, 0).findings.size() == (absent == kWarpSize ? 0 : 1));
  }
}

TEST_CASE("beyond what is kept apart, order is still shown, and disorder is a doubt") {
  constexpr std::uint32_t kBlocks = 40;
  constexpr std::uint32_t kThreads = 256;
  const bool races = GENERATE(false, true);
  // Each thread reads all 256 words, out of step with its neighbours.
  const std::string body = R"(
      mul.lo.u32 %r2, %t, 28;
      mov.u32 %r4, 0;
      mov.u32 %r6, 0;
    READ:
      add.u32 %r2, %r2, 4;
      and.b32 %r2, %r2, 1020;
      cvt.u64.u32 %rd1, %r2;
      add.u64 %rd1, %rd1, %out;
      ld.global.u32 %r3, [%rd1];
      add.u32 %r6, %r6, %r3;
      add.u32 %r4, %r4, 1;
      setp.lt.u32 %p0, %r4, 256;
      @%p0 bra READ;
      nanosleep.u32 %r6;
    )" + count_and_write(kBlocks * kThreads, races ? 300 : ~0U >> 1, 4);
  const Outcome outcome = run(body, kBlocks, kThreads, 0);
  CHECK(outcome.findings.empty());
  CHECK(outcome.doubts.size() == (races ? 1 : 0));
}

}  // namespace
}  // namespace warpstep::checks
