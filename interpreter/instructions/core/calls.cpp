// call and ret. Arguments travel in registers, and the divergence stack holds the return addresses.
#include "interpreter/instructions/core/calls.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "interpreter/execution/environment.hpp"
#include "interpreter/execution/paths.hpp"
#include "interpreter/execution/row_operations.hpp"
#include "interpreter/execution/warp_context.hpp"
#include "interpreter/instructions/function_builder.hpp"
#include "interpreter/instructions/library/library.hpp"
#include "ptx/demangle.hpp"

namespace warpstep {
namespace {

using Kind = ptx::Operand::Kind;

constexpr unsigned kDeepestCall = 4096;
constexpr Effects kCall = Effects::transfer_of_control(Control::call);

template <bool Saves, class Cell>
void move_row(Cell* __restrict row, std::uint64_t* __restrict cells, LaneMask lanes) {
  const auto move = [&](unsigned lane) {
    Saves ? cells[lane] = row[lane] : row[lane] = static_cast<Cell>(cells[lane]);
  };
  if (lanes == kAllLanes) {
    for (unsigned lane = 0; lane < kWarpSize; ++lane) move(lane);
  } else {
    for (const unsigned lane : EachLane{lanes}) move(lane);
  }
}

/// Moves the lanes' registers to an entry of Warp::saved, or back.
template <bool Saves>
void move_frame(Warp& warp, const std::vector<Register>& registers, std::uint64_t* cells,
                LaneMask lanes) {
  for (const Register reg : registers) {
    if (reg.width == Width::word) move_row<Saves>(warp.row<std::uint32_t>(reg.slot), cells, lanes);
    if (reg.width == Width::wide) move_row<Saves>(warp.row<std::uint64_t>(reg.slot), cells, lanes);
    for (const unsigned lane : EachLane{reg.width == Width::predicate ? lanes : 0}) {
      Saves ? void(cells[lane] = warp.get(reg, lane)) : warp.set(reg, lane, cells[lane]);
    }
    cells += kWarpSize;
  }
}

/// Leaves the return address on the stack, and returns the callee's depth.
std::uint16_t begin_call(WarpContext& context, const Instruction& in) {
  Warp& warp = *context.warp;
  Path& caller = warp.paths.back();
  if (caller.depth >= kDeepestCall) {
    context.fault(Fault::Kind::stack_overflow, lowest_lane(context.active),
                  fmt::format("stack overflow: calls are nested {} deep", kDeepestCall));
  }
  caller.next = &in + 1;
  if (const std::vector<Register>& saved = in.detail<CallSite>().saved; !saved.empty()) {
    if (warp.saved.size() <= caller.depth) warp.saved.resize(caller.depth + 1);
    std::vector<std::uint64_t>& frame = warp.saved[caller.depth];
    if (frame.size() < saved.size() * kWarpSize) frame.resize(saved.size() * kWarpSize);
    move_frame<true>(warp, saved, frame.data(), context.active);
  }
  return caller.depth + 1;
}

const Instruction* call_directly(WarpContext& warp, const Instruction& in) {
  push_path(*warp.warp, in.target, warp.active, begin_call(warp, in));
  return warp.leave(Pause::switch_path);
}

const Instruction* call_indirectly(WarpContext& warp, const Instruction& in) {
  const std::vector<Address>& callees = in.detail<CallSite>().callees;
  const auto* addresses = warp.row<Address>(in.slots[0]);
  struct Way {
    const Instruction* entry;
    LaneMask lanes;
  };
  Lanes<Way> ways;
  unsigned count = 0;
  for (LaneMask left = warp.active; left != 0; left &= ~ways[count++].lanes) {
    const Address address = addresses[lowest_lane(left)];
    const auto callee = std::find(callees.begin(), callees.end(), address);
    if (callee == callees.end()) {
      warp.fault(Fault::Kind::invalid_function, lowest_lane(left),
                 fmt::format("call through {:#x}, which is no device function with the call's "
                             "signature",
                             address),
                 address);
    }
    LaneMask others = 0;
    for (unsigned lane = 0; lane < kWarpSize; ++lane) {
      const Address difference = addresses[lane] ^ address;
      others |=
          static_cast<std::uint32_t>(difference | difference >> 32) != 0 ? kLaneBits[lane] : 0;
    }
    ways[count] = {in.info->targets[static_cast<std::size_t>(callee - callees.begin())],
                   left & ~others};
  }
  const std::uint16_t depth = begin_call(warp, in);
  for (unsigned way = count; way-- > 0;) {
    if (count > 1) report_divergence(warp, ways[way].lanes);
    push_path(*warp.warp, ways[way].entry, ways[way].lanes, depth);
  }
  return warp.leave(Pause::switch_path);
}

void restore_caller(Warp& warp, LaneMask lanes) {
  const auto caller = std::find_if(warp.paths.rbegin(), warp.paths.rend(),
                                   [&](const Path& path) { return (path.lanes & lanes) != 0; });
  const std::vector<Register>& saved = (caller->next - 1)->detail<CallSite>().saved;
  if (!saved.empty()) move_frame<false>(warp, saved, warp.saved[caller->depth].data(), lanes);
}

const Instruction* return_to_caller(WarpContext& context, const Instruction& /*in*/) {
  Warp& warp = *context.warp;
  const Path& top = warp.paths.back();
  // With no point to meet at, these lanes are in no other entry of this call.
  if (top.reconvergence == nullptr && top.lanes == context.active) {
    warp.paths.pop_back();
  } else {
    remove_lanes(warp, context.active, top.depth);
  }
  if (!warp.saved.empty()) restore_caller(warp, context.active);
  return context.leave(Pause::switch_path);
}

std::vector<Width> widths_of(const std::vector<ptx::Variable>& variables) {
  std::vector<Width> widths;
  for (const ptx::Variable& variable : variables) {
    const std::vector<Width> more =
        variable.reg
            ? std::vector(variable.size / ptx::size_of(variable.type), width_of(variable.type))
            : chunk_widths(variable);
    widths.insert(widths.end(), more.begin(), more.end());
  }
  return widths;
}

struct CallOperands {
  Values results;
  Values arguments;
  const ptx::Operand* callee = nullptr;

