#include <algorithm>

#include "interpreter/execution/environment.hpp"
#include "interpreter/instructions/core/grouped_loads.hpp"
#include "interpreter/instructions/core/row_transfer.hpp"
#include "interpreter/lowering/optimizer/optimizer.hpp"

namespace warpstep {
namespace {

bool is_weak_load(const Operation& operation) {
  return operation.idiom == Idiom::plain_access && operation.flow == Flow::load &&
         static_cast<const AccessMode*>(operation.detail.get())->order == Order::weak;
}

bool can_be_grouped(const Draft& draft, const Operation& operation) {
  return is_weak_load(operation) && !operation.guard && draft.isa != VectorIsa::portable &&
         mode_of<Addressing>(operation).size_shift == 2 &&
         operation.run == row_handler(draft.isa, AccessKind::load, mode_of<Addressing>(operation));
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

void join_group(VectorIsa isa, Operation& load, unsigned group, unsigned word) {
  auto addressing = mode_of<Addressing>(load);
  addressing.group = group;
  addressing.word_in_group = word;
  load.with_mode(addressing).run = grouped_load_handler(isa, addressing);
}

}  // namespace

void group_loads(const Draft& draft, FunctionDraft& function) {
  // The latest loads whose address and memory are still as they were. Their place is their group.
  std::array<Operation*, kLoadGroups> leaders{};
  std::array<std::size_t, kLoadGroups> last_used{};
  std::size_t now = 0;
  for (Operation& operation : function.code) {
    if (!is_pure(operation.flow) && !is_weak_load(operation)) {
      leaders.fill(nullptr);
    } else if (can_be_grouped(draft, operation)) {
      auto* leader = std::find_if(leaders.begin(), leaders.end(), [&](const Operation* earlier) {
        return earlier != nullptr && words_after(*earlier, operation) != 0;
      });
      if (leader != leaders.end()) {
        join_group(draft.isa, operation, leader - leaders.begin(),
                   words_after(**leader, operation));
        join_group(draft.isa, **leader, leader - leaders.begin(), 0);
      } else {
        leader = &leaders[std::min_element(last_used.begin(), last_used.end()) - last_used.begin()];
        *leader = &operation;
      }
      last_used[leader - leaders.begin()] = ++now;
    }
    for (Operation*& leader : leaders) {
      const Values& changed = operation.results;
      if (leader != nullptr &&
          std::find_first_of(changed.begin(), changed.end(), leader->sources.begin(),
                             leader->sources.end()) != changed.end()) {
        leader = nullptr;
      }
    }
  }
}

}  // namespace warpstep
