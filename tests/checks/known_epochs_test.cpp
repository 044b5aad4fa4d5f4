// Blocks whose shared accesses mostly repeat each other's must give the findings that they give
// when every access is checked, as it is where positions are kept.
#include <fmt/core.h>

#include "interpreter/base/random.hpp"
#include "tests/checks/checked_bench.hpp"
#include "tests/support/catch.hpp"

namespace warpstep::checks {
namespace {

constexpr std::uint32_t kBlocks = 10;
constexpr std::uint32_t kThreads = 64;

/// A loop of accesses to the threads' own words. In one block and turn or another, an access goes
/// to a neighbour's word or out of bounds, or a __syncwarp is left out.
std::string random_kernel(Random random) {
  std::string body = R"(
    .shared .align 4 .b32 tile[128];
    mov.u32 %r2, %tid.x;
    mov.u32 %r5, 0;
    mov.u32 %r7, tile;
    mov.u32 %r6, 0;
  TURN:
    mad.lo.u32 %r8, %r0, 3, %r6;
  )";
  for (int statement = 0; statement < 7; ++statement) {
    body += fmt::format("setp.eq.u32 %p0, %r8, {};\n", random.below(12 * kBlocks));
    if (random.one_in(5)) {
      // Neighbours swap words, which takes the __syncwarp before and after.
      body +=
          "xor.b32 %r4, %r2, 1;\nmad.lo.u32 %r4, %r4, 4, %r7;\n@!%p0 bar.warp.sync -1;\n"
          "ld.shared.u32 %r3, [%r4];\nadd.u32 %r5, %r5, %r3;\nbar.warp.sync -1;\n";
      continue;
    }
    body += fmt::format(
        "selp.u32 %r4, {}, 0, %p0;\nxor.b32 %r4, %r4, %r2;\nand.b32 %r4, %r4, {};\n"
        "mad.lo.u32 %r4, %r4, 4, %r7;\n",
        std::array{1, 32, 64, 128}[random.below(4)], random.one_in(40) ? 254 : 255);
    constexpr std::array kAccesses = {"st.shared.u32 [%r4], %r2;\n", "st.shared.u16 [%r4], %r2;\n",
                                      "ld.shared.u32 %r3, [%r4];\nadd.u32 %r5, %r5, %r3;\n",
                                      "ld.shared.u32 %r3, [%r4];\nadd.u32 %r5, %r5, %r3;\n",
                                      "red.shared.add.u32 [%r4], 1;\n"};
    body += kAccesses[statement == 0 ? 0 : random.below(kAccesses.size())];
    if (random.one_in(4)) body += "bar.sync 0;\n";
  }
  return test::kernel(body + R"(
    bar.sync 0;
    add.u32 %r6, %r6, 1;
    setp.lt.u32 %p0, %r6, 3;
    @%p0 bra TURN;
    st.global.u32 [%mine], %r5;
  )");
}

std::vector<std::string> findings(const std::string& ptx, const DeviceOptions& options,
                                  bool keeps_positions) {
  test::CheckedBench bench(ptx, 4 * kBlocks * kThreads, options,
                           {.record_positions = keeps_positions});
  bench.run(kBlocks, kThreads, 2);
  return test::finding_texts(bench.checker);
}

TEST_CASE("epochs that repeat an earlier one hide no finding of those that differ") {
  constexpr unsigned kKernels = 150;
  unsigned faulty = 0;
  for (unsigned seed = 0; seed < kKernels; ++seed) {
    const std::string ptx = random_kernel(Random(seed));
    CAPTURE(seed, ptx);
    const DeviceOptions options{
        .schedule = {seed % 5 == 0 ? seed : 0}, .jobs = 1 + seed % 2, .eager_jobs = true};
    const std::vector<std::string> expected = findings(ptx, options, true);
    REQUIRE(findings(ptx, options, false) == expected);
    faulty += expected.empty() ? 0 : 1;
  }
  CHECK(faulty > kKernels / 3);
  CHECK(faulty < kKernels);
}

}  // namespace
}  // namespace warpstep::checks
