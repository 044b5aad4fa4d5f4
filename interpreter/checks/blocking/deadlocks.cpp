#include "interpreter/checks/blocking/deadlocks.hpp"

#include <fmt/core.h>

#include <utility>

#include "interpreter/device/device.hpp"
#include "interpreter/execution/inspection.hpp"
#include "text/text.hpp"

namespace warpstep::checks {
namespace {

/// Watching is slow, so attempts take a small share of the stalls: a wait that does end, however
/// long it is, takes little longer for them.
constexpr std::uint64_t kStallsBeforeAttempt = 32;
constexpr std::uint64_t kLeastAttempt = 256;
constexpr std::uint64_t kShareOfStalls = 32;
constexpr std::uint64_t kLongestTurn = 8192;
constexpr std::size_t kMostGroups = 16;

std::string describe_barrier(const Block& block, unsigned id) {
  const Barrier& barrier = block.barriers[id];
  if (barrier.expected == 0)
    return fmt::format("waiting at barrier {} for the rest of the block", id);
  return fmt::format("waiting at barrier {} for {} threads, of which {} have come", id,
                     barrier.expected, lane_count(barrier.arrived) * kWarpSize);
}

}  // namespace

/// Threads that wait at one place, and what the first of them waits for.
struct Deadlocks::Waiters {
  std::uint32_t site = 0;
  Wait wait = Wait::none;
  bool polls = false;
  WarpRef warp;
  unsigned lane = 0;
  Dim3 block;
  Dim3 thread;
  std::uint64_t count = 0;
  std::string reason;
  std::optional<MemoryPlace> where;
};

void Deadlocks::on_stall() {
  if (host_calls_ == 0) advance_proof();
  update_interest();
}

void Deadlocks::advance_proof() {
  ++stalls_;
  if (!proof_) {
    if (stalls_ < std::max(next_change_, kStallsBeforeAttempt)) return;
    proof_ = std::make_unique<LoopProof>(device_, sites_, trace_bit(), kLongestTurn + stalls_);
    next_change_ = stalls_ + kLeastAttempt + stalls_ / kShareOfStalls;
    return;
  }
  const LoopProof::Verdict verdict = proof_->conclude();
  if (verdict == LoopProof::Verdict::endless) return device_.declare_deadlock();
  if (verdict == LoopProof::Verdict::failed || stalls_ >= next_change_) abandon_proof();
}

void Deadlocks::abandon_proof() {
  proof_.reset();
  next_change_ = 2 * stalls_;
}

void Deadlocks::on_work_begin(WorkId /*id*/, const Work& work) {
  if (std::holds_alternative<HostCall>(work.action)) ++host_calls_;
  start_afresh();
}

void Deadlocks::on_work_end(WorkId /*id*/, const Work& work) {
  if (std::holds_alternative<HostCall>(work.action) && host_calls_ != 0) --host_calls_;
  start_afresh();
}

void Deadlocks::start_afresh() {
  proof_.reset();
  stalls_ = next_change_ = 0;
  is_reported_ = false;
  update_interest();
}

void Deadlocks::update_interest() {
  const bool is_proving = proof_ != nullptr;
  if (std::exchange(hears_accesses_, is_proving) != is_proving) device_.add_observer(*this);
}

void Deadlocks::on_access(WarpContext& warp, MemoryAccess& access) {
  if (proof_) proof_->on_access(warp, access);
}

void Deadlocks::before_instruction(WarpContext& warp, const Instruction& in) {
  if (!trace_bit().is_set(*warp.warp)) return;
  // A debugger's checkpoint may bring back the bit of an earlier proof.
  if (!proof_) return trace_bit().clear(*warp.warp);
  proof_->before_instruction(warp, in);
  // Now, because a warp that is busy and not polling has a long turn ahead.
  if (proof_->has_failed()) abandon_proof();
}

std::string Deadlocks::describe_poll(const Grid& grid, const Poll& poll, Waiters& waiters) {
  const Object* object = nullptr;
  if (poll.mode.space == ptx::Space::shared) {
    object = shared_.object_at(grid, poll.address);
  } else if (const Region* region = allocations_.global_at(poll.address)) {
    object = region->object;
  }
  if (object == nullptr) return "polling memory that nothing will change";
  waiters.where = {object, poll.address, poll.mode.size, &grid.launch()};
  if (poll.mode.agent == Agent::mbarrier) {
    return fmt::format("waiting for the mbarrier at {}, whose phase nothing will complete",
                       waiters.where->text());
  }
  const bool is_word = poll.mode.size == sizeof poll.word;
  return fmt::format("polling {}, which {}", waiters.where->text(),
                     is_word ? fmt::format("will stay {}", static_cast<std::int32_t>(poll.word))
                             : "nothing will change");
}

void Deadlocks::add_waiters(const Grid& grid, const Block& block, const Warp& warp,
                            std::vector<Waiters>& groups) {
  const WarpRef ref{block.slot, warp.index};
  for (const unsigned lane : EachLane{warp.live}) {
    const Path& path = *path_of(warp, lane);
    const Poll* poll = proof_ ? proof_->poll_of(ref, lane) : nullptr;
    const Wait wait = poll != nullptr ? Wait::none : path.wait;
    const std::uint32_t site =
        poll != nullptr ? poll->site : sites_.id_of(grid, call_stack(warp, lane));
    auto group = std::find_if(groups.begin(), groups.end(), [&](const Waiters& each) {
      return each.site == site && each.wait == wait;
    });
    if (group != groups.end()) {
      ++group->count;
      continue;
    }
    Waiters& waiters = groups.emplace_back(
        Waiters{site, wait, poll != nullptr, ref, lane, block.index,
                grid.launch().block.index_at(warp.index * kWarpSize + lane), 1});
    if (poll != nullptr) {
      waiters.reason = describe_poll(grid, *poll, waiters);
    } else if (wait == Wait::barrier) {
      waiters.reason = describe_barrier(block, path.barrier);
    } else if (wait == Wait::cluster_barrier) {
      waiters.reason = "waiting for the rest of the cluster";
    } else if (wait == Wait::prerequisites) {
      waiters.reason = "waiting for an earlier grid to end";
    } else if (wait == Wait::lanes) {
      waiters.reason = "waiting for the other lanes in the mask";
    } else {
      const bool runs = &path == &warp.paths.back();
      waiters.reason = runs ? "in a loop that cannot end" : "waiting for the warp to reconverge";
    }
  }
}

void Deadlocks::on_deadlock() {
  if (std::exchange(is_reported_, true)) return;
  std::vector<Waiters> groups;
  for (const Block& block : device_.blocks()) {
    for (const unsigned index : EachLane{block.grid != 0 ? block.live_warps : 0}) {
      add_waiters(device_.grids().at(block.grid), block, block.warps[index], groups);
    }
  }
  // Those that poll are nearer the cause than those that wait for them.
  std::stable_partition(groups.begin(), groups.end(),
                        [](const Waiters& each) { return each.polls; });
  groups.resize(std::min(groups.size(), kMostGroups));

  Finding finding;
  for (const Waiters& each : groups) {
    const std::string role = fmt::format("{} {}", counted(each.count, "thread"), each.reason);
    finding.sites.push_back(reporter_.device_site(role, each.site, each.block, each.thread));
  }
  for (const auto& [id, work] : device_.queued_work()) {
    if (!std::holds_alternative<WaitValue>(work->action)) continue;
    finding.sites.push_back(
        reporter_.host_site("a stream waiting for a value in memory", work->site));
  }
  finding.message = "nothing can move";
  for (std::size_t index = 0; index < std::min<std::size_t>(finding.sites.size(), 3); ++index) {
    finding.message += (index == 0 ? ": " : "; ") + finding.sites[index].role;
  }
  Occasion occasion;
  finding.fix = "Make sure that every thread which a barrier counts reaches it.";
  if (!groups.empty()) occasion = {groups.front().warp, groups.front().lane};
  if (groups.empty() || groups.front().polls) {
    finding.fix =
        "Make sure that the awaited write comes on every path, from a thread that is free to run, "
        "and take locks in one order.";
  }
  for (const auto& [id, grid] : device_.grids()) {
    const std::uint64_t unstarted =
        grid.launch().grid.volume() - grid.finished_blocks - grid.resident_blocks;
    if (unstarted == 0 || groups.empty() || !groups.front().polls) continue;
    finding.message +=
        fmt::format("; the GPU is full with {} of this launch, so {} more cannot start",
                    counted(grid.resident_blocks, "block"), unstarted);
    finding.fix +=
        " Blocks that wait for each other must all be resident: size the grid by its occupancy, "
        "and launch it as cooperative.";
    break;
  }
  if (!groups.empty() && groups.front().where) groups.front().where->annotate(finding, reporter_);
  const SiteRef party{groups.empty() ? 0 : groups.front().site};
  reporter_.report({Kind::deadlock, party}, occasion, [&] { return finding; });
}

}  // namespace warpstep::checks