  [[nodiscard]] bool suit(const ptx::Function& function) const {
    const auto same = [](const Values& values, const std::vector<Width>& widths) {
      return std::equal(values.begin(), values.end(), widths.begin(), widths.end(),
                        [](Value value, Width width) { return value.width == width; });
    };
    return same(arguments, widths_of(function.parameters)) &&
           (results.empty() || same(results, widths_of(function.results)));
  }
};

/// The registers behind a list of arguments or results. Constants take the callee's types.
Values chunks_of(Decoder& decoder, const ptx::Operand& list, const ptx::Function* callee) {
  Values chunks;
  for (std::size_t i = 0; i < list.elements.size(); ++i) {
    const ptx::Operand& element = list.elements[i];
    if (element.kind == Kind::reg) {
      chunks.push_back(decoder.function().reg(element.index));
    } else if (element.kind == Kind::vector) {
      const Values more = chunks_of(decoder, element, nullptr);
      chunks.insert(chunks.end(), more.begin(), more.end());
    } else if (element.kind == Kind::symbol &&
               decoder.function().chunks(element.symbol) != nullptr) {
      const Values& more = *decoder.function().chunks(element.symbol);
      chunks.insert(chunks.end(), more.begin(), more.end());
    } else if (callee != nullptr && i < callee->parameters.size()) {
      chunks.push_back(decoder.source(element, callee->parameters[i].type));
    } else {
      decoder.reject("an argument or result is neither a register nor a .param variable");
    }
  }
  return chunks;
}

std::optional<FunctionRef> direct_callee(Decoder& decoder, const ptx::Operand& operand) {
  if (operand.kind != Kind::symbol || operand.symbol.kind != ptx::Symbol::Kind::function) return {};
  return decoder.function().unit().functions[operand.symbol.index];
}

CallOperands read_operands(Decoder& decoder) {
  CallOperands call;
  std::size_t next = 0;
  if (decoder.operand(next).kind == Kind::list) {
    decoder.statement_effects().writes_first_operand = true;
    call.results = chunks_of(decoder, decoder.operand(next++), nullptr);
  }
  call.callee = &decoder.operand(next++);
  if (next < decoder.operand_count() && decoder.operand(next).kind == Kind::list) {
    const std::optional<FunctionRef> callee = direct_callee(decoder, *call.callee);
    call.arguments =
        chunks_of(decoder, decoder.operand(next), callee ? &callee->function() : nullptr);
  }
  return call;
}

void decode_indirect_call(Decoder& decoder, const CallOperands& call) {
  Draft& draft = decoder.function().draft;
  CallSite site;
  std::vector<std::uint32_t> callees;
  for (const Unit& unit : draft.program.kernel.module->units) {
    for (const std::uint32_t index : unit.ptx->address_taken_functions()) {
      const FunctionRef callee = unit.functions[index];
      const ptx::Function& function = callee.function();
      if (!function.is_defined || function.is_kernel || !call.suit(function)) continue;
      site.callees.push_back(callee.address());
      callees.push_back(draft.function_index(callee));
    }
  }
  Values sources = {decoder.source(*call.callee, ptx::Type::u64)};
  sources.insert(sources.end(), call.arguments.begin(), call.arguments.end());
  decoder.emit(call_indirectly, kCall.with_roles(1), call.results, sources)
      .with_detail(site)
      .callees = callees;
}

}  // namespace

void decode_call(Decoder& decoder) {
  decoder.take("uni");
  const CallOperands call = read_operands(decoder);
  const std::optional<FunctionRef> callee = direct_callee(decoder, *call.callee);
  if (!callee) return decode_indirect_call(decoder, call);

  const ptx::Function& function = callee->function();
  if (!call.suit(function) || function.is_kernel) {
    decoder.reject(
        fmt::format("the call does not match the declaration of {}", ptx::demangle(function.name)));
  }
  if (!function.is_defined) {
    return emit_library_call(decoder, function.name, call.results, call.arguments);
  }
  decoder.emit(call_directly, kCall, call.results, call.arguments).with_detail(CallSite{}).callees =
      {decoder.function().draft.function_index(*callee)};
}

void decode_ret(Decoder& decoder) {
  decoder.emit(return_to_caller, Effects::transfer_of_control(Control::ret), {},
               decoder.function().results);
}

}  // namespace warpstep
