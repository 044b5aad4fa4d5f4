#include "interpreter/profile/kernel_probes.hpp"

#include <algorithm>
#include <utility>

#include "interpreter/instructions/core/moves.hpp"
#include "interpreter/profile/probes.hpp"
#include "ptx/control_flow.hpp"
#include "ptx/demangle.hpp"

namespace warpstep::profile {
namespace {

std::uint32_t statement_of(const Origin& origin) {
  return static_cast<std::uint32_t>(origin.statement - origin.function->body->instructions.data());
}

/// Compilers hoist arithmetic out of code that may never run, and leave jumps with the line before.
/// They keep accesses, calls and tests where the source has them.
bool is_anchored(const FunctionInfo& function, const ptx::Instruction& statement) {
  if (statement.opcode() == "bra") return statement.guard.has_value();
  const Effects& effects = function.effects_of(statement).effects;
  return !effects.is_pure() && effects.inputs != Inputs::place;
}

/// A function's code, written anew with operations added.
class Rewriter {
 public:
  explicit Rewriter(FunctionDraft& function)
      : old_code(std::exchange(function.code, {})), code_(function.code) {}

  void add(Operation operation, const Origin& origin) {
    operation.origin = origin;
    if (!first_added_ || code_[*first_added_].origin.statement != origin.statement)
      first_added_ = code_.size();
    code_.push_back(std::move(operation));
  }

  /// What was added for a statement starts it, so that a warp never stops between the two.
  void keep(Operation operation) {
    if (first_added_ && code_[*first_added_].origin.statement == operation.origin.statement)
      code_[*first_added_].starts_statement = std::exchange(operation.starts_statement, false);
    first_added_.reset();
    code_.push_back(std::move(operation));
  }

  std::vector<Operation> old_code;

