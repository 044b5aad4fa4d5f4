// What a log gives up when it outgrows its budget.
#include <algorithm>
#include <cmath>

#include "interpreter/timeline/log.hpp"

namespace warpstep::timeline {
namespace {

constexpr std::size_t kMostCheckpoints = 512;
/// With these, the newest still lies some way back.
constexpr std::size_t kFewestCheckpoints = 2;

/// The checkpoint to lose is the one that leaves the smallest gap for its age. A search replays
/// part of a gap however old it is, so gaps grow only as the root of age.
void thin(std::deque<Checkpoint>& checkpoints, std::uint64_t focus) {
  const auto position = [&](std::size_t index) {
    return static_cast<double>(checkpoints[index].at.position);
  };
  const auto loss = [&](std::size_t index) {
    const double age = std::min(position(checkpoints.size() - 1) - position(index),
                                std::abs(static_cast<double>(focus) - position(index)));
    return (position(index + 1) - position(index - 1)) / std::sqrt(age + 1);
  };
  std::size_t lost = 1;
  for (std::size_t index = 2; index + 1 < checkpoints.size(); ++index) {
    if (loss(index) < loss(lost)) lost = index;
  }
  checkpoints.erase(checkpoints.begin() + static_cast<std::ptrdiff_t>(lost));
}

void forget_oldest(Log& log) {
  log.checkpoints.pop_front();
  log.is_cut_short = true;
  const Checkpoint& first = log.checkpoints.front();
  const std::uint64_t start = first.at.position;
  for (; log.first_entry < first.next_entry; ++log.first_entry) log.entries.pop_front();
  log.index.forget_until(start);
  const auto is_over = [&](const auto& entry) {
    return entry.first < first.state->next_work &&
           !first.state->queue.entries().contains(entry.first);
  };
  std::erase_if(log.uploads, is_over);
  std::erase_if(log.launches, is_over);
  std::erase_if(log.releases, is_over);
  log.own_allocations.erase(log.own_allocations.begin(),
                            log.own_allocations.lower_bound(first.state->own_allocations));
  log.withheld.erase(log.withheld.begin(), log.withheld.lower_bound(start));
}

}  // namespace

void Log::keep_within_budget(std::uint64_t focus, bool may_forget) {
  // With fewer, going back would be too slow to be worth the reach.
  constexpr std::size_t kSparseCheckpoints = 8;
  index.fit_in(memory_budget / 4);
  const auto fits = [&] {
    const std::uint64_t kept = bookkeeping_bytes();
    return store->fit_in(memory_budget - std::min(kept, memory_budget)) &&
           kept <= memory_budget / 4 * 3 && checkpoints.size() <= kMostCheckpoints;
  };
  while (checkpoints.size() > kFewestCheckpoints && !fits()) {
    if (checkpoints.size() > kSparseCheckpoints) {
      thin(checkpoints, focus);
    } else if (may_forget) {
      forget_oldest(*this);
    } else {
      return;
    }
  }
}

}  // namespace warpstep::timeline
