#include "interpreter/execution/executor.hpp"

#include <algorithm>
#include <cstring>
#include <optional>
#include <utility>

#include "interpreter/execution/convoy.hpp"
#include "interpreter/execution/inspection.hpp"
#include "interpreter/execution/paths.hpp"

namespace warpstep {
namespace {

/// A block that has run this many quanta makes way for others, in case it waits by plain loads.
constexpr std::uint64_t kQuantaBetweenYields = 256;
/// Calls can run for ever with no loop. A pause after so many changes nothing.
constexpr unsigned kPathsBetweenPauses = 1 << 16;
/// Shared bytes past the last variable that an overrun can touch without a fault, as on a GPU.
constexpr std::uint32_t kSharedSlack = 512;

/// Leaves the warp in front of the instruction that faulted.
void pin_fault(WarpContext& context, FaultRaised& raised, const Instruction* in) {
  raised.fault.instruction = in;
  if (!context.warp->paths.empty()) context.warp->paths.back().next = in;
}

void run_prologue(WarpContext& context, const Prologue& prologue) {
  context.active = kAllLanes;
  for (const Instruction& in : prologue) in.run(context, in);
}

/// Sets WarpContext::may_run_on while it lives.
class RunningOn {
 public:
  RunningOn(WarpContext& context, bool may) : context_(context) { context.may_run_on = may; }
  RunningOn(const RunningOn&) = delete;
  RunningOn& operator=(const RunningOn&) = delete;
  ~RunningOn() { context_.may_run_on = false; }

