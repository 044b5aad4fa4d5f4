#include <algorithm>

#include "interpreter/access/routes.hpp"
#include "interpreter/execution/environment.hpp"
#include "interpreter/lowering/optimizer/optimizer.hpp"

namespace warpstep {
namespace {

bool is_weak_load(const Operation& operation) {
  return operation.idiom == Idiom::load_or_store && operation.effects.memory == MemoryUse::load &&
         operation.effects.sync == Sync::none;
}

bool may_join_group(const Draft& draft, const Operation& operation) {
  return is_weak_load(operation) && !operation.guard &&
         can_be_grouped(draft.isa, operation.detail_as<AccessDetail>(),
                        mode_of<Addressing>(operation));
}

/// How many words after the leader's this load reads, if it can follow that one; else 0.
unsigned words_after(const Operation& leader, const Operation& load) {
  const auto first = mode_of<Addressing>(leader);
  const auto own = mode_of<Addressing>(load);
  const std::int64_t distance = std::int64_t{own.offset} - first.offset;
  const bool follows = load.sources == leader.sources && own.form == first.form &&
                       own.space == first.space && distance > 0 && distance < 16 &&
                       distance % 4 == 0;
  return follows ? static_cast<unsigned>(distance / 4) : 0;
}

void join_group(Operation& load, unsigned group, unsigned word) {
  auto addressing = mode_of<Addressing>(load);
  addressing.group = group;
  addressing.word_in_group = word;
  addressing.is_grouped = true;
  load.with_mode(addressing);
}

}  // namespace

void group_loads(const Draft& draft, FunctionDraft& function) {
  // The latest loads whose address and memory are still as they were. Their place is their group.
  std::array<Operation*, kLoadGroups> leaders{};
  std::array<std::size_t, kLoadGroups> last_used{};
  std::size_t now = 0;
  for (Operation& operation : function.code) {
    if (!operation.effects.is_pure() && !is_weak_load(operation)) {
      leaders.fill(nullptr);
    } else if (may_join_group(draft, operation)) {
      auto* leader = std::find_if(leaders.begin(), leaders.end(), [&](const Operation* earlier) {
        return earlier != nullptr && words_after(*earlier, operation) != 0;
      });
      if (leader != leaders.end()) {
        join_group(operation, leader - leaders.begin(), words_after(**leader, operation));
        join_group(**leader, leader - leaders.begin(), 0);
      } else {
        leader = &leaders[std::min_element(last_used.begin(), last_used.end()) - last_used.begin()];
        *leader = &operation;
      }
      last_used[leader - leaders.begin()] = ++now;
    }
    for (Operation*& leader : leaders) {
      if (leader != nullptr && writes_any(operation, leader->sources)) leader = nullptr;
    }
  }
}

}  // namespace warpstep
