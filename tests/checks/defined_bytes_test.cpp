// The map of defined bytes, with whole pages and without, against a plain array.
#include "interpreter/checks/shadow/defined_bytes.hpp"

#include "interpreter/base/random.hpp"
#include "tests/support/catch.hpp"

namespace warpstep::checks {
namespace {

TEST_CASE("bytes stay as they were last defined or undefined") {
  constexpr std::uint64_t kPageSpan = 1 << 15;
  const std::uint64_t size = GENERATE(100'003, 1'200'003);
  Random random(size);
  DefinedBytes bytes;
  std::string expected;
  const auto near_a_page_edge = [&] {
    return std::min(size - 1,
                    (1 + random.below(size / kPageSpan)) * kPageSpan - 64 + random.below(128));
  };
  for (int step = 0; step < 600; ++step) {
    if (step % 30 == 0) {
      bytes.reset(size, step % 60 == 0);
      expected.assign(size, step % 60 == 0 ? 'd' : 'u');
    }
    const std::uint64_t offset = near_a_page_edge();
    const std::uint64_t length =
        random.below(random.one_in(2) ? std::min<std::uint64_t>(size - offset, 99) : size - offset);
    const bool defines = !random.one_in(3);
    defines ? bytes.define(offset, length) : bytes.undefine(offset, length);
    expected.replace(offset, length, length, defines ? 'd' : 'u');
    for (int probe = 0; probe < 20; ++probe) {
      const std::uint64_t at = near_a_page_edge();
      const auto count = static_cast<unsigned>(std::min<std::uint64_t>(size - at, 56));
      std::uint64_t mask = 0;
      for (unsigned n = 0; n < count; ++n) mask |= std::uint64_t{expected[at + n] == 'u'} << n;
      if (bytes.undefined(at, count) != mask) FAIL("step " << step << ", byte " << at);
    }
    if (step % 30 == 29) CHECK(bytes.count() == std::uint64_t(std::ranges::count(expected, 'd')));
  }
}

}  // namespace
}  // namespace warpstep::checks