 private:
  std::vector<Operation>& code_;
  std::optional<std::size_t> first_added_;
};

}  // namespace

KernelProbes::KernelProbes(const Program& program, std::uint32_t first_counter)
    : kernel_(program.kernel.entry), first_counter_(first_counter), next_counter_(first_counter) {
  const Fallback in_callees = fallback_under(*kernel_.unit->ptx, kernel_.index);
  for (const FunctionInfo& info : program.functions) {
    // The kernel itself has no caller to bear its costs.
    const Fallback fallback =
        info.definition == kernel_ ? std::max(in_callees, Fallback::library_line) : in_callees;
    Function function{{*info.definition.unit->ptx, info.definition.index, fallback}};
    if (!function.lines.copies().empty()) {
      find_runs(info, function);
      choose_witnesses(info, function);
    }
    functions_.emplace(&info, std::move(function));
  }
}

void KernelProbes::find_runs(const FunctionInfo& info, Function& function) {
  const FunctionRef definition = info.definition;
  for (const ptx::BasicBlock& block :
       ptx::control_flow(*definition.unit->ptx, definition.index).blocks) {
    for (std::uint32_t index = block.begin; index < block.end; ++index) {
      // A callee may end the thread or the kernel.
      if (index != block.begin && info.body->instructions[index - 1].opcode() != "call") continue;
      function.runs.push_back({index, index == block.begin, next_counter_});
      next_counter_ += kRunCounters.size();
    }
  }
}

void KernelProbes::choose_witnesses(const FunctionInfo& info, Function& function) {
  function.witnesses.resize(function.lines.copies().size());
  const auto& statements = info.body->instructions;
  std::uint32_t run = 0;
  std::uint32_t anchors = 0;
  for (std::uint32_t index = 0; index < statements.size(); ++index) {
    if (run + 1 < function.runs.size() && function.runs[run + 1].begin == index) ++run;
    const bool anchored = is_anchored(info, statements[index]);
    anchors += anchored ? 1 : 0;
    for (const std::uint32_t copy : function.lines.copies_of(index)) {
      Witnesses& witnesses = function.witnesses[copy];
      if (anchored && !witnesses.are_anchored) witnesses = {.are_anchored = true};
      if (anchored != witnesses.are_anchored) continue;
      std::vector<Turn>& turns = witnesses.turns;
      // The line starts again as it did at first, and another has come between.
      const bool follows_other = std::exchange(witnesses.anchors, anchors) + 1 != anchors;
      if (turns.empty() || (anchored && follows_other &&
                            statements[index].name == statements[turns[0][0].second].name)) {
        turns.emplace_back();
      }
      if (turns.back().empty() || turns.back().back().first != run)
        turns.back().emplace_back(run, index);
    }
  }
}

void KernelProbes::add_run_probes(Draft& draft) {
  for (FunctionDraft& function : draft.functions) {
    const std::vector<Run>& runs = functions_.at(function.info).runs;
    Rewriter rewriter(function);
    auto run = runs.begin();
    const auto add_probe = [&] {
      rewriter.add(run_probe(draft.isa, run->counter),
                   {function.info, &function.info->body->instructions[run->begin]});
      ++run;
    };
    for (Operation& operation : rewriter.old_code) {
      // Any other label belongs to a statement.
      const bool begins_block = is_label(operation) && operation.origin.statement == nullptr;
      while (run != runs.end() && !run->begins_block &&
             (begins_block || run->begin <= statement_of(operation.origin))) {
        add_probe();
      }
      rewriter.keep(std::move(operation));
      if (begins_block && run != runs.end()) add_probe();
    }
  }
}

std::optional<std::uint32_t> KernelProbes::cost_counter(const Origin& origin) {
  for (const Origin* frame = &origin; frame != nullptr; frame = frame->caller) {
    const auto line = functions_.at(frame->function).lines.bearer_of(statement_of(*frame));
    if (!line) continue;
    const auto [entry, is_new] = cost_counters_.try_emplace(*line, next_counter_);
    if (is_new) next_counter_ += kCostCounters.size();
    return entry->second;
  }
  return std::nullopt;
}

void KernelProbes::add_cost_probes(Draft& draft) {
  // A library's function has no line to bear its costs, so each call tells it the caller's.
  const Value passed = draft.add_value({Width::word, Storage::global});
  for (FunctionDraft& function : draft.functions) {
    std::optional<Value> inherited;
    const auto counter_for = [&](const Origin& origin) {
      if (const auto counter = cost_counter(origin)) return draft.constant(*counter, Width::word);
      if (!inherited) inherited = draft.variable(Width::word);
      return *inherited;
    };
    Rewriter rewriter(function);
    for (Operation& operation : rewriter.old_code) {
      if (operation.effects.control == Control::call) {
        rewriter.add(copy_operation(draft.isa, passed, counter_for(operation.origin)),
                     operation.origin);
      } else if (std::optional<Operation> probe = cost_probe(draft.isa, operation)) {
        probe->sources.push_back(counter_for(operation.origin));
        rewriter.add(std::move(*probe), operation.origin);
      }
      rewriter.keep(std::move(operation));
    }
    if (!inherited) continue;
    Value from = passed;
    if (&function == &draft.functions.front()) {
      // Its line information names no line at all.
      const Line line{kernel_.unit->ptx->name, kernel_.function().position.line};
      from = draft.constant(cost_counters_[line] = next_counter_, Width::word);
      next_counter_ += kCostCounters.size();
    }
    prepend(function, {copy_operation(draft.isa, *inherited, from)});
  }
}

void KernelProbes::note_halt(const Origin& origin, LaneMask lanes) {
  std::vector<Run>& runs = functions_.at(origin.function).runs;
  const std::uint32_t statement = statement_of(origin);
  const auto after = std::ranges::upper_bound(runs, statement, {}, &Run::begin);
  if (after != runs.begin()) std::prev(after)->halts.push_back({statement, lanes});
}

void KernelProbes::add_lines(Profile& profile, std::span<const std::uint64_t> counters) const {
  const std::string kernel = ptx::short_name(kernel_.function().name);
  const auto counts_of = [&](const Line& line) -> Counts& {
    return profile[{std::string(line.file), line.number, kernel}];
  };
  const auto read = [&](std::uint32_t first, const auto& members) {
    Counts counts;
    for (const auto member : members) counts.*member = counters[first++];
    return counts;
  };
  const auto reaching = [&](const Run& run, std::uint32_t statement) {
    Counts counts = read(run.counter, kRunCounters);
    for (const Halt& halt : run.halts) {
      if (halt.statement >= statement) continue;
      // Lanes that came apart may have met at the place where they halted.
      counts.lanes -= std::min<std::uint64_t>(counts.lanes, lane_count(halt.lanes));
      counts.executions = std::min(counts.executions - (counts.executions > 1), counts.lanes);
    }
    return counts;
  };
  for (const auto& [info, function] : functions_) {
    for (std::size_t copy = 0; copy < function.witnesses.size(); ++copy) {
      Counts& sum = counts_of(function.lines.copies()[copy]);
      for (const Turn& turn : function.witnesses[copy].turns) {
        Counts most;
        for (const auto& [run, statement] : turn) {
          const Counts counts = reaching(function.runs[run], statement);
          if (std::pair(counts.lanes, counts.executions) > std::pair(most.lanes, most.executions))
            most = counts;
        }
        sum += most;
      }
    }
  }
  for (const auto& [line, first] : cost_counters_) counts_of(line) += read(first, kCostCounters);
}

}  // namespace warpstep::profile
