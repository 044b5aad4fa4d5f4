// The optimiser's passes. They know operations only by their effects and idiom.
#pragma once

#include <algorithm>
#include <map>
#include <tuple>
#include <vector>

#include "interpreter/instructions/core/moves.hpp"
#include "interpreter/lowering/passes.hpp"

namespace warpstep {

[[nodiscard]] inline bool writes_any(const Operation& operation, const Values& values) {
  return std::ranges::find_first_of(operation.results, values) != operation.results.end();
}

/// How often one function writes and reads each value.
class Usage {
 public:
  void count(const Draft& draft, const FunctionDraft& function);

  /// A guarded write counts twice, since it leaves the old value in some lanes.
  [[nodiscard]] std::uint32_t writes(Value value) const { return counts_[value.id].writes; }
  [[nodiscard]] std::uint32_t& reads(Value value) { return counts_[value.id].reads; }

 private:
  struct Counts {
    std::uint32_t writes = 0;
    std::uint32_t reads = 0;
  };
  std::vector<Counts> counts_;
};

/// Replaces calls of small functions, and of those with one caller, by their code.
class Inliner {
 public:
  Inliner(Draft& draft, const CallGraph& calls);
  /// Its callees must have had their turn.
  void inline_calls(FunctionDraft& caller);

 private:
  [[nodiscard]] bool is_worthwhile(const Operation& call, std::size_t caller_size) const;

  Draft& draft_;
  const CallGraph& calls_;
  std::vector<std::uint32_t> call_counts_;
};

/// Makes operations read what their sources were copied from, reuses results, moves what is fixed
/// for a launch or a block into a prologue, and folds arithmetic into addresses and branches.
class Simplifier {
 public:
  explicit Simplifier(Draft& draft) : draft_(draft) {}
  void simplify(FunctionDraft& function, const Usage& usage);

 private:
  /// The pure operation that last wrote a value, and when.
  struct Definition {
    const Operation* operation = nullptr;
    std::uint64_t time = 0;
  };
  /// Equal keys give equal results. The handler is only an identity here.
  using ValueKey = std::tuple<Handler, std::uint64_t, const void*, std::vector<std::uint32_t>>;

  [[nodiscard]] bool is_fixed(Value value) const;
  [[nodiscard]] bool is_unchanged_since(Value value, std::uint64_t time) const;
  /// The operation that wrote the value, if running it again here would give the same.
  [[nodiscard]] const Operation* definition_of(Value value) const;
  [[nodiscard]] Value original_of(Value value) const;
  /// The value that a prologue computes instead, if one can.
  std::optional<Value> hoist(const Operation& operation, const ValueKey& key);
  void reuse_or_hoist(Operation& operation);
  void fold_condition(Operation& branch) const;
  void fold_address(Operation& access);
  void study_address(Operation& access);
  [[nodiscard]] std::optional<std::uint64_t> constant_of(Value value) const;
  void hoist_product(Operation& sum);
  void fold_negation(Operation& sum) const;
  void fold_shift(Operation& sum) const;
  void fold_scaling(Operation& sum) const;
  /// The 32-bit index, if `scaled` is one times a power of two.
  [[nodiscard]] std::optional<std::pair<Value, Scaling>> index_of(Value scaled) const;

  Draft& draft_;
  const Usage* usage_ = nullptr;
  std::vector<Definition> definitions_;
  /// Operations are numbered as they are visited, across all functions.
  std::uint64_t now_ = 0;
  std::uint64_t function_start_ = 0;
  std::uint64_t last_label_ = 0;
  std::map<ValueKey, std::pair<Value, std::uint64_t>> computed_;
  std::map<ValueKey, Value> hoisted_;
};

/// Drops unused labels, unreachable code and jumps that go nowhere.
void straighten(FunctionDraft& function);
void remove_dead_code(const Draft& draft, FunctionDraft& function, Usage& usage);
/// Has an operation write straight to where its result is only copied.
void merge_copies(FunctionDraft& function, Usage& usage);
/// Once calls are inlined: see arithmetic/f32_variants.hpp.
void allow_any_nan(const Draft& draft, FunctionDraft& function);
/// After that: joins two f32 operations where only the second reads the first one's result.
void pair_float_operations(const Draft& draft, FunctionDraft& function, Usage& usage);
/// Sets ValueInfo::lane_step; first for these values, and then for each function's.
void find_prologues_steps(Draft& draft);
/// Once calls are inlined: see Addressing::is_linear.
void mark_linear_accesses(Draft& draft, FunctionDraft& function, const Usage& usage);
/// Once calls are inlined: see access/grouped_loads.hpp.
void group_loads(const Draft& draft, FunctionDraft& function);
void trim_prologues(Draft& draft);

}  // namespace warpstep
