#include "interpreter/instructions/tensor_memory/pipeline.hpp"

#include <fmt/core.h>

#include <deque>

#include "interpreter/access/general.hpp"
#include "interpreter/instructions/async/barrier_ledger.hpp"
#include "interpreter/instructions/async/pending_copies.hpp"
#include "interpreter/instructions/tensor_memory/event.hpp"
#include "interpreter/instructions/tensor_memory/forms.hpp"
#include "interpreter/instructions/tensor_memory/product_rules.hpp"

namespace warpstep::tmem {
namespace {

using async::BarrierState;
using async::SharedPlace;
using Kind = AsyncEvent::Kind;

/// A kernel that never waits must not take ever more memory.
constexpr std::size_t kMostIssued = 1024;
/// Under a seed, this is the chance that some are done when another is issued.
constexpr std::uint64_t kEarlyFinishOdds = 4;

struct Issued {
  Party party;
  AsyncEvent identity;
  /// Without one it is a commit.
  std::optional<Task> task;
  std::vector<SharedPlace> barriers;
};

/// An attachment of a block.
struct Pipeline : std::deque<Issued> {};

void tell(WarpContext& warp, AsyncEvent event, Kind kind) {
  event.kind = kind;
  if (warp.reports_sync) warp.notify(event);
}

std::vector<Line> fetch_lines(WarpContext& warp, const Task& task, std::uint32_t rank) {
  constexpr AccessMode kMode{
      .space = ptx::Space::shared, .agent = Agent::tensor_core, .size = kLineBytes};
  const Address tag = SharedPlace{rank, 0}.address();
  std::vector<Line> lines(task.lines.size());
  for (std::size_t first = 0; first < lines.size(); first += kWarpSize) {
    const auto lanes =
        first_lanes(static_cast<unsigned>(std::min<std::size_t>(lines.size() - first, kWarpSize)));
    Lanes<Address> addresses;
    addresses.fill(tag);
    for (const unsigned lane : EachLane{lanes}) addresses[lane] += task.lines[first + lane];
    const LanePointers bytes = access_lanes(warp, kMode, lanes, addresses.data());
    for (const unsigned lane : EachLane{lanes})
      std::memcpy(lines[first + lane].data(), bytes[lane], kLineBytes);
  }
  return lines;
}

void perform(WarpContext& warp, const Issued& issued) {
  const Task& task = *issued.task;
  std::vector<Member> blocks;
  tell(warp, issued.identity, Kind::land_begin);
  for (std::uint32_t rank = task.first_rank; blocks.size() < task.members; ++rank) {
    blocks.push_back({&memory_of(warp.cluster_block(rank)).cells, fetch_lines(warp, task, rank)});
  }
  notify(warp, {.kind = TensorEvent::Kind::land, .task = &task});
  task.perform(blocks);
  tell(warp, issued.identity, Kind::land_end);
}

void arrive(WarpContext& warp, const Issued& issued, SharedPlace barrier) {
  std::byte* bytes = &warp.cluster_block(barrier.rank).shared[barrier.offset];
  async::BarrierRecord& record = *async::record_of(warp, barrier, bytes);
  // A GPU would have arrived long before these bytes were put to another use.
  if (record.status != async::BarrierRecord::Status::live) return;
  if (BarrierState::at(bytes).pending == 0) async::land_copies_for(warp, barrier);
  BarrierState state = BarrierState::at(bytes);
  if (state.pending == 0) {
    warp.fault(Fault::Kind::trap, warp.active != 0 ? lowest_lane(warp.active) : 0,
               "tcgen05.commit makes more arrivals than the mbarrier expects");
  }
  AsyncEvent event = issued.identity;
  event.kind = Kind::signal;
  event.order = Order::release;
  async::announce(warp, barrier, event);
  record.arrivals.add(issued.party, 1);
  --state.pending;
  async::settle(warp, barrier, bytes, state);
}

void finish_oldest(WarpContext& warp, Pipeline& pipeline) {
  const Issued issued = std::move(pipeline.front());
  pipeline.pop_front();
  if (issued.task) perform(warp, issued);
  for (const SharedPlace barrier : issued.barriers) arrive(warp, issued, barrier);
  tell(warp, issued.identity, Kind::forget);
}

bool heads_for(Block& home, SharedPlace barrier) {
  return std::ranges::any_of(home.attachments.get<Pipeline>(), [&](const Issued& issued) {
    return std::ranges::find(issued.barriers, barrier) != issued.barriers.end();
  });
}

void advance(WarpContext& warp, Block& home) {
  finish_oldest(warp, home.attachments.get<Pipeline>());
}

void enqueue(WarpContext& warp, const Instruction& in, std::uint32_t home_rank, Issued issued,
             TensorEvent event) {
  issued.party = Party::at(warp, in, event.lane);
  issued.identity = {.lanes = lane_bit(event.lane),
                     .operation = async::new_operation(*warp.block),
                     .issuer = warp.ref(),
                     .instruction = &in};
  Block& home = warp.cluster_block(home_rank);
  if (!issued.task) home.attachments.get<async::ArrivingUnit>() = {heads_for, advance};
  auto& pipeline = home.attachments.get<Pipeline>();
  const Issued& added = pipeline.emplace_back(std::move(issued));
  tell(warp, added.identity, Kind::issue);
  if (added.task) event.task = &*added.task;
  notify(warp, event);

  std::size_t left = kMostIssued;
  if (Random* random = warp.random(); random != nullptr && random->one_in(kEarlyFinishOdds)) {
    left = random->next() % pipeline.size();
  }
  while (pipeline.size() > left) finish_oldest(warp, pipeline);
}

}  // namespace

void locate_rows(const WarpContext& warp, unsigned lane, std::uint64_t descriptor, SharedRows& rows,
                 Task& task) {
  rows.descriptor = descriptor;
  if (const auto problem = problem_with(rows)) {
    warp.fault(Fault::Kind::illegal_instruction, lane,
               fmt::format("the shared memory descriptor {:#x} {}", descriptor, *problem));
  }
  rows.locate(task.lines);
  const std::uint32_t last = std::ranges::max(std::span(task.lines).subspan(rows.first_line));
  if (std::uint64_t{last} + kLineBytes > warp.block->shared.size()) {
    warp.fault(Fault::Kind::illegal_address, lane,
               fmt::format("the matrix of descriptor {:#x} reaches shared address {:#x}, past the "
                           "block's shared memory",
                           descriptor, last));
  }
}

void issue(WarpContext& warp, const Instruction& in, unsigned lane, Task task) {
  const std::vector<Area> areas = task.areas();
  check_areas(warp, in, lane, areas);
  const std::uint32_t home = task.first_rank;
  enqueue(warp, in, home, {.task = std::move(task)},
          {.kind = TensorEvent::Kind::issue, .lane = lane, .areas = areas});
}

void commit(WarpContext& warp, const Instruction& in, unsigned lane, unsigned members,
            std::vector<SharedPlace> barriers) {
  const std::uint32_t home = first_rank(warp, lane, members);
  std::erase_if(barriers, [&](SharedPlace barrier) {
    const std::byte* bytes = access_lane(warp, async::kBarrierAccess, lane, barrier.address());
    if (warp.reports_sync) async::check_is_live(warp, in, lane, barrier, bytes);
    return async::record_of(warp, barrier, bytes) == nullptr;
  });
  enqueue(warp, in, home, {.barriers = std::move(barriers)},
          {.kind = TensorEvent::Kind::commit, .lane = lane});
}

void finish_all_tasks(WarpContext& warp) {
  for (const std::uint32_t rank : {warp.block->cluster_rank, warp.block->cluster_rank & ~1U}) {
    auto* pipeline = warp.cluster_block(rank).attachments.find<Pipeline>();
    const auto is_own = [&](const Issued& each) {
      return each.identity.issuer.block == warp.block->slot;
    };
    while (pipeline != nullptr && std::ranges::any_of(*pipeline, is_own))
      finish_oldest(warp, *pipeline);
  }
}

std::vector<TaskUnderWay> tasks_under_way(Block& block) {
  std::vector<TaskUnderWay> list;
  const Pipeline* pipeline = block.attachments.find<Pipeline>();
  if (pipeline == nullptr) return list;
  for (auto each = pipeline->begin(); each != pipeline->end(); ++each) {
    const auto next_commit = std::find_if(each, pipeline->end(), [&](const Issued& later) {
      return !later.task && later.party.thread == each->party.thread &&
             later.party.block == each->party.block;
    });
    list.push_back({each->party, each->task ? &*each->task : nullptr});
    if (next_commit != pipeline->end()) list.back().barriers = next_commit->barriers;
  }
  return list;
}

}  // namespace warpstep::tmem
