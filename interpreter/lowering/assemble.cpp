#include <algorithm>

#include "interpreter/access/routes.hpp"
#include "interpreter/execution/warp_context.hpp"
#include "interpreter/instructions/core/control.hpp"
#include "interpreter/instructions/core/moves.hpp"
#include "interpreter/lowering/liveness.hpp"
#include "interpreter/lowering/passes.hpp"

namespace warpstep {
namespace {

class Assembler {
 public:
  Assembler(Draft& draft, const CallGraph& calls, const SlotAllocation& allocation)
      : draft_(draft),
        program_(draft.program),
        calls_(calls),
        allocation_(allocation),
        label_places_(draft.label_count),
        reads_(draft.values.size()) {}

  void run() {
    std::size_t count = 0;
    for (const std::uint32_t index : calls_.top_down()) {
      for (const Operation& operation : draft_.functions[index].code) {
        is_label(operation) ? label_places_[label_of(operation)] = count : ++count;
      }
    }
    // Instructions point at each other, so the array must never move.
    program_.code.reserve(count + 1);
    for (const std::uint32_t index : calls_.top_down()) {
      for (Operation& operation : draft_.functions[index].code) {
        if (operation.effects.control == Control::call) link_call(index, operation);
        if (is_routed(operation)) choose_route(operation);
        for_each_read(operation, [&](Value value) { ++reads_[value.id]; });
        if (!is_label(operation)) program_.code.push_back(encode(operation));
      }
      if (program_.fidelity == Fidelity::exact) describe_registers(draft_.functions[index]);
    }
    write_prologues();
    if (program_.fidelity == Fidelity::exact) return;
    Instruction* first = program_.code.data();
    for (const std::uint32_t index : calls_.top_down())
      first = fuse(draft_.isa, draft_.functions[index].code, reads_, first);
    program_.may_use_shared = std::ranges::any_of(calls_.top_down(), [&](std::uint32_t index) {
      return std::ranges::any_of(draft_.functions[index].code, may_use_shared);
    });
    const auto is_pure = [](const Instruction& in) { return in.info->effects.is_pure(); };
    program_.opening_length =
        std::ranges::find_if_not(program_.code, is_pure) - program_.code.begin();
  }

 private:
  [[nodiscard]] Register reg(Value value) const {
    return {allocation_.slots[value.id], value.width};
  }
  [[nodiscard]] std::vector<Register> regs(const Values& values) const {
    std::vector<Register> registers;
    for (const Value value : values) registers.push_back(reg(value));
    return registers;
  }
  [[nodiscard]] const Instruction* place(Label label) const {
    return program_.code.data() + label_places_[label];
  }

  void link_call(std::uint32_t caller, Operation& call) const {
    CallSite site = call.detail_as<CallSite>();
    for (const std::uint32_t callee : call.callees) {
      call.targets.push_back(draft_.functions[callee].entry);
      if (calls_.in_one_cycle(caller, callee)) site.saved = allocation_.owned[caller];
    }
    call.with_detail(std::move(site));
  }

  static bool is_routed(const Operation& operation) {
    return operation.idiom == Idiom::load_or_store || operation.idiom == Idiom::atomic;
  }

  static bool may_use_shared(const Operation& operation) {
    if (!is_routed(operation))
      return operation.effects.memory != MemoryUse::none || operation.effects.changes_device;
    const ptx::Space space = mode_of<Addressing>(operation).space;
    return space == ptx::Space::shared || space == ptx::Space::generic;
  }

  void choose_route(Operation& operation) const {
    auto access = operation.detail_as<AccessDetail>();
    operation.run = choose_handler(draft_.isa, access, mode_of<Addressing>(operation));
    operation.with_detail(access);
  }

  Instruction encode(const Operation& operation) {
    InstructionInfo& info = program_.infos.emplace_back(
        InstructionInfo{.origin = operation.origin,
                        .effects = operation.effects,
                        .operands = regs(operation.results),
                        .result_count = static_cast<std::uint16_t>(operation.results.size()),
                        .guard_negated = operation.guard_negated,
                        .unguarded = operation.run,
                        .detail = operation.detail});
    for (const Value source : operation.sources) info.operands.push_back(reg(source));
    for (const Label target : operation.targets) info.targets.push_back(place(target));
    if (operation.guard) info.guard = reg(*operation.guard);
    if (operation.reconvergence) info.reconvergence = place(*operation.reconvergence);

    Instruction in{.run = operation.guard ? guard_handler() : operation.run,
                   .starts_statement = operation.starts_statement,
                   .immediate = operation.immediate,
                   .target = info.targets.empty() ? nullptr : info.targets.front(),
                   .info = &info};
    for (std::size_t i = 0; i < std::min(in.slots.size(), info.operands.size()); ++i) {
      in.slots[i] = info.operands[i].slot;
    }
    const auto is_transient = [&](Value value) { return allocation_.is_transient[value.id]; };
    if (!operation.guard &&
        std::all_of(operation.results.begin(), operation.results.end(), is_transient)) {
      in.spare_lanes = kAllLanes;
    }
    if (is_routed(operation)) {
      const AccessMode mode = operation.detail_as<AccessDetail>().mode;
      in.cache_slot = cache_slots_.take(mode.kind, mode.space);
    }
    return in;
  }

  void describe_registers(const FunctionDraft& function) const {
    FunctionInfo& info = *function.info;
    info.registers = regs(function.registers);
    if (function.frame) info.frame_base = reg(*function.frame);
    const auto describe = [&](std::vector<Place>& places, const std::vector<Values>& chunks) {
      for (std::size_t i = 0; i < places.size(); ++i) places[i].chunks = regs(chunks[i]);
    };
    describe(info.variables, function.variable_chunks);
    describe(info.parameters, function.parameter_chunks);
    describe(info.results, function.result_chunks);
  }

  void write_prologues() {
    for (std::uint32_t id = 0; id < draft_.values.size(); ++id) {
      const ValueInfo& value = draft_.values[id];
      if (value.storage != Storage::constant || allocation_.slots[id] == kNoSlot) continue;
      program_.launch_prologue.push_back(encode({.run = fill_handler(),
                                                 .effects = Effects::pure(UndefinedBits::none),
                                                 .results = {{id, value.width}},
                                                 .immediate = value.bits}));
    }
    for (const Operation& operation : draft_.launch_prologue)
      program_.launch_prologue.push_back(encode(operation));
    for (const Operation& operation : draft_.block_prologue)
      program_.block_prologue.push_back(encode(operation));
    for (const Operation& operation : draft_.block_prologue) {
      const Value value = operation.results.front();
      if (reads_[value.id] == 0) continue;
      program_.block_prologue.push_back(encode({.run = spreading_handler(draft_.isa, value.width),
                                                .effects = Effects::query(UndefinedBits::none),
                                                .sources = {value}}));
    }
  }

  Draft& draft_;
  Program& program_;
  const CallGraph& calls_;
  const SlotAllocation& allocation_;
  std::vector<std::size_t> label_places_;
  CacheSlots cache_slots_;
  /// By value: how many operands of the code read it.
  std::vector<std::uint32_t> reads_;
};

}  // namespace

void assemble(Draft& draft, const CallGraph& calls, const SlotAllocation& allocation) {
  Assembler(draft, calls, allocation).run();
}

}  // namespace warpstep
