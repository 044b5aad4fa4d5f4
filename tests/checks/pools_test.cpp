// Pools against a table that keeps every byte's owner for every work.
#include "interpreter/checks/shadow/pools.hpp"

#include "interpreter/base/random.hpp"
#include "tests/support/catch.hpp"

namespace warpstep::checks {
namespace {

using Change = PoolChange::Kind;

constexpr Address kBase = 0x1000;
constexpr std::uint64_t kBytes = 48;

/// For each byte, the site that made its buffer; 0 where it has none.
using Owners = std::array<HostSite, kBytes>;

HostSite owner_seen(const Pools& pools, Address address, WorkId work) {
  const Pools::Part* part = pools.at(address, work).part;
  return part == nullptr ? ~HostSite{0} : part->object.allocated.site;
}

void change_at_random(Pools& pools, Owners& owners, HostSite site, Random& random) {
  const std::uint64_t first = random.below(kBytes);
  if (const HostSite owner = owners[first]; owner != 0 && random.one_in(2)) {
    const auto start = static_cast<Address>(std::ranges::find(owners, owner) - owners.begin());
    REQUIRE(pools.change({Change::remove_buffer, site, kBase + start}, {}) == nullptr);
    std::ranges::replace(owners, owner, 0U);
  } else if (random.one_in(30)) {
    pools.change({Change::reset_heap, site, kBase, kBytes}, {});
    owners = {};
  } else {
    const std::uint64_t size = 1 + random.below(std::min<std::uint64_t>(kBytes - first, 12));
    pools.change({Change::add_buffer, site, kBase + first, size}, {});
    for (std::uint64_t at = first; at < first + size; ++at) {
      std::ranges::replace(owners, HostSite{owners[at]}, 0U);
    }
    std::fill_n(&owners[first], size, site);
  }
}

TEST_CASE("each unfinished work sees the buffers of its own time, and so does a copy of them") {
  Random random(GENERATE(range<std::uint64_t>(1, 20)));
  Pools pools;
  pools.change({Change::add_heap, 0, kBase, kBytes}, {});
  Owners owners{};
  std::map<WorkId, Owners> unfinished;
  for (HostSite site = 1; site < 200; ++site) {
    change_at_random(pools, owners, site, random);
    if (random.one_in(2)) {
      unfinished[pools.next_work()] = owners;
      pools.on_submit(pools.next_work(), 0);
    }
    while (!unfinished.empty() && random.one_in(3)) {
      pools.set_oldest(unfinished.extract(unfinished.begin()).key() + 1);
    }
    for (const auto& [work, expected] : unfinished) {
      Pools copy;
      for (const PoolChange& change : pools.description(work)) copy.change(change, {});
      Owners seen{};
      Owners copied{};
      for (std::uint64_t at = 0; at < kBytes; ++at) {
        seen[at] = owner_seen(pools, kBase + at, work);
        copied[at] = owner_seen(copy, kBase + at, 1);
      }
      REQUIRE(seen == expected);
      REQUIRE(copied == expected);
    }
  }
}

}  // namespace
}  // namespace warpstep::checks
