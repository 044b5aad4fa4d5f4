// The optimiser must not change what the checkers find.
#include "interpreter/checks/checker.hpp"
#include "tests/interpreter/bench.hpp"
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
    Device device({.fidelity = fidelity});
    Checker checker(device, {});
    const auto module = device.load({ptx::Module::parse("test.ptx", ptx)});
    const Address buffer = device.allocate({.size = 16})->address;
    Launch launch{.kernel = {module, module->find_function("k").value()},
                  .grid = {2},
                  .arguments = std::vector<std::byte>(sizeof buffer)};
    std::memcpy(launch.arguments.data(), &buffer, sizeof buffer);
    device.submit({.action = launch});
    while (device.advance() == Progress::running) {
    }
    CHECK(checker.findings().size() == races);
  }
}

}  // namespace
}  // namespace warpstep::checks
