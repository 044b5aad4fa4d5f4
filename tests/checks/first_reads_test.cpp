#include "interpreter/checks/history/first_reads.hpp"

#include <map>

#include "interpreter/base/random.hpp"
#include "tests/support/catch.hpp"

namespace warpstep::checks {
namespace {

TEST_CASE("each element's first reader is kept, however many sites and blocks there are") {
  constexpr std::uint32_t kElements = 4000;
  using Reader = std::tuple<std::uint32_t, std::uint32_t, unsigned, unsigned, Via>;
  const auto [sites, blocks] =
      GENERATE(table<std::uint64_t, std::uint64_t>({{16, 1 << 18}, {300, 5}, {3, 0xffffffff}}));
  Random random(sites);
  const auto note = [](std::map<std::uint64_t, Reader>& readers, const Access& access,
                       const AccessPattern& pattern) {
    for (const unsigned lane : EachLane{pattern.lanes})
      readers.try_emplace(pattern.offset(lane), access.block, access.site, access.warp, lane,
                          access.via);
  };

  AccessLog log;
  std::map<std::uint64_t, Reader> expected;
  for (unsigned turn = 0; turn < 400; ++turn) {
    const auto site = static_cast<std::uint32_t>(1000 * random.below(sites));
    const Access access{.site = site,
                        .block = static_cast<std::uint32_t>(random.below(blocks)),
                        .warp = static_cast<std::uint8_t>(random.below(32)),
                        .via = site % 3 == 0 ? Via::read_only : Via::generic};
    Lanes<std::uint32_t> offsets;
    for (std::uint32_t& offset : offsets) offset = 2 * random.below(kElements);
    const AccessPattern pattern{.offsets = offsets.data(),
                                .lanes = static_cast<LaneMask>(random.next()) | 1,
                                .size = 2,
                                .alignment_bits = 2};
    log.add({.access = access}, pattern);
    note(expected, access, pattern);
  }

  FirstReads reads(2 * kElements, 2);
  reads.add(log);
  std::map<std::uint64_t, Reader> kept;
  reads.for_each([&](const Access& access, const SyncTimes& /*syncs*/,
                     const AccessPattern& pattern) { note(kept, access, pattern); });
  CHECK(kept == expected);
  CHECK(reads.bytes() == expected.size() * (sites == 16 ? 4 : 8));
}

}  // namespace
}  // namespace warpstep::checks
