#include <unordered_map>

#include "interpreter/instructions/core/control.hpp"
#include "interpreter/instructions/core/moves.hpp"
#include "interpreter/lowering/optimizer/optimizer.hpp"

namespace warpstep {
namespace {

/// In operations.
constexpr std::size_t kSmallFunction = 48;
constexpr std::size_t kLargestInlined = 2000;
constexpr std::size_t kLargestCaller = 20000;

/// One copy of a callee, with values, labels and origins of its own.
class Expansion {
 public:
  Expansion(Draft& draft, const Operation& call, std::vector<Operation>& code)
      : draft_(draft), call_(call), code_(code), end_(draft.new_label()) {}

  void run(const FunctionDraft& callee) {
    for (std::size_t i = 0; i < callee.parameters.size(); ++i) {
      add(copy_operation(draft_.isa, renamed(callee.parameters[i]), call_.sources[i]));
    }
    for (const Operation& operation : callee.code) {
      operation.effects.control == Control::ret ? add_return(operation)
                                                : code_.push_back(renamed(operation));
    }
    code_.push_back(label_operation(end_));
  }

 private:
  void add(Operation operation) {
    operation.origin = call_.origin;
    code_.push_back(std::move(operation));
  }

  void add_return(const Operation& ret) {
    for (std::size_t i = 0; i < call_.results.size(); ++i) {
      add(copy_operation(draft_.isa, call_.results[i], renamed(ret.sources[i])));
    }
    add(jump_operation(end_));
  }

  Value renamed(Value value) {
    if (draft_[value].storage != Storage::variable) return value;
    const auto [entry, is_new] = values_.try_emplace(value.id);
    if (is_new) entry->second = draft_.variable(value.width);
    return entry->second;
  }

  Label renamed(Label label) {
    const auto [entry, is_new] = labels_.try_emplace(label);
    if (is_new) entry->second = draft_.new_label();
    return entry->second;
  }

  /// The chain of calls, with this call added at its outer end.
  const Origin* extended(const Origin* callers) {
    if (const auto found = origins_.find(callers); found != origins_.end()) return found->second;
    const Origin origin = callers == nullptr ? call_.origin
                                             : Origin{callers->function, callers->statement,
                                                      extended(callers->caller)};
    return origins_[callers] = &draft_.program.inlined_calls.emplace_back(origin);
  }

  Operation renamed(Operation operation) {
    if (is_label(operation)) return label_operation(renamed(label_of(operation)));
    for (Value& value : operation.results) value = renamed(value);
    for (Value& value : operation.sources) value = renamed(value);
    if (operation.guard) operation.guard = renamed(*operation.guard);
    for (Label& target : operation.targets) target = renamed(target);
    if (operation.effects.is_branch() && operation.idiom != Idiom::jump) {
      operation.reconvergence = operation.reconvergence ? renamed(*operation.reconvergence) : end_;
    }
    operation.origin.caller = extended(operation.origin.caller);
    return operation;
  }

  Draft& draft_;
  const Operation& call_;
  std::vector<Operation>& code_;
  Label end_;
  std::unordered_map<std::uint32_t, Value> values_;
  std::unordered_map<Label, Label> labels_;
  std::unordered_map<const Origin*, const Origin*> origins_;
};

}  // namespace

Inliner::Inliner(Draft& draft, const CallGraph& calls)
    : draft_(draft), calls_(calls), call_counts_(draft.functions.size()) {
  for (const std::uint32_t index : calls.top_down()) {
    for (const Operation& operation : draft.functions[index].code) {
      for (const std::uint32_t callee : operation.callees) ++call_counts_[callee];
    }
  }
}

bool Inliner::is_worthwhile(const Operation& call, std::size_t caller_size) const {
  if (call.effects.control != Control::call || call.effects.address_count != 0) return false;
  const std::uint32_t callee = call.callees.front();
  const std::size_t size = draft_.functions[callee].code.size();
  return !calls_.is_recursive(callee) && caller_size + size <= kLargestCaller &&
         size <= (call_counts_[callee] == 1 ? kLargestInlined : kSmallFunction);
}

void Inliner::inline_calls(FunctionDraft& caller) {
  std::vector<Operation> code;
  code.reserve(caller.code.size());
  for (Operation& operation : caller.code) {
    if (is_worthwhile(operation, code.size())) {
      Expansion(draft_, operation, code).run(draft_.functions[operation.callees.front()]);
    } else {
      code.push_back(std::move(operation));
    }
  }
  caller.code = std::move(code);
}

}  // namespace warpstep
