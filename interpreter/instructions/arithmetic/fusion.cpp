#include "interpreter/instructions/arithmetic/fusion.hpp"

#include <algorithm>
#include <array>
#include <optional>
#include <string_view>
#include <vector>

#include "interpreter/instructions/arithmetic/register_use.hpp"

namespace warpstep::arithmetic {
namespace {

using Index = std::uint32_t;

/// What matters of a statement's name.
struct Shape {
  std::optional<ptx::Type> type;
  bool ftz = false;
  bool sat = false;
  bool rounds = false;
  bool approximates = false;
  bool mixes_types = false;

  explicit Shape(std::string_view name) {
    for (std::size_t dot = name.find('.'); dot != std::string_view::npos; dot = name.find('.')) {
      name.remove_prefix(dot + 1);
      const std::string_view modifier = name.substr(0, name.find('.'));
      const std::optional<ptx::Type> named = ptx::type_named(modifier);
      mixes_types |= (type && named) || modifier == "f32x2";
      if (!type) type = named;
      ftz |= modifier == "ftz";
      sat |= modifier == "sat";
      rounds |= modifier == "rn" || modifier == "rz" || modifier == "rm" || modifier == "rp";
      approximates |= modifier == "approx" || modifier == "full";
    }
  }

  [[nodiscard]] bool is_float() const { return type && ptx::is_float(*type); }
};

bool touches_memory(const ptx::Instruction& statement) {
  return std::ranges::any_of(statement.operands, [](const ptx::Operand& operand) {
    return operand.kind == ptx::Operand::Kind::address;
  });
}

/// ptxas turns these statements into code with branches or calls, which ends its basic block.
bool splits_block(const ptx::Instruction& statement, const Shape& shape) {
  if (statement.guard &&
      (touches_memory(statement) || is_any(statement, "ret", "exit", "trap", "bar", "barrier",
                                           "shfl", "vote", "match", "redux"))) {
    return true;
  }
  if (is_any(statement, "div", "rem", "sqrt", "rcp")) {
    return !shape.approximates && shape.type != ptx::Type::u32;
  }
  if (is_any(statement, "rsqrt")) return shape.type == ptx::Type::f64 && !shape.ftz;
  if (is_any(statement, "fence", "membar")) {
    return statement.name.find("proxy") == std::string_view::npos &&
           statement.name.find("mbarrier_init") == std::string_view::npos;
  }
  return is_any(statement, "call");
}

class Planner {
 public:
  Planner(const ptx::Module& module, Index function)
      : body_(module.body(function)),
        flow_(ptx::control_flow(module, function)),
        use_(module.functions[function], body_, flow_) {}

  FusionPlan plan() && {
    for (Index block = 0; block < flow_.blocks.size(); ++block) {
      if (!continues_another(block)) follow_products_from(block);
    }
    for (const bool shared_products : {false, true}) {
      for (const Sum& sum : sums_) fuse(sum, shared_products);
    }
    return std::move(plan_);
  }

 private:
  struct Product {
    Shape shape;
    Index splits_before = 0;
    unsigned uses = 0;
    /// Something needs its rounded value, so no further sum fuses with it.
    bool rounded = false;
  };

  /// A register's content: the product of that statement, or its negation.
  struct Term {
    Index product = 0;
    bool negated = false;
  };

  struct Sum {
    Index statement = 0;
    std::array<std::optional<Term>, 2> terms;
  };

  /// Whether the only way into a block is the only way out of another.
  [[nodiscard]] bool continues_another(Index block) const {
    const std::vector<Index>& from = flow_.blocks[block].predecessors;
    return block != 0 && from.size() == 1 && flow_.blocks[from[0]].successors.size() == 1;
  }

  void follow_products_from(Index block) {
    for (;; block = flow_.blocks[block].successors[0]) {
      const ptx::BasicBlock& range = flow_.blocks[block];
      for (Index statement = range.begin; statement < range.end; ++statement) {
        if (!use_.is_dead(statement)) visit(statement);
      }
      if (range.successors.size() != 1 || !continues_another(range.successors[0])) break;
    }
    for (const auto& [reg, term] : held_) {
      if (use_.is_live_after(block, reg)) products_.at(term.product).rounded = true;
    }
    held_.clear();
  }

  void visit(Index index) {
    const ptx::Instruction& statement = body_.instructions[index];
    const Shape shape(statement.name);
    if (splits_block(statement, shape)) ++splits_;
    std::optional<Term> result = passed_on(statement, shape);
    if (!result && !note_sum(index, shape)) {
      for (const Index reg : use_.reads(index)) need_rounded(reg);
      result = note_product(index, shape);
    }
    for (const Index reg : use_.writes(index)) {
      if (statement.guard) need_rounded(reg);
      held_.erase(reg);
      if (result) held_[reg] = *result;
    }
  }

