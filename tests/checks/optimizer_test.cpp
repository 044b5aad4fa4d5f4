// The optimiser must not change what the checkers find.
#include "tests/checks/checked_bench.hpp"
#include "tests/support/catch.hpp"

namespace warpstep::checks {
namespace {

TEST_CASE("an atom acquires even if its result is unused, and a red never does") {
  const auto [update, races] = GENERATE(table<std::string, std::size_t>({
      {"atom.acquire.gpu.global.add.u32 %r3, [%out+8], 0;", 0},
      {"atom.relaxed.gpu.global.add.u32 %r3, [%out+8], 0;\nfence.acq_rel.gpu;", 0},
      {"red.relaxed.gpu.global.add.u32 [%out+8], 0;\nfence.acq_rel.gpu;", 1},
  }));
  const std::string ptx = test::kernel(
      "setp.ne.u32 %p0, %r0, 0;\n@%p0 bra C;\nst.global.u32 [%out], 7;\n"
      "st.release.gpu.global.u32 [%out+8], 1;\nret;\nC: " +
      update + "\nst.global.u32 [%out], 8;");
  for (const Fidelity fidelity : {Fidelity::exact, Fidelity::optimized}) {
    CAPTURE(update, fidelity);
    test::CheckedBench bench(ptx, 16, {.fidelity = fidelity});
    bench.run(2, 1);
    CHECK(bench.checker.findings().size() == races);
  }
}

}  // namespace
}  // namespace warpstep::checks
