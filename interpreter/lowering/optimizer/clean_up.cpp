// The passes that only take operations away.
#include <algorithm>
#include <unordered_set>

#include "interpreter/access/addressing.hpp"
#include "interpreter/instructions/core/control.hpp"
#include "interpreter/lowering/liveness.hpp"
#include "interpreter/lowering/optimizer/optimizer.hpp"

namespace warpstep {
namespace {

void mark_removed(Operation& operation) {
  operation = {.effects = Effects::query(UndefinedBits::none), .idiom = Idiom::removed};
}
bool is_removed(const Operation& operation) { return operation.idiom == Idiom::removed; }

bool is_forward(const Operation& operation, Idiom idiom) {
  return operation.idiom == idiom && !mode_of<BranchMode>(operation).is_backward;
}

/// Whether only labels lie between `index` and the label.
bool leads_to(const std::vector<Operation>& code, std::size_t index, Label label) {
  for (++index; index < code.size() && is_label(code[index]); ++index) {
    if (label_of(code[index]) == label) return true;
  }
  return false;
}

void remove_needless_jumps(std::vector<Operation>& code) {
  for (std::size_t i = 0; i < code.size(); ++i) {
    if (!is_forward(code[i], Idiom::jump)) continue;
    const Label target = code[i].targets.front();
    if (leads_to(code, i, target)) {
      mark_removed(code[i]);
    } else if (i != 0 && is_forward(code[i - 1], Idiom::branch) &&
               leads_to(code, i, code[i - 1].targets.front())) {
      // A branch over a jump: the other lanes can branch there themselves, and still go first.
      auto mode = mode_of<BranchMode>(code[i - 1]);
      mode.inversion = ~mode.inversion;
      mode.taken_first = !mode.taken_first;
      code[i - 1].with_mode(mode).targets = {target};
      mark_removed(code[i]);
    }
  }
  std::erase_if(code, is_removed);
}

void remove_unreachable(std::vector<Operation>& code) {
  std::unordered_set<Label> named;
  for (const Operation& operation : code) {
    named.insert(operation.targets.begin(), operation.targets.end());
    if (operation.reconvergence) named.insert(*operation.reconvergence);
  }
  bool is_reached = true;
  for (Operation& operation : code) {
    const bool is_named = is_label(operation) && named.contains(label_of(operation));
    is_reached |= is_named;
    if (!is_reached || (is_label(operation) && !is_named)) {
      mark_removed(operation);
    } else {
      is_reached = falls_through(operation);
    }
  }
  std::erase_if(code, is_removed);
}

bool names(const Operation& operation, Value value) {
  const auto among = [&](const Values& values) {
    return std::find(values.begin(), values.end(), value) != values.end();
  };
  return among(operation.results) || among(operation.sources) || operation.guard == value;
}

}  // namespace

void Usage::count(const Draft& draft, const FunctionDraft& function) {
  counts_.resize(draft.values.size());
  for (const Operation& operation : function.code) {
    for_each_read(operation, [&](Value value) { counts_[value.id] = {}; });
    for (const Value result : operation.results) counts_[result.id] = {};
  }
  for (const Value parameter : function.parameters) counts_[parameter.id] = {1, 0};
  for (const Operation& operation : function.code) {
    for_each_read(operation, [&](Value value) { ++counts_[value.id].reads; });
    for (const Value result : operation.results)
      counts_[result.id].writes += operation.guard ? 2 : 1;
  }
}

void straighten(FunctionDraft& function) {
  remove_unreachable(function.code);
  remove_needless_jumps(function.code);
  remove_unreachable(function.code);
}

void remove_dead_code(const Draft& draft, FunctionDraft& function, Usage& usage) {
  const auto is_unread = [&](Value value) {
    return draft[value].storage == Storage::variable && usage.reads(value) == 0;
  };
  for (auto operation = function.code.rbegin(); operation != function.code.rend(); ++operation) {
    Values& results = operation->results;
    if (operation->idiom == Idiom::atomic && !operation->detail_as<AccessDetail>().may_poll &&
        std::all_of(results.begin(), results.end(), is_unread)) {
      results.clear();
    }
    const bool copies_itself = operation->effects.is_copy() && results == operation->sources;
    if (copies_itself ||
        (operation->effects.is_pure() && std::all_of(results.begin(), results.end(), is_unread))) {
      for_each_read(*operation, [&](Value value) { --usage.reads(value); });
      mark_removed(*operation);
    }
  }
  std::erase_if(function.code, is_removed);
}

void merge_copies(FunctionDraft& function, Usage& usage) {
  constexpr std::size_t kFurthestLook = 24;
  std::vector<Operation>& code = function.code;
  for (std::size_t i = 0; i < code.size(); ++i) {
    if (!code[i].effects.is_copy() || code[i].guard) continue;
    const Value to = code[i].results.front();
    const Value from = code[i].sources.front();
    if (usage.writes(from) != 1 || usage.reads(from) != 1) continue;
    for (std::size_t back = i; back-- > 0 && i - back < kFurthestLook;) {
      Operation& earlier = code[back];
      if (is_label(earlier) || ends_run(earlier)) break;
      if (earlier.results == Values{from}) {
        earlier.results = {to};
        mark_removed(code[i]);
        break;
      }
      if (names(earlier, to)) break;
    }
  }
  std::erase_if(code, is_removed);
}

void trim_prologues(Draft& draft) {
  std::vector<bool> is_read(draft.values.size());
  const auto note = [&](Value value) { is_read[value.id] = true; };
  const CallGraph calls(draft);
  for (const std::uint32_t index : calls.top_down()) {
    for (const Operation& operation : draft.functions[index].code) for_each_read(operation, note);
  }
  for (std::vector<Operation>* prologue : {&draft.block_prologue, &draft.launch_prologue}) {
    for (auto operation = prologue->rbegin(); operation != prologue->rend(); ++operation) {
      is_read[operation->results.front().id] ? for_each_read(*operation, note)
                                             : mark_removed(*operation);
    }
    std::erase_if(*prologue, is_removed);
  }
}

}  // namespace warpstep
