#include "interpreter/checks/blocking/deadlocks.hpp"

#include <fmt/core.h>

#include <utility>

#include "interpreter/checks/blocking/stalls.hpp"
#include "interpreter/device/device.hpp"
#include "interpreter/execution/inspection.hpp"
#include "ptx/demangle.hpp"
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

constexpr const char* kFixForPolls =
    "Make sure that the awaited write comes on every path, from a thread that is free to run, and "
    "take locks in one order.";

std::string describe_wait(const Block& block, const Warp& warp, const Path& path) {
  if (path.wait == Wait::cluster_barrier) return "waiting for the rest of the cluster";
  if (path.wait == Wait::prerequisites) return "waiting for an earlier grid to end";
  if (path.wait == Wait::lanes) return "waiting for the other lanes in the mask";
  if (path.wait == Wait::none) {
    return &path == &warp.paths.back() ? "in a loop that cannot end"
                                       : "waiting for the warp to reconverge";
  }
  const Barrier& barrier = block.barriers[path.barrier];
  if (barrier.expected == 0)
    return fmt::format("waiting at barrier {} for the rest of the block", path.barrier);
  return fmt::format("waiting at barrier {} for {} threads, of which {} have come", path.barrier,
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
  Stall stall;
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

Stall Deadlocks::explain_poll(const Grid& grid, Block& block, const Poll& poll, Waiters& waiters) {
  const Object* object = nullptr;
  if (poll.mode.space == ptx::Space::shared) {
    object = shared_.object_at(grid, poll.address);
  } else if (const Region* region = allocations_.global_at(poll.address)) {
    object = region->object;
  }
  Stall stall{.reason = "polling memory that nothing will change", .fix = kFixForPolls};
  if (object == nullptr) return stall;
  waiters.where = {object, poll.address, poll.mode.size, &grid.launch()};
  if (poll.mode.agent == Agent::mbarrier) {
    return stall_at_mbarrier(grid, block, poll.address, reporter_);
  }
  const bool is_word = poll.mode.size == sizeof poll.word;
  stall.reason =
      fmt::format("polling {}, which {}", waiters.where->text(),
                  is_word ? fmt::format("will stay {}", static_cast<std::int32_t>(poll.word))
                          : "nothing will change");
  return stall;
}

void Deadlocks::add_waiters(const Grid& grid, Block& block, const Warp& warp,
                            std::vector<Waiters>& groups) {
  const WarpRef ref{block.slot, warp.index};
  std::uint32_t last_site = 0;
  for (const unsigned lane : EachLane{warp.live}) {
    const Path& path = *path_of(warp, lane);
    const Poll* poll = proof_ ? proof_->poll_of(ref, lane) : nullptr;
    const Wait wait = poll != nullptr ? Wait::none : path.wait;
    const std::uint32_t site =
        poll != nullptr ? poll->site : sites_.id_of(grid, call_stack(warp, lane));
    auto group = std::find_if(groups.begin(), groups.end(), [&](const Waiters& each) {
      return each.site == site && each.wait == wait;
    });
    const bool is_new = group == groups.end();
    if (is_new) group = groups.insert(group, {site, wait, poll != nullptr});
    ++group->count;
    // Of the warps that wait at one place, the one nearest the cause speaks for all.
    if (!is_new && std::exchange(last_site, site) == site) continue;
    Waiters own = *group;
    own.warp = ref;
    own.lane = lane;
    own.block = block.index;
    own.thread = grid.launch().block.index_at(warp.index * kWarpSize + lane);
    if (poll != nullptr) {
      own.stall = explain_poll(grid, block, *poll, own);
    } else {
      const bool runs = wait == Wait::none && &path == &warp.paths.back();
      own.stall = (runs ? stall_in_instruction(block, warp, *path.next) : std::nullopt)
                      .value_or(Stall{.reason = describe_wait(block, warp, path),
                                      .fix = "Make sure that every thread which a barrier counts "
                                             "reaches it."});
    }
    if (is_new || own.stall.clue > group->stall.clue) *group = std::move(own);
  }
}

void Deadlocks::on_deadlock() {
  if (std::exchange(is_reported_, true)) return;
  std::vector<Waiters> groups;
  for (Block& block : device_.blocks()) {
    for (const unsigned index : EachLane{block.grid != 0 ? block.live_warps : 0}) {
      add_waiters(device_.grids().at(block.grid), block, block.warps[index], groups);
    }
  }
  // Those that poll are nearer the cause than those that wait for them.
  std::stable_sort(groups.begin(), groups.end(), [](const Waiters& a, const Waiters& b) {
    return std::pair(a.stall.clue, a.polls) > std::pair(b.stall.clue, b.polls);
  });
  groups.resize(std::min(groups.size(), kMostGroups));

  Finding finding;
  for (const Waiters& each : groups) {
    const std::string role = fmt::format("{} {}", counted(each.count, "thread"), each.stall.reason);
    finding.sites.push_back(reporter_.device_site(role, each.site, each.block, each.thread));
  }
  for (const auto& [id, work] : device_.queued_work()) {
    if (!std::holds_alternative<WaitValue>(work->action)) continue;
    finding.sites.push_back(
        reporter_.host_site("a stream waiting for a value in memory", work->site));
  }
  // A unit's account is long, and the other waits only follow from it.
  const bool is_in_unit = !groups.empty() && groups.front().stall.clue != Stall::Clue::none;
  finding.message = "nothing can move";
  for (std::size_t index = 0;
       index < std::min<std::size_t>(finding.sites.size(), is_in_unit ? 1 : 3); ++index) {
    finding.message += (index == 0 ? ": " : "; ") + finding.sites[index].role;
  }
  Occasion occasion;
  finding.fix = kFixForPolls;
  if (!groups.empty()) {
    const Waiters& first = groups.front();
    occasion = {first.warp, first.lane};
    finding.fix = first.stall.fix;
    finding.sites.insert(finding.sites.begin() + 1, first.stall.sites.begin(),
                         first.stall.sites.end());
  }
  for (const auto& [id, grid] : device_.grids()) {
    const std::uint64_t unstarted =
        grid.launch().grid.volume() - grid.finished_blocks - grid.resident_blocks;
    if (unstarted == 0 || groups.empty() || !groups.front().polls || is_in_unit) continue;
    const auto is_others = [&, id = id](const Block& block) {
      return block.grid != 0 && block.grid != id;
    };
    if (const auto others = std::ranges::count_if(device_.blocks(), is_others); others != 0) {
      finding.message +=
          fmt::format("; the GPU is full, so {} of {} cannot start beside {} of other launches",
                      counted(unstarted, "block"), ptx::short_name(grid.program->name()), others);
      finding.fix += " Kernels that wait for each other must fit on the GPU together.";
      break;
    }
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
