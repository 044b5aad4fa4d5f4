#include "interpreter/checks/ordering/work_order.hpp"

#include <bitset>

#include "interpreter/base/random.hpp"
#include "interpreter/state/work.hpp"
#include "tests/support/catch.hpp"

namespace warpstep::checks {
namespace {

TEST_CASE("work precedes exactly what its streams, events and the host's waits lead to") {
  constexpr WorkId kWorks = 60;
  using Ids = std::bitset<kWorks + 1>;
  Random random(GENERATE(range(0, 200)));
  WorkOrder order;
  std::vector<Work> works(1);
  std::vector<Ids> earlier(1);
  std::vector<WorkId> last_in_stream(1);
  Ids finished = 1;
  Ids awaited;

  const auto submit = [&] {
    const WorkId id = works.size();
    if (random.one_in(3)) last_in_stream.push_back(0);
    const StreamId stream =
        random.one_in(2) ? last_in_stream.size() - 1 : random.below(last_in_stream.size());
    Work& work = works.emplace_back(Work{.stream = stream});
    work.after = {std::exchange(last_in_stream[stream], id), random.one_in(2) ? id - 1 : 0,
                  random.one_in(4) ? random.below(id) : 0};
    std::erase(work.after, 0);
    earlier.push_back(awaited);
    for (const WorkId other : work.after) earlier[id] |= Ids(earlier[other]).set(other);
    order.submit(id, work, {});
  };
  const auto run = [&](WorkId id) {
    order.begin(id, works[id]);
    for (WorkId other = 1; other < works.size(); ++other) {
      CAPTURE(other, id);
      REQUIRE(order.precedes(other, id) == earlier[id][other]);
    }
    order.end(id);
    finished.set(id);
  };

  while (!finished.all()) {
    if (works.size() <= kWorks && random.one_in(4)) submit();
    const WorkId id = random.below(works.size());
    if (!finished[id] && (earlier[id] & ~finished).none()) run(id);
    if (id != 0 && finished[id] && random.one_in(20)) {
      order.host_waited_for(id);
      awaited |= Ids(earlier[id]).set(id);
    }
  }
  for (const WorkId id : last_in_stream) order.host_waited_for(id);
  CHECK(order.all_settled());
}

TEST_CASE("new streams that each wait for the last share a timeline") {
  WorkOrder order;
  for (WorkId id = 1; id <= 10; ++id) {
    const Work work{.stream = id, .after = {id - 1}};
    order.submit(id, work, {});
    order.begin(id, work);
    order.end(id);
  }
  CHECK(order.find(10)->chain == order.find(2)->chain);
  CHECK(order.find(10)->chain != 0);
}

}  // namespace
}  // namespace warpstep::checks
