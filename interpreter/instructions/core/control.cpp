// Branches, and the instructions that end or pause a thread.
#include "interpreter/instructions/core/control.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "interpreter/execution/barriers.hpp"
#include "interpreter/execution/convoy.hpp"
#include "interpreter/execution/paths.hpp"
#include "interpreter/instructions/core/calls.hpp"
#include "interpreter/instructions/core/register_pool.hpp"
#include "interpreter/instructions/function_builder.hpp"

namespace warpstep {
namespace {

using ptx::Type;

/// Counts a loop's trip, and says whether the warp must pause after it.
Pause count_trip(WarpContext& warp) {
  if (--warp.block->quantum == 0) return Pause::quantum;
  return warp.warp->polls.repeats != 0 ? Pause::poll : Pause::none;
}

const Instruction* loop_to(WarpContext& warp, const Instruction* target) {
  const Pause pause = count_trip(warp);
  if (pause == Pause::none) return target;
  warp.warp->paths.back().next = target;
  return warp.leave(pause);
}

const Instruction* leave_diverged(WarpContext& warp, bool is_backward) {
  const Pause pause = is_backward ? count_trip(warp) : Pause::none;
  if (pause != Pause::none) return warp.leave(pause);
  const Path& top = warp.warp->paths.back();
  if (!warp.may_run_on || top.wait != Wait::none) return warp.leave(Pause::switch_path);
  warp.active = top.lanes;
  warp.limit = top.reconvergence;
  return top.next;
}

[[gnu::noinline]] const Instruction* diverge(WarpContext& warp, const Instruction& in,
                                             LaneMask taken) {
  report_divergence(warp, taken);
  const auto mode = in.mode<BranchMode>();
  Random* random = warp.random();
  const bool taken_first = mode.taken_first != (random != nullptr && random->one_in(2));
  Divergence ways(*warp.warp, in.info->reconvergence);
  if (!taken_first) ways.add(taken, in.target);
  ways.add(warp.active & ~taken, &in + 1);
  if (taken_first) ways.add(taken, in.target);
  return leave_diverged(warp, mode.is_backward);
}

template <bool Backward>
const Instruction* jump(WarpContext& warp, const Instruction& in) {
  return Backward ? loop_to(warp, in.target) : in.target;
}

LaneMask lanes_taking(const WarpContext& warp, const Instruction& branch) {
  return lanes_taking(warp, warp.predicate(branch.slots[0]), branch);
}

/// For `if (...) { ... } __syncthreads();`: passes over the warps of a convoy that have nothing to
/// do.
[[gnu::noinline]] const Instruction* skip_idle_warps(WarpContext& warp, const Instruction& in) {
  if (!can_follow_convoy(warp, *in.target)) return in.target;
  const Convoy& convoy = warp.environment->convoy;
  if (convoy.start != &in) return follow_convoy(warp);
  const LaneMask inversion = in.mode<BranchMode>().inversion;
  Warp* next = warp.warp;
  bool is_idle = true;
  while (is_idle && next != convoy.last) {
    ++next;
    is_idle = ((~(*next->row<LaneMask>(in.slots[0]) ^ inversion) & next->live) | next->traced) == 0;
  }
  warp.active = next->live;
  warp.switch_to(*next);
  return is_idle ? in.target : &in;
}

template <bool Backward>
const Instruction* branch(WarpContext& warp, const Instruction& in) {
  const LaneMask taken = lanes_taking(warp, in);
  if (taken == 0) return &in + 1;
  if (taken != warp.active) return diverge(warp, in, taken);
  if (!Backward && in.target == warp.environment->convoy.goal) return skip_idle_warps(warp, in);
  return jump<Backward>(warp, in);
}

const Instruction* branch_by_index(WarpContext& warp, const Instruction& in) {
  const std::vector<const Instruction*>& targets = in.info->targets;
  const auto* indices = warp.row<std::uint32_t>(in.slots[0]);
  for (const unsigned lane : EachLane{warp.active}) {
    if (indices[lane] < targets.size()) continue;
    warp.fault(Fault::Kind::invalid_function, lane,
               fmt::format("branch to entry {} of a table of {}", indices[lane], targets.size()));
  }
  Divergence ways(*warp.warp, in.info->reconvergence);
  for (LaneMask left = warp.active; left != 0;) {
    const std::uint32_t index = indices[highest_lane(left)];
    LaneMask same = 0;
    for (const unsigned lane : EachLane{left}) same |= indices[lane] == index ? lane_bit(lane) : 0;
    if (same != warp.active) report_divergence(warp, same);
    ways.add(same, targets[index]);
    left &= ~same;
  }
  return leave_diverged(warp, in.mode<BranchMode>().is_backward);
}

[[gnu::noinline]] const Instruction* end_path(WarpContext& warp, const Instruction& in) {
  // A convoy has no waiting lanes that this could release, so the warp keeps its place.
  if (warp.active != warp.warp->live && warp.environment->convoy.start != nullptr) {
    end_lanes(warp);
    return leave_diverged(warp, false);
  }
  if (const Instruction* next = lead_convoy(warp, in)) return next;
  Block& block = *warp.block;
  if (!may_pass_on(warp) || block.busy_barriers != 0 || warp.environment->reports_paths ||
      warp.grid->program->has(Sync::cluster)) {
    return warp.leave(end_lanes(warp) ? Pause::reschedule : Pause::switch_path);
  }
  Warp& state = *warp.warp;
  const std::uint32_t ready = block.ready_warps & ~lane_bit(state.index);
  end_warp(block, state);
  block.ready_warps = ready;
  return pass_on(warp, block, ready);
}

const Instruction* end_thread(WarpContext& warp, const Instruction& in) {
  return can_follow_convoy(warp, in) ? follow_convoy(warp) : end_path(warp, in);
}

const Instruction* trap(WarpContext& warp, const Instruction& /*in*/) {
  warp.fault(Fault::Kind::trap, lowest_lane(warp.active), "the kernel ran a trap instruction");
}

const Instruction* refuse(WarpContext& warp, const Instruction& in) {
  warp.fault(Fault::Kind::unsupported, lowest_lane(warp.active), in.detail<std::string>());
}

const Instruction* run_guarded(WarpContext& warp, const Instruction& in) {
  const InstructionInfo& info = *in.info;
  const LaneMask all = warp.active;
  warp.active &= warp.predicate(info.guard->slot) ^ (info.guard_negated ? kAllLanes : 0);
  if (warp.active != 0) info.unguarded(warp, in);
  warp.active = all;
  return &in + 1;
}

void sleep(WarpContext& warp, const Instruction& in) {
  constexpr std::uint64_t kLongestSleep = 1'000'000;
  warp.block->clock += 2 * std::min(warp.get(in, 0, lowest_lane(warp.active)), kLongestSleep);
  warp.allow_switch();
}

void decode_bra(Decoder& decoder) {
  decoder.take("uni");
  decoder.expect_operands(1);
  const ptx::Operand& label = decoder.operand(0);
  if (label.kind != ptx::Operand::Kind::label) decoder.reject("its operand is not a label");
  FunctionBuilder& function = decoder.function();
  const Label target = function.label_at(label.index);
  const bool is_backward = label.index <= decoder.statement_index();
  if (!decoder.statement().guard) {
    return function.result.code.push_back(jump_operation(target, is_backward));
  }
  function.result.code.push_back(
      branch_operation(function.guard(decoder.statement()), decoder.statement().guard->negated,
                       target, function.reconvergence(decoder.statement_index()), is_backward));
}

void decode_brx(Decoder& decoder) {
  decoder.take("uni");
  decoder.expect_operands(2);
  const ptx::Operand& table = decoder.operand(1);
  if (table.kind != ptx::Operand::Kind::targets) decoder.reject("it names no .branchtargets list");
  FunctionBuilder& function = decoder.function();
  Operation& operation =
      decoder.emit(branch_by_index, Effects::transfer_of_control(Control::jump).with_roles(0, 1),
                   {}, {decoder.source(0, Type::u32)});
  BranchMode mode;
  for (const std::uint32_t statement : decoder.body().branch_targets[table.index]) {
    operation.targets.push_back(function.label_at(statement));
    mode.is_backward |= statement <= decoder.statement_index();
  }
  operation.with_mode(mode).reconvergence = function.reconvergence(decoder.statement_index());
}

void decode_exit(Decoder& decoder) {
  decoder.expect_operands(0);
  decoder.emit(end_thread, Effects::transfer_of_control(Control::exit), {}, {});
}

void decode_return(Decoder& decoder) {
  decoder.take("uni");
  decoder.function().signature().is_kernel ? decode_exit(decoder) : decode_ret(decoder);
}

void decode_trap(Decoder& decoder) {
  decoder.emit(trap, Effects::transfer_of_control(Control::trap), {}, {});
}

void decode_nanosleep(Decoder& decoder) {
  decoder.take_type({Type::u32});
  decoder.expect_operands(1);
  decoder.emit(straight<sleep>, Effects::query(UndefinedBits::none), {},
               {decoder.source(0, Type::u32)});
}

void decode_pmevent(Decoder& decoder) { decoder.take("mask"); }
void decode_trace_mark(Decoder& /*decoder*/) {}

constexpr std::array kInstructions = {
    InstructionSpec{"bra", decode_bra, "guarded and .uni"},
    InstructionSpec{"brx.idx", decode_brx, "guarded and .uni"},
    InstructionSpec{"call", decode_call, "direct, indirect and recursive"},
    InstructionSpec{"ret", decode_return, "guarded and .uni"},
    InstructionSpec{"exit", decode_exit, "from any depth of calls"},
    InstructionSpec{"trap", decode_trap, "ends the kernel with a launch failure"},
    InstructionSpec{"brkpt", decode_trap, "as trap; gdb stops on it"},
    InstructionSpec{"nanosleep", decode_nanosleep, "moves the block's clock on, and takes no time"},
    InstructionSpec{"pmevent", decode_pmevent, "no effect"},
    InstructionSpec{"trace.mark", decode_trace_mark, "no effect"},
    InstructionSpec{"setmaxnreg", decode_setmaxnreg, ".inc waits for the block's pool"},
};

}  // namespace

Operation jump_operation(Label target, bool is_backward) {
  Operation operation{.run = is_backward ? jump<true> : jump<false>,
                      .effects = Effects::transfer_of_control(Control::jump),
                      .targets = {target},
                      .idiom = Idiom::jump};
  return operation.with_mode(BranchMode{0, is_backward});
}

Operation branch_operation(Value condition, bool negated, Label target,
                           std::optional<Label> reconvergence, bool is_backward) {
  Operation operation{.run = is_backward ? branch<true> : branch<false>,
                      .effects = Effects::transfer_of_control(Control::branch).with_roles(0, 1),
                      .sources = {condition},
                      .targets = {target},
                      .reconvergence = reconvergence,
                      .idiom = Idiom::branch};
  return operation.with_mode(BranchMode{negated ? kAllLanes : 0, is_backward});
}

Operation refusal_operation(const std::string& why) {
  return Operation{.run = refuse, .effects = Effects::transfer_of_control(Control::trap)}
      .with_detail(why);
}

Handler guard_handler() { return run_guarded; }

std::span<const InstructionSpec> control_instructions() { return kInstructions; }

}  // namespace warpstep
