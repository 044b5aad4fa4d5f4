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

/// The same at addresses that are fixed for the launch. In one block and turn or another, a warp
/// leaves out an access or a barrier's work, or makes one more.
std::string kernel_with_fixed_addresses(Random random) {
  std::string body = R"(
    .shared .align 4 .b32 tile[64];
    .reg .b32 %own, %other, %wide, %a<32>, %b<32>, %sum<33>;
    mov.u32 %r2, %tid.x;
    mov.u32 %r7, tile;
    mad.lo.u32 %own, %r2, 4, %r7;
    xor.b32 %r9, %r2, 32;
    mad.lo.u32 %other, %r9, 4, %r7;
    shr.u32 %r10, %r2, 4;
    mad.lo.u32 %wide, %r10, 4, %r7;
    shr.u32 %r11, %r2, 5;
    mov.u32 %r5, 0;
    mov.u32 %r6, 0;
  TURN:
    mad.lo.u32 %r8, %r0, 3, %r6;
    mad.lo.u32 %r8, %r8, 2, %r11;
  )";
  unsigned labels = 0;
  const auto seldom = [&](const char* test, const std::string& code) {
    return fmt::format("setp.{0}.u32 %p0, %r8, {1};\n@%p0 bra L{2};\n{3}L{2}:\n", test,
                       random.below(30 * kBlocks), labels++, code);
  };
  for (unsigned epoch = 0, product = 0; epoch < 2; ++epoch) {
    body += seldom("eq", "st.shared.u32 [%own], %r2;\n");
    body += seldom("ne", "ld.shared.u32 %r3, [%other];\nadd.u32 %r5, %r5, %r3;\n");
    body += fmt::format("bar.sync 0;\nmov.b32 %sum{}, 0;\n", product);
    for (unsigned step = 0; step < 4; ++step, ++product) {
      body += fmt::format(
          "ld.shared.f32 %a{0}, [%other];\nld.shared.f32 %b{0}, [%wide+{2}];\n"
          "fma.rn.f32 %sum{1}, %a{0}, %b{0}, %sum{0};\n",
          product, product + 1, random.one_in(60) ? 252 : 16 * step);
    }
    body += fmt::format("add.u32 %r5, %r5, %sum{};\n", product++);
    body += seldom("ne", random.one_in(2) ? "st.shared.u32 [%own], 1;\n" : "bar.warp.sync -1;\n");
    body += "bar.sync 0;\n";
  }
  return test::kernel(body + R"(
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
  const bool is_fixed = GENERATE(false, true);
  unsigned faulty = 0;
  for (unsigned seed = 0; seed < kKernels; ++seed) {
    const std::string ptx = (is_fixed ? kernel_with_fixed_addresses : random_kernel)(Random(seed));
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

const std::string kTwoTiles = R"(
  .shared .align 4 .b32 a[32];
  .shared .align 4 .b32 b[32];
  .reg .b32 %a, %b, %other;
  mov.u32 %r2, %tid.x;
  mov.u32 %r3, a;
  mov.u32 %r4, b;
  mad.lo.u32 %a, %r2, 4, %r3;
  mad.lo.u32 %b, %r2, 4, %r4;
  xor.b32 %r5, %r2, 31;
  mad.lo.u32 %other, %r5, 4, %r4;
)";

TEST_CASE("what a block has stored last is unwritten in the next") {
  const unsigned reader = GENERATE(range(0U, kBlocks));
  CAPTURE(reader);
  test::CheckedBench bench(test::kernel(kTwoTiles + fmt::format(R"(
      setp.ne.u32 %p0, %r0, {};
      @%p0 bra ON;
      ld.shared.u32 %r6, [%a];
      setp.eq.u32 %p1, %r6, 5;
      @%p1 trap;
    ON:
      bar.sync 0;
      st.shared.u32 [%a], 1;
      bar.sync 0;
      st.shared.u32 [%a], 2;)",
                                                                reader)),
                           4, {});
  bench.run(kBlocks, kWarpSize);
  REQUIRE(bench.checker.findings().size() == 1);
  CHECK(bench.checker.findings().front().kind == Kind::uninitialized);
}

TEST_CASE("blocks that take turns do not make each other's accesses") {
  const std::string ptx = test::kernel(kTwoTiles + R"(
      st.shared.u32 [%b], 0;
      mov.u32 %r6, 0;
    TURN:
      bar.sync 0;
      st.shared.u32 [%a], %r6;
      setp.eq.u32 %p0, %r2, 0;
      @%p0 red.global.add.u32 [%out], 1;
      mad.lo.u32 %r7, %r6, 2, %r0;
      add.u32 %r7, %r7, 2;
      min.u32 %r7, %r7, 12;
    WAIT:
      ld.volatile.global.u32 %r8, [%out];
      setp.lt.u32 %p0, %r8, %r7;
      @%p0 bra WAIT;
      setp.eq.u32 %p0, %r0, 0;
      @%p0 bra FIRST;
      st.shared.u32 [%b], %r6;
      bra NEXT;
    FIRST:
      setp.ne.u32 %p0, %r6, 5;
      @%p0 bra NEXT;
      ld.shared.u32 %r9, [%other];
      st.global.u32 [%mine+4], %r9;
    NEXT:
      add.u32 %r6, %r6, 1;
      setp.lt.u32 %p0, %r6, 6;
      @%p0 bra TURN;)");
  test::CheckedBench bench(ptx, 256, {});
  bench.checker.assume_written(bench.buffer, 256);
  bench.run(2, kWarpSize);
  CHECK(bench.checker.findings().empty());
}

}  // namespace
}  // namespace warpstep::checks
