#include "interpreter/execution/warp_context.hpp"

#include <algorithm>

#include "interpreter/execution/environment.hpp"
#include "interpreter/execution/paths.hpp"

namespace warpstep {
namespace {

/// So many reads in which nothing repeats still make a warp give way: it may be scanning flags.
constexpr std::uint32_t kReadsBetweenYields = 4096;

}  // namespace

Block& WarpContext::cluster_block(std::uint32_t rank) const {
  return rank == block->cluster_rank ? *block : (*environment->blocks)[block->cluster[rank]];
}

void WarpContext::fault(Fault::Kind kind, unsigned lane, std::string reason,
                        Address address) const {
  throw FaultRaised(Fault{.kind = kind,
                          .reason = std::move(reason),
                          .lane = lane,
                          .address = address,
                          .work = grid->id,
                          .warp = ref()});
}

void WarpContext::note_poll(const Instruction& in, std::uint64_t digest) const {
  PollHistory& polls = warp->polls;
  if (++polls.count % kReadsBetweenYields == 0) polls.repeats = kRepeatsBeforeRelease;
  const ptx::Instruction* statement = in.info->origin.statement;
  // One statement can serve several paths, or several callers, that each wait for something else.
  for (PollHistory::Read& read : polls.reads) {
    if (read.statement == statement && read.digest == digest) {
      polls.repeats = std::max(polls.repeats, ++read.repeats);
      return;
    }
  }
  polls.reads[polls.oldest++ % polls.reads.size()] = {statement, digest, 0};
}

void WarpContext::allow_switch() {
  RandomSchedule* random_schedule = environment->random_schedule;
  if (random_schedule == nullptr) return;
  // Apart from the other choices, so that leaving a switch out moves the later ones little.
  if (mix_bits(random_schedule->seed + ++random_schedule->switch_points) %
          random_schedule->switch_odds !=
      0)
    return;
  const std::uint64_t number = random_schedule->switches++;
  const std::vector<std::uint64_t>* allowed = environment->allowed_switches;
  if (allowed == nullptr || std::binary_search(allowed->begin(), allowed->end(), number)) {
    switch_wanted = true;
  }
}

Random* WarpContext::random() const {
  return environment->random_schedule != nullptr ? &environment->random_schedule->random : nullptr;
}

void WarpContext::notify(const SyncEvent& event) {
  for (Observer* observer : environment->sync_observers) observer->on_sync(*this, event);
}

void WarpContext::notify(const AsyncEvent& event) {
  for (Observer* observer : environment->sync_observers) observer->on_async(*this, event);
}

void WarpContext::notify(const MaskProblem& problem) {
  for (Observer* observer : environment->sync_observers) observer->on_mask_problem(*this, problem);
}

}  // namespace warpstep