 private:
  WarpContext& context_;
};

[[gnu::always_inline]] inline void run_quickly(WarpContext& context, const Instruction* in) {
  try {
    // Several calls in a row spare most instructions the loop's own jump.
    do {
      if ((in = in->run(context, *in)) == context.limit) return;
      if ((in = in->run(context, *in)) == context.limit) return;
      if ((in = in->run(context, *in)) == context.limit) return;
    } while ((in = in->run(context, *in)) != context.limit);
  } catch (FaultRaised& raised) {
    pin_fault(context, raised, in);
    throw;
  }
}

/// True if the warp must stop in front of the instruction.
[[gnu::noinline]] bool tell_observers(WarpContext& context, const Instruction& in) {
  Environment& environment = *context.environment;
  Warp& warp = *context.warp;
  if (in.starts_statement && environment.position == environment.stop_position) {
    environment.stop_position = ~std::uint64_t{0};
    context.stop_wanted = true;
  }
  if (in.starts_statement && context.stop_wanted) return true;
  if ((warp.traced != 0 || in.watched) && !warp.announced) {
    warp.announced = true;
    for (Observer* observer : environment.observers) {
      if (in.watched || observer->trace_bit().is_set(warp))
        observer->before_instruction(context, in);
    }
  }
  return in.starts_statement && context.stop_wanted;
}

/// Tells observers of the instruction, once, and counts it. True if the warp must stop in front.
[[gnu::always_inline]] inline bool announce(WarpContext& context, const Instruction& in) {
  Environment& environment = *context.environment;
  Warp& warp = *context.warp;
  const bool is_notable = (warp.traced != 0) | in.watched | context.stop_wanted |
                          (environment.position == environment.stop_position);
  if (is_notable && tell_observers(context, in)) [[unlikely]]
    return true;
  warp.announced = false;
  environment.position += static_cast<unsigned>(in.starts_statement);
  return false;
}

/// The loop for observers and seeds, which can halt between any two statements.
void run_carefully(WarpContext& context, const Instruction* in) {
  const bool counts = context.environment->counts_statements;
  try {
    if (!counts && context.environment->random_schedule == nullptr) {
      // Only checkers listen, and they want few warps traced.
      const RunningOn running_on(context, context.environment->memory_observers.size() <= 1);
      while (context.warp->traced == 0) {
        context.current = in;
        if ((in = in->run(context, *in)) == context.limit) return;
      }
    }
    do {
      context.current = in;
      const bool preempted = context.switch_wanted && in->starts_statement;
      if (preempted || ((counts || context.warp->traced != 0) && announce(context, *in))) {
        context.warp->paths.back().next = in;
        context.pause = preempted ? Pause::reschedule : Pause::stop;
        return;
      }
      in = in->run(context, *in);
    } while (in != context.limit);
  } catch (FaultRaised& raised) {
    pin_fault(context, raised, in);
    throw;
  }
}

void begin_path(WarpContext& context, const Path& path) {
  context.active = path.lanes;
  context.limit = path.reconvergence;
  context.pause = Pause::none;
}

/// Runs the warp-wide instruction that the top path waits in again. True if it got past it.
bool retry_wait(WarpContext& context, bool giving_up) {
  Path& path = context.warp->paths.back();
  const Instruction* in = path.next;
  path.wait = Wait::none;
  begin_path(context, path);
  context.current = in;
  context.giving_up = giving_up;
  const Instruction* next = in->run(context, *in);
  context.giving_up = false;
  if (context.pause == Pause::none) context.warp->paths.back().next = next;
  return context.warp->paths.back().wait == Wait::none;
}

/// Completes a warp-wide instruction that waits for lanes which will never come.
bool end_hopeless_wait(WarpContext& context) {
  Warp& warp = *context.warp;
  // First those that only waited for lanes which have ended since.
  for (const bool giving_up : {false, true}) {
    for (LaneMask left = waiting_lanes(warp, Wait::lanes); left != 0;) {
      raise_path_of(warp, lowest_lane(left), false);
      left &= ~warp.paths.back().lanes;
      if (retry_wait(context, giving_up)) return true;
    }
  }
  return false;
}

/// Finds a path to run, given that the top one waits.
bool find_path(WarpContext& context) {
  Warp& warp = *context.warp;
  if (warp.paths.size() == 1 && warp.paths.back().wait != Wait::lanes) return false;
  if (!context.environment->independent_threads) return false;
  return raise_runnable_path(warp) || release_arrived_lanes(warp) || end_hopeless_wait(context);
}

void give_way(WarpContext& context, std::uint32_t repeats) {
  Warp& warp = *context.warp;
  context.block->yielded_warps |= lane_bit(warp.index);
  warp.polling = repeats > 1;
  if (context.environment->independent_threads && warp.paths.size() > 1) {
    // Released lanes may hold what this path waits for, so they soon get the next turn.
    if (repeats >= kRepeatsBeforeRelease && release_arrived_lanes(warp)) {
      repeats = 1;
    } else {
      rotate_paths(warp);
    }
  }
  if (repeats == 1) context.block->hopeful_warps |= lane_bit(warp.index);
}

void begin_quantum(WarpContext& context) {
  Block& block = *context.block;
  block.quantum = kQuantum;
  if (++block.quanta % kQuantaBetweenYields != 0) return;
  give_way(context, 0);
  block.hopeful_warps = 0;
}

/// Deals with the reason why the warp's turn has ended.
TurnEnd after_pause(WarpContext& context) {
  switch (context.pause) {
    case Pause::poll:
      give_way(context, std::exchange(context.warp->polls.repeats, 0));
      return TurnEnd::reschedule;
    case Pause::quantum:
      begin_quantum(context);
      return TurnEnd::quantum;
    case Pause::stop:
      return TurnEnd::stopped;
    default:
      return TurnEnd::reschedule;
  }
}

template <bool Careful>
[[gnu::always_inline]] inline TurnEnd run_paths(WarpContext& context) {
  unsigned paths_left = kPathsBetweenPauses;
  const RunningOn running_on(context, !Careful);
  // Handlers may hand over, so the warp is read anew each time.
  while (!context.warp->paths.empty() &&
         (context.warp->paths.back().wait == Wait::none || find_path(context))) {
    const Path& path = context.warp->paths.back();
    begin_path(context, path);
    if (path.next != path.reconvergence) {
      Careful ? run_carefully(context, path.next) : run_quickly(context, path.next);
    }
    if (context.pause == Pause::none) {
      context.warp->paths.pop_back();
    } else if (context.pause != Pause::switch_path) {
      return after_pause(context);
    }
    if (Careful && context.switch_wanted) return TurnEnd::reschedule;
    if (--paths_left == 0) return TurnEnd::quantum;
  }
  context.block->ready_warps &= ~lane_bit(context.warp->index);
  return TurnEnd::reschedule;
}

/// Runs the top path to its next statement. Returns whether it was polling.
bool step_top_path(WarpContext& context) {
  Warp& warp = *context.warp;
  const Instruction* in = warp.paths.back().next;
  begin_path(context, warp.paths.back());
  try {
    while (in != context.limit) {
      context.current = in;
      do {
        context.stop_wanted = false;
      } while (announce(context, *in));
      in = in->run(context, *in);
      if (in != context.limit && in->starts_statement) {
        warp.paths.back().next = in;
        context.pause = Pause::switch_path;
        break;
      }
    }
  } catch (FaultRaised& raised) {
    pin_fault(context, raised, in);
    throw;
  }
  context.stop_wanted = context.switch_wanted = false;
  if (context.pause == Pause::none) warp.paths.pop_back();
  if (context.pause == Pause::quantum) context.block->quantum = kQuantum;
  return context.pause == Pause::poll && std::exchange(warp.polls.repeats, 0) > 1;
}

bool needs_care(const WarpContext& context) {
  return context.reports_sync || context.reports_writes || context.environment->counts_statements;
}

TurnEnd run_with_care(WarpContext& context) {
  const TurnEnd end = run_paths<true>(context);
  if (end == TurnEnd::stopped) return end;
  return std::exchange(context.switch_wanted, false) ? TurnEnd::preempted : end;
}

/// Runs the warp that the context has entered, and those that it passes on to.
TurnEnd run_and_pass_on(WarpContext& context, bool careful) {
  struct Escort {
    WarpContext& context;
    ~Escort() { disband_convoy(context); }
  };
  const Escort escort{context};
  try_forming_convoy(context);
  return careful || context.warp->traced != 0 ? run_with_care(context) : run_paths<false>(context);
}

/// In one warp each of these instructions would wait for the last, while the processor can work on
/// several warps at once.
void run_opening(WarpContext& context, const Program& program, Block& block) {
  for (const Instruction& in : std::span(program.code).first(program.opening_length)) {
    for (Warp& warp : block.warps) {
      context.switch_to(warp);
      context.active = warp.live;
      in.run(context, in);
    }
  }
  context.switch_to(block.warps.front());
}

void clear(std::span<std::byte> bytes) {
  // From 2 KiB on, memset uses a string instruction, which is slow to start. Two halves avoid it.
  constexpr std::size_t kLargestHalved = 2 * (2048 - sizeof(CacheLine));
  std::size_t first = bytes.size() <= kLargestHalved ? bytes.size() / 2 : 0;
  // For a size that it knows to be small, gcc would use that instruction too.
  asm("" : "+r"(first));
  std::memset(bytes.data(), 0, first);
  std::memset(bytes.data() + first, 0, bytes.size() - first);
}

/// What few kernels leave in a warp.
[[gnu::noinline]] void clear_memories(Warp& warp, std::uint32_t local_bytes) {
  warp.attachments.clear();
  warp.local_stride = local_bytes;
  if (local_bytes != 0) warp.local.assign(kWarpSize * local_bytes, std::byte{0});
  warp.saved.clear();
  if (warp.polls.count != 0) warp.polls = {};
}

[[gnu::noinline]] void prepare_for_launch(WarpContext& context, const Grid& grid, Block& block) {
  const Program& program = *grid.program;
  block.warps.resize((grid.launch().block.volume() + kWarpSize - 1) / kWarpSize);
  std::uint32_t index = 0;
  for (Warp& warp : block.warps) {
    warp.index = index++;
    warp.registers.resize(program.register_bytes / sizeof(CacheLine) + 1);
    context.enter(grid, block, warp);
    run_prologue(context, program.launch_prologue);
  }
  // Even with no variable there are the reserved bytes, which cooperative groups use.
  block.shared.resize(program.dynamic_shared_address + grid.launch().dynamic_shared_bytes +
                      kSharedSlack);
  // Else each block does it.
  if (!program.may_use_shared) clear(block.shared);
  // A fault may have left votes at a barrier that no whole warp had reached.
  block.barriers = {};
  const std::uint32_t width = grid.launch().block.x;
  block.lanes_in_row = width % kWarpSize == 0 ? kWarpSize : width % 16 == 0 ? 16 : 0;
  block.prepared_for = grid.id;
}

}  // namespace

void prepare_block(WarpContext& context, const Grid& grid, Block& block, Dim3 index) {
  const Program& program = *grid.program;
  block.grid = grid.id;
  block.index = index;
  if (block.prepared_for != grid.id) prepare_for_launch(context, grid, block);

  // Whatever a thread reads before writing is zero, so that no result depends on slots' history.
  if (program.may_use_shared) clear(block.shared);
  for (const unsigned id : EachLane{std::exchange(block.busy_barriers, 0)}) block.barriers[id] = {};
  block.live_warps = block.ready_warps = first_lanes(block.warps.size());
  block.yielded_warps = block.hopeful_warps = 0;
  block.quantum = kQuantum;
  block.quanta = block.clock = 0;
  block.has_triggered = false;
  block.is_fresh = true;
  block.attachments.clear();

  const Instruction* const start = program.code.data() + program.opening_length;
  const std::uint32_t local_bytes = program.local_bytes;
  for (Warp& warp : block.warps) {
    warp.paths.clear();
    push_path(warp, start, kAllLanes);
    warp.live = kAllLanes;
    warp.cluster_arrived = 0;
    warp.traced = 0;
    warp.announced = warp.polling = false;
    if ((local_bytes | warp.local_stride | warp.polls.count) != 0 || !warp.saved.empty() ||
        !warp.attachments.is_empty()) {
      clear_memories(warp, local_bytes);
    }
  }
  Warp& last = block.warps.back();
  last.live = last.paths.front().lanes =
      first_lanes(grid.launch().block.volume() - last.index * kWarpSize);
  context.enter(grid, block, block.warps.front());
  run_prologue(context, program.block_prologue);
  if (program.opening_length != 0) run_opening(context, program, block);
}

TurnEnd run_warp(WarpContext& context) {
  context.may_hand_over = context.block->is_fresh = false;
  context.warp->polling = false;
  return needs_care(context) || context.warp->traced != 0 ? run_with_care(context)
                                                          : run_paths<false>(context);
}

TurnEnd run_block(WarpContext& context, const Grid& grid, Block& block) {
  const bool careful = needs_care(context);
  context.foresight = nullptr;
  context.may_hand_over = !context.environment->counts_statements;
  while (const std::uint32_t runnable = runnable_warps(block)) {
    Warp& warp = block.warps[lowest_lane(runnable)];
    context.enter(grid, block, warp);
    warp.polling = false;
    const TurnEnd end = run_and_pass_on(context, careful);
    if (end != TurnEnd::reschedule) return end;
  }
  return TurnEnd::reschedule;
}

std::optional<bool> step_lane(WarpContext& context, unsigned lane, bool alone) {
  Warp& warp = *context.warp;
  context.may_hand_over = context.block->is_fresh = false;
  raise_path_of(warp, lane, alone);
  if (warp.paths.back().wait != Wait::none) {
    const bool others_can_run = raise_runnable_path(warp) || release_arrived_lanes(warp);
    if (others_can_run || !end_hopeless_wait(context)) return std::nullopt;
    return false;
  }
  context.block->yielded_warps &= ~lane_bit(warp.index);
  bool polling = step_top_path(context);
  // A call or a reconvergence can leave the lane in the middle of a statement.
  while (true) {
    while (!warp.paths.empty() && warp.paths.back().next == warp.paths.back().reconvergence) {
      warp.paths.pop_back();
    }
    const Path* path = path_of(warp, lane);
    if (path == nullptr || path->wait != Wait::none || path->next->starts_statement) break;
    // An instruction that waits by running again needs others to move first.
    if (path != &warp.paths.back() || context.pause == Pause::poll) break;
    polling |= step_top_path(context);
  }
  if (alone) merge_paths(warp);
  if (warp.live == 0) context.block->ready_warps &= ~lane_bit(warp.index);
  return polling;
}

void finish_block(WarpContext& context, const Grid& grid, Block& block) {
  for (const auto hook : grid.program->at_block_exit) {
    context.enter(grid, block, block.warps.front());
    hook(context);
  }
  context.switch_wanted = false;
}

}  // namespace warpstep
