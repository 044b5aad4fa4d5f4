// A load races only in the threads that use its value.
#include "tests/checks/checked_bench.hpp"
#include "tests/support/catch.hpp"

namespace warpstep::checks {
namespace {

/// As Triton lays out a tile of `size` elements over four warps: %rd1 is the thread's element, %r3
/// has the bits that are 0 in the threads which store, and %p1 says so.
std::string tile(unsigned size) {
  return "mov.u32 %t, %tid.x;\nand.b32 %r2, %t, " + std::to_string(size - 1) +
         ";\nxor.b32 %r3, %r2, %t;\n" +
         "mul.wide.u32 %rd1, %r2, 4;\nadd.s64 %rd1, %rd1, %out;\nsetp.eq.u32 %p1, %r3, 0;\n";
}

TEST_CASE("spare threads that drop what they load do not race") {
  const std::string load = "ld.global.u32 %r4, [%rd1];\nadd.u32 %r4, %r4, 1;\n";
  const std::string store = "@%p1 st.global.u32 [%rd1], %r4;\n";
  const std::string slow_path = R"(
    setp.lt.u32 %p2, %r4, 1;
    @%p2 bra DONE;
    mov.u32 %r5, 0;
  AGAIN:
    st.local.u32 [spare], %r4;
    add.u32 %r5, %r5, 1;
    setp.lt.u32 %p3, %r5, 3;
    @%p3 bra AGAIN;
    ld.local.u32 %r4, [spare];
  DONE:
  )";
  const auto [body, races] = GENERATE_COPY(table<std::string, bool>({
      {tile(32) + load + store, false},
      {tile(1) + load + store, false},
      {tile(8) + load + "@!%p1 bra END;\nst.global.u32 [%rd1], %r4;\nEND:", false},
      {tile(32) + load + "setp.lt.u32 %p2, %r0, 9;\nand.pred %p1, %p1, %p2;\n" + store, false},
      {tile(32) + load + "shfl.sync.bfly.b32 %r4, %r4, 1, 31, -1;\n" + store, false},
      {tile(32) + load + slow_path + store, false},

      // Each of these gives the spare threads' values a use.
      {tile(32) + load + store + "st.global.u32 [%mine+512], %r4;", true},
      {tile(32) + load + slow_path + store + "st.global.u32 [%mine+512], %r4;", true},
      {tile(32) + load + store + "setp.eq.u32 %p2, %r4, 77;\n@%p2 trap;", true},
      {tile(32) + load + "setp.eq.u32 %p2, %r4, 77;\nor.pred %p1, %p1, %p2;\n" + store, true},
      {tile(32) + load + store + "setp.eq.u32 %p2, %r4, 77;\nSPIN: @%p2 bra SPIN;", true},
      {tile(32) + load + store + "st.local.u32 [spare], %r4;\ncvta.local.u64 %rd2, spare;\n" +
           "ld.u32 %r5, [%rd2];\nst.global.u32 [%mine+512], %r5;",
       true},
      // The spare threads' loads come later, and must not push the real ones out of the history.
      {tile(8) + "ld.global.u32 %r4, [%rd1+4];\n" + store, true},
  }));
  for (const Fidelity fidelity : {Fidelity::exact, Fidelity::optimized}) {
    for (const std::uint64_t seed : {0, 1, 2}) {
      CAPTURE(body, fidelity, seed);
      DeviceOptions options{.fidelity = fidelity};
      options.schedule.seed = seed;
      test::CheckedBench bench(test::kernel(".local .u32 spare;\n" + body), 1024, options);
      bench.checker.assume_written(bench.buffer, 1024);
      bench.run(1, 128);
      REQUIRE_FALSE(bench.device.fault());
      CHECK(bench.checker.findings().empty() == !races);
    }
  }
}

}  // namespace
}  // namespace warpstep::checks
