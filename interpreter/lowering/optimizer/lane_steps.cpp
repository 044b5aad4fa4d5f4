// Finds the addresses that grow by one element with threadIdx.x, whatever the kernel's data.
#include <algorithm>

#include "interpreter/access/addressing.hpp"
#include "interpreter/lowering/optimizer/optimizer.hpp"

namespace warpstep {
namespace {

using Step = std::optional<std::uint64_t>;

/// No element is larger, and so steps never wrap round.
constexpr std::uint64_t kLargestStep = 256;

Step sum(Step a, Step b) { return a && b ? Step(*a + *b) : std::nullopt; }

class Stepper {
 public:
  explicit Stepper(Draft& draft) : draft_(draft) {}

  void follow(const Operation& operation) {
    if (!operation.effects.is_pure() || operation.results.size() != 1) return;
    const Step step = step_after(operation);
    if (step && *step <= kLargestStep) draft_[operation.results.front()].lane_step = step;
  }

  [[nodiscard]] Step step_of(Value value) const {
    const ValueInfo& info = draft_[value];
    return info.uniform || info.storage == Storage::constant ? Step(0) : info.lane_step;
  }

 private:
  [[nodiscard]] Step bits_of(Value value, std::uint64_t most) const {
    const ValueInfo& info = draft_[value];
    return info.storage == Storage::constant && info.bits <= most ? Step(info.bits) : std::nullopt;
  }
  [[nodiscard]] Step product(Value value, Value factor) const {
    const Step step = step_of(value);
    const Step times = bits_of(factor, kLargestStep);
    if (step == 0 && step_of(factor) == 0) return 0;
    return step && times ? Step(*step * *times) : std::nullopt;
  }
  [[nodiscard]] Step shifted(Value value, Step places) const {
    const Step step = step_of(value);
    return step && places ? Step(*step << *places) : std::nullopt;
  }

  [[nodiscard]] Step step_after(const Operation& operation) const {
    const Values& sources = operation.sources;
    if (operation.effects.is_copy()) return step_of(sources[0]);
    const auto is_level = [&](Value source) { return step_of(source) == 0; };
    if (!sources.empty() && std::ranges::all_of(sources, is_level)) return 0;
    switch (operation.idiom) {
      case Idiom::add32:
      case Idiom::add64:
        return sum(step_of(sources[0]), step_of(sources[1]));
      case Idiom::multiply_add32:
        return sum(product(sources[0], sources[1]), step_of(sources[2]));
      case Idiom::multiply_wide_signed:
      case Idiom::multiply_wide_unsigned:
        return product(sources[0], sources[1]);
      case Idiom::shift_left32:
      case Idiom::shift_left64:
        return shifted(sources[0], bits_of(sources[1], std::countr_zero(kLargestStep)));
      case Idiom::widen_signed:
      case Idiom::widen_unsigned:
        return step_of(sources[0]);
      case Idiom::shifted_sum:
      case Idiom::element_address:
        return sum(step_of(sources[0]), shifted(sources[1], mode_of<Scaling>(operation).shift));
      default:
        return std::nullopt;
    }
  }

  Draft& draft_;
};

}  // namespace

void find_prologues_steps(Draft& draft) {
  Stepper stepper(draft);
  for (const auto* prologue : {&draft.launch_prologue, &draft.block_prologue}) {
    for (const Operation& operation : *prologue) stepper.follow(operation);
  }
}

void mark_linear_accesses(Draft& draft, FunctionDraft& function, const Usage& usage) {
  Stepper stepper(draft);
  for (Operation& operation : function.code) {
    const Values& results = operation.results;
    if (results.size() == 1 && draft[results[0]].storage == Storage::variable &&
        usage.writes(results[0]) == 1) {
      stepper.follow(operation);
    }
    if (operation.idiom != Idiom::load_or_store && operation.idiom != Idiom::atomic) continue;
    auto addressing = mode_of<Addressing>(operation);
    const bool has_index = is_indexed(addressing.form);
    addressing.is_linear = stepper.step_of(operation.sources[has_index ? 1 : 0]) ==
                           (has_index ? 1U : 1U << addressing.size_shift);
    operation.with_mode(addressing);
  }
}

}  // namespace warpstep
