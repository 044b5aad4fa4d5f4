#include "interpreter/checks/history/overflow.hpp"

#include "interpreter/base/random.hpp"
#include "tests/support/catch.hpp"

namespace warpstep::checks {
namespace {

TEST_CASE("the tail of a list has every spill in the columns that are asked for") {
  Random random(GENERATE(range(0, 20)));
  Overflow overflow;
  std::array<std::ptrdiff_t, 6> in_column{};
  Cell cell = first_cell(1);
  const auto add = [&](unsigned column) {
    overflow.add(column, cell, 1, {});
    ++in_column[column];
  };
  for (unsigned step = 0; step < 600; ++step, cell += kWarpSize) {
    // Column 0 is a lock's word. One access may spill into a second, also after an erasure.
    add(0);
    const Run erased{1 + random.below(4), 1 + random.below(2)};
    if (random.one_in(4)) {
      overflow.erase(erased);
      std::fill_n(&in_column[erased.index], erased.count, 0);
    }
    if (random.one_in(3)) add(1 + random.below(5));
    if (random.one_in(3)) cell += kWarpSize, add(1 + random.below(5));

    const std::uint64_t column = random.below(in_column.size());
    const std::uint32_t others = random.one_in(4) ? 1U << random.below(in_column.size()) : 0;
    const std::span<const Spill> tail = overflow.list_of(0)->tail_with(1U << column | others);
    const auto has_column = [&](const Spill& spill) { return (spill.columns >> column & 1) != 0; };
    REQUIRE(std::ranges::count_if(tail, has_column) == in_column[column]);
  }
  overflow.erase({1, 5});
  CHECK(overflow.list_of(0)->tail_with(2).size() == 1);
}

}  // namespace
}  // namespace warpstep::checks