  [[nodiscard]] std::optional<Term> term_in(const ptx::Operand& operand) const {
    const auto found =
        operand.kind == ptx::Operand::Kind::reg ? held_.find(operand.index) : held_.end();
    return found != held_.end() ? std::optional(found->second) : std::nullopt;
  }

  void need_rounded(Index reg) {
    if (const auto found = held_.find(reg); found != held_.end()) {
      products_.at(found->second.product).rounded = true;
    }
  }

  /// The term that a `mov` or `neg` hands on.
  [[nodiscard]] std::optional<Term> passed_on(const ptx::Instruction& statement,
                                              const Shape& shape) const {
    if (statement.guard || statement.operands.size() != 2 ||
        statement.operands[0].kind != ptx::Operand::Kind::reg) {
      return std::nullopt;
    }
    const std::optional<Term> term = term_in(statement.operands[1]);
    if (!term || statement.opcode() == "mov") return term;
    const Shape& product = products_.at(term->product).shape;
    // ptxas negates a bf16 pair with a multiply-add of its own.
    if (statement.opcode() != "neg" || shape.type != product.type ||
        shape.type == ptx::Type::bf16x2 || (shape.ftz && !product.ftz)) {
      return std::nullopt;
    }
    return Term{term->product, !term->negated};
  }

  bool note_sum(Index index, const Shape& shape) {
    const ptx::Instruction& statement = body_.instructions[index];
    if (!is_any(statement, "add", "sub") || shape.rounds || shape.mixes_types ||
        statement.operands.size() != 3)
      return false;
    const Sum sum{index, {term_in(statement.operands[1]), term_in(statement.operands[2])}};
    for (const std::optional<Term>& term : sum.terms) {
      if (!term) continue;
      Product& product = products_.at(term->product);
      ++product.uses;
      product.rounded |= product.shape.type != shape.type || product.shape.ftz != shape.ftz ||
                         product.splits_before != splits_;
    }
    if (sum.terms[0] && sum.terms[1] && sum.terms[0]->product == sum.terms[1]->product) {
      products_.at(sum.terms[0]->product).rounded = true;
    }
    if (sum.terms[0] || sum.terms[1]) sums_.push_back(sum);
    return true;
  }

  std::optional<Term> note_product(Index index, const Shape& shape) {
    const ptx::Instruction& statement = body_.instructions[index];
    const bool divides = statement.opcode() == "div" && shape.approximates;
    const bool multiplies = statement.opcode() == "mul" && shape.is_float() && !shape.mixes_types;
    if (!(divides || multiplies) || statement.operands.size() != 3) return std::nullopt;
    const ptx::Operand* second = use_.literal(statement.operands[2]);
    if (divides && second != nullptr) plan_.divisors[index] = second;
    const bool is_constant = second != nullptr && use_.literal(statement.operands[1]) != nullptr;
    if (shape.rounds || shape.sat || statement.guard || is_constant) return std::nullopt;
    products_.emplace(index, Product{shape, splits_});
    return Term{index};
  }

  /// The uses of a term's product, or 0 if it cannot be fused.
  [[nodiscard]] unsigned fusable_uses(const std::optional<Term>& term) const {
    return term && !products_.at(term->product).rounded ? products_.at(term->product).uses : 0;
  }

  /// Of two products, takes the one with fewer uses or else the first; the other is then rounded.
  void fuse(const Sum& sum, bool shared_products) {
    const std::array uses = {fusable_uses(sum.terms[0]), fusable_uses(sum.terms[1])};
    const Index side = uses[0] == 0 || (uses[1] != 0 && uses[1] < uses[0]) ? 1 : 0;
    if (uses[side] == 0 || (uses[side] > 1) != shared_products) return;
    const std::optional<Term>& term = sum.terms[side];
    const std::optional<Term>& other = sum.terms[1 - side];
    if (!term ||
        !plan_.sums.try_emplace(sum.statement, FusedSum{term->product, side + 1, term->negated})
             .second) {
      return;
    }
    plan_.products.insert(term->product);
    if (other) products_.at(other->product).rounded = true;
  }

  const ptx::Body& body_;
  ptx::ControlFlow flow_;
  RegisterUse use_;
  std::map<Index, Product> products_;
  std::vector<Sum> sums_;
  /// By register.
  std::map<Index, Term> held_;
  /// How many statements have split a block so far.
  Index splits_ = 0;
  FusionPlan plan_;
};

}  // namespace

FusionPlan plan_fusion(const ptx::Module& module, std::uint32_t function) {
  return module.is_debug ? FusionPlan{} : Planner(module, function).plan();
}

const FusionPlan& fusion_plan(Decoder& decoder) {
  auto& plan = decoder.function_state().get<std::optional<FusionPlan>>();
  if (!plan) plan = plan_fusion(decoder.module(), decoder.function_index());
  return *plan;
}

}  // namespace warpstep::arithmetic
