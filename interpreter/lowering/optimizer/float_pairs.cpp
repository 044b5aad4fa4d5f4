#include <algorithm>

#include "interpreter/access/addressing.hpp"
#include "interpreter/instructions/arithmetic/f32_variants.hpp"
#include "interpreter/lowering/liveness.hpp"
#include "interpreter/lowering/optimizer/optimizer.hpp"

namespace warpstep {
namespace {

/// Further apart, the first one's sources would hold their registers for too long.
constexpr std::size_t kFurthestPartner = 8;

/// Such an operation gains more from arithmetic/shared_operands.hpp.
bool follows_its_studied_load(const std::vector<Operation>& code, std::size_t at) {
  return at != 0 && code[at - 1].idiom == Idiom::load_or_store &&
         mode_of<Addressing>(code[at - 1]).is_studied && writes_any(code[at - 1], code[at].sources);
}

/// The operation that wrote the value, if it could run at `at` instead.
Operation* movable_writer(std::vector<Operation>& code, std::size_t at, Value value) {
  for (std::size_t back = at; back-- > 0 && at - back <= kFurthestPartner;) {
    Operation& earlier = code[back];
    if (is_label(earlier) || ends_run(earlier)) break;
    if (earlier.results != Values{value}) continue;
    const bool is_stale = std::any_of(&earlier, &code[at], [&](const Operation& between) {
      return writes_any(between, earlier.sources);
    });
    return is_stale || follows_its_studied_load(code, back) ? nullptr : &earlier;
  }
  return nullptr;
}

}  // namespace

void pair_float_operations(const Draft& draft, FunctionDraft& function, Usage& usage) {
  std::vector<Operation>& code = function.code;
  for (std::size_t at = 0; at < code.size(); ++at) {
    Operation& outer = code[at];
    if (!ignores_nan_payloads(outer.idiom) || follows_its_studied_load(code, at)) continue;
    for (std::size_t source = 0; source < outer.sources.size(); ++source) {
      const Value value = outer.sources[source];
      if (draft[value].storage != Storage::variable || usage.writes(value) != 1 ||
          usage.reads(value) != 1) {
        continue;
      }
      const Operation* inner = movable_writer(code, at, value);
      const Handler both =
          inner != nullptr ? arithmetic::pair_handler(draft.isa, *inner, outer, source) : nullptr;
      if (both == nullptr) continue;
      outer.sources.erase(outer.sources.begin() + static_cast<std::ptrdiff_t>(source));
      outer.sources.insert(outer.sources.begin(), inner->sources.begin(), inner->sources.end());
      outer.run = both;
      outer.idiom = Idiom::f32_other;
      break;
    }
  }
  usage.count(draft, function);
  remove_dead_code(draft, function, usage);
}

}  // namespace warpstep
