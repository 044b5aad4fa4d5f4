#include "gdbstub/symbols/variables.hpp"

#include <dwarf.h>

#include <algorithm>

namespace warpstep::gdb {
namespace {

namespace dwarf = ptx::dwarf;
using OperandKind = ptx::Operand::Kind;

constexpr std::uint64_t kLargestScalar = 8;

std::optional<std::uint64_t> constant_of(const dwarf::Expression& expression) {
  // In DWARF 2, clang has no way to say that a number is the value itself.
  if (expression.size() != (expression.back().code == DW_OP_stack_value ? 2U : 1U))
    return std::nullopt;
  const dwarf::Operation& value = expression[0];
  if (value.code >= DW_OP_lit0 && value.code <= DW_OP_lit31) return value.code - DW_OP_lit0;
  const bool is_constant = value.code >= DW_OP_const1u && value.code <= DW_OP_consts;
  return is_constant ? std::optional(value.first) : std::nullopt;
}

struct Candidate {
  EntryId entry = 0;
  StatementRange scope;
  std::vector<Claim> claims;
  std::optional<Home> argument;
  std::optional<std::uint32_t> argument_register;
};

class VariableFinder {
 public:
  VariableFinder(const Tree& tree, std::uint32_t function, EntryId entry, SourceTexts& texts)
      : tree_(tree),
        signature_(tree.module.functions[function]),
        entry_(entry),
        texts_(texts),
        flow_(tree.module, function),
        whole_{0, static_cast<std::uint32_t>(flow_.body.instructions.size())},
        claimants_(flow_.body.registers.size()) {}

  FunctionVariables find() {
    collect(entry_, whole_);
    for (const Candidate& candidate : candidates_) {
      std::set<std::uint32_t> registers;
      for (const Claim& claim : candidate.claims) {
        registers.insert(claim.registers.begin(), claim.registers.end());
      }
      if (candidate.argument_register) registers.insert(*candidate.argument_register);
      for (const std::uint32_t reg : registers) {
        if (!flow_.phi_of(reg) && claimants_[reg] < 2) ++claimants_[reg];
      }
    }
    for (Candidate& candidate : candidates_) follow(candidate);
    for (std::uint32_t at = 0; at < whole_.end; ++at) {
      const std::uint32_t next = flow_.past_phis(at);
      const bool is_same_call = call_bounds_.upper_bound(at) == call_bounds_.upper_bound(next);
      if (next != at && is_same_call) result_.phi_lines[at] = next;
    }
    return std::move(result_);
  }

 private:
  void collect(EntryId scope_entry, StatementRange scope) {
    const std::size_t first = candidates_.size();
    for (const EntryId child : tree_[scope_entry].children) {
      const unsigned tag = tree_[child].tag;
      if (tag == DW_TAG_variable || tag == DW_TAG_formal_parameter) add(child, scope, first);
    }
    for (const EntryId child : tree_[scope_entry].children) {
      const unsigned tag = tree_[child].tag;
      if (tag != DW_TAG_lexical_block && tag != DW_TAG_inlined_subroutine) continue;
      const std::vector<StatementRange> spans = spans_of(flow_.body, tree_[child]);
      StatementRange hull = spans.empty() ? scope : spans.front();
      for (const StatementRange& span : spans) {
        hull = {std::min(hull.begin, span.begin), std::max(hull.end, span.end)};
      }
      if (tag == DW_TAG_inlined_subroutine) call_bounds_.insert({hull.begin, hull.end});
      collect(child, hull);
    }
  }

  void add(EntryId entry, StatementRange scope, std::size_t first_of_scope) {
    note_pointers(entry);
    Candidate candidate{entry, scope, claims_of(entry)};
    if (tree_[entry].tag == DW_TAG_formal_parameter && tree_[entry].parent == entry_) {
      find_argument(candidate);
    }
    const bool is_listed = tree_[entry].get<dwarf::LocationList>(DW_AT_location) != nullptr;
    if (candidate.claims.empty() && !candidate.argument && !is_listed) return;
    if (tree_.language == Language::python) {
      std::erase_if(candidate.claims, [&](const Claim& claim) { return is_cleared(claim.home); });
      for (Candidate& earlier : std::span(candidates_).subspan(first_of_scope)) {
        if (tree_.name(earlier.entry) != tree_.name(entry)) continue;
        if (tree_.type_of(earlier.entry) != tree_.type_of(entry)) continue;
        earlier.claims.insert(earlier.claims.end(), candidate.claims.begin(),
                              candidate.claims.end());
        result_.repeats.insert(entry);
        return;
      }
    }
    candidates_.push_back(std::move(candidate));
  }

  void note_pointers(EntryId entry) {
    const auto* location = tree_[entry].get<dwarf::Expression>(DW_AT_location);
    if (location == nullptr || location->empty() || location->front().code != DW_OP_addr) return;
    const auto& variables = flow_.body.variables;
    const auto symbol = std::ranges::find(variables, location->front().name, &ptx::Variable::name);
    if (symbol == variables.end() || symbol->space != ptx::Space::local) return;
    std::uint64_t start = 0;
    for (const dwarf::Operation& operation : *location) {
      if (&operation != location->data() && operation.code != DW_OP_plus_uconst) return;
      start += operation.first;
    }
    for (const std::uint64_t offset : tree_.pointer_offsets(tree_.type_of(entry))) {
      result_.pointers.emplace(symbol - variables.begin(), start + offset);
    }
  }

  [[nodiscard]] bool is_scalar(EntryId entry) const {
    const TypeId type = tree_.type_of(entry);
    const TypeClass kind = tree_.classify(type);
    return kind != TypeClass::array && kind != TypeClass::aggregate &&
           tree_.size_of(type) <= kLargestScalar;
  }

  /// Nothing if it names a register that the code lacks, or could be an address or a value.
  [[nodiscard]] std::optional<Claim> claim_of(EntryId variable, const dwarf::Expression& expression,
                                              StatementRange span) const {
    if (expression.empty()) return std::nullopt;
    const TypeId type = tree_.type_of(variable);
    Claim claim{span, {.kind = Home::Kind::expression, .expression = &expression}};
    for (const dwarf::Operation& operation : expression) {
      if (operation.code != DW_OP_regx && operation.code != DW_OP_bregx) continue;
      const auto reg = flow_.find(operation.name);
      if (!reg) return std::nullopt;
      claim.registers.push_back(*reg);
      const bool is_address = operation.name == "%SP" ? tree_.classify(type) != TypeClass::pointer
                                                      : !is_scalar(variable);
      if (operation.code == DW_OP_bregx && !is_address &&
          expression.back().code != DW_OP_stack_value)
        return std::nullopt;
    }
    if (constant_of(expression) && tree_.size_of(type) > kLargestScalar) return std::nullopt;
    if (expression.size() == 1 && expression[0].code == DW_OP_regx) {
      claim.home = {.index = claim.registers.front()};
    } else if (const auto value = constant_of(expression)) {
      claim.home = {.kind = Home::Kind::constant, .value = *value};
    }
    return claim;
  }

  /// Empty for a variable that stays in memory, or has no place at all.
  [[nodiscard]] std::vector<Claim> claims_of(EntryId id) const {
    const dwarf::Entry& entry = tree_[id];
    std::vector<Claim> claims;
    if (const auto* list = entry.get<dwarf::LocationList>(DW_AT_location)) {
      for (const dwarf::LocatedRange& each : *list) {
        const auto span = span_of(flow_.body, each.range);
        if (auto claim = span ? claim_of(id, each.expression, *span) : std::nullopt) {
          claims.push_back(std::move(*claim));
        }
      }
      return claims;
    }
    if (const auto* expression = entry.get<dwarf::Expression>(DW_AT_location)) {
      auto claim = claim_of(id, *expression, whole_);
      const bool is_fixed =
          claim && claim->registers.empty() && claim->home.kind == Home::Kind::expression;
      if (claim && !is_fixed) claims.push_back(std::move(*claim));
    } else if (const auto* value = entry.get<std::uint64_t>(DW_AT_const_value)) {
      if (!tree_.is_const(id) && is_scalar(id)) {
        claims.push_back({whole_, {.kind = Home::Kind::constant, .value = *value}});
      }
    }
    for (Claim& claim : claims) claim.is_sole = true;
    return claims;
  }

  /// Numba fills each variable with zeros before its first use and after its last.
  [[nodiscard]] bool is_cleared(const Home& home) const {
    if (home.kind != Home::Kind::reg || flow_.writers(home.index).size() != 1) return false;
    const auto source = flow_.copied_from(flow_.writers(home.index).front());
    if (!source || flow_.writers(*source).size() != 1) return false;
    const ptx::Instruction& fill = flow_.body.instructions[flow_.writers(*source).front()];
    if (fill.opcode() != "mov" || fill.operands.size() != 2) return false;
    const ptx::Operand& value = fill.operands[1];
    return value.kind >= OperandKind::integer && value.kind <= OperandKind::float64 &&
           value.bits == 0;
  }

  /// The parameter whose value the register gets in the function's first block.
  [[nodiscard]] std::optional<Home> loaded_from(std::uint32_t reg) const {
    for (std::uint32_t limit = flow_.graph.blocks.front().end;
         flow_.writers(reg).size() == 1 && flow_.writers(reg).front() < limit;) {
      limit = flow_.writers(reg).front();
      const ptx::Instruction& statement = flow_.body.instructions[limit];
      const auto& operands = statement.operands;
      if (operands.size() < 2 || operands[0].kind != OperandKind::reg) break;
      if (statement.name.starts_with("ld.param") && !operands[1].elements.empty()) {
        const ptx::Operand& base = operands[1].elements.front();
        if (base.kind != OperandKind::symbol || base.symbol.kind != ptx::Symbol::Kind::parameter)
          break;
        return Home{Home::Kind::parameter, base.symbol.index, base.bits + operands[1].bits};
      }
      // A narrow argument is passed in 32 bits.
      if (statement.name != "cvt.u16.u32" || operands[1].kind != OperandKind::reg) break;
      reg = operands[1].index;
    }
    return std::nullopt;
  }

  void find_argument(Candidate& candidate) const {
    if (!is_scalar(candidate.entry)) return;
    for (const Claim& claim : candidate.claims) {
      if (claim.home.kind != Home::Kind::reg) continue;
      candidate.argument = loaded_from(claim.home.index);
      if (!candidate.argument) continue;
      candidate.argument_register = claim.home.index;
      return;
    }
    const auto home = tree_.language == Language::python ? parameter_by_position(candidate.entry)
                                                         : parameter_named_by(candidate.entry);
    const std::vector<std::uint32_t> uses =
        home ? uses_of_parameter(home->index) : std::vector<std::uint32_t>{};
    if (uses.size() > 1) return;
    if (uses.size() == 1) {
      const ptx::Operand& result = flow_.body.instructions[uses.front()].operands.front();
      if (result.kind != OperandKind::reg || loaded_from(result.index) != home) return;
      candidate.argument_register = result.index;
    }
    candidate.argument = home;
  }

  /// Numba passes each number in an argument as a parameter, after one for a function's result.
  [[nodiscard]] std::optional<Home> parameter_by_position(EntryId argument) const {
    std::uint64_t index = 0;
    std::uint64_t count = signature_.is_kernel ? 0 : 1;
    for (const EntryId each : tree_.children(entry_, DW_TAG_formal_parameter)) {
      if (each == argument) index = count;
      const TypeId type = tree_.type_of(each);
      // An array is made of words.
      count += is_scalar(each) ? 1 : tree_.size_of(type) / kLargestScalar;
    }
    const auto& parameters = signature_.parameters;
    if (count != parameters.size() || index >= count ||
        parameters[index].size < tree_.size_of(tree_.type_of(argument)))
      return std::nullopt;
    return Home{Home::Kind::parameter, static_cast<std::uint32_t>(index)};
  }

  /// nvcc says that a kernel's argument stays where it came, though the code reads a copy.
  [[nodiscard]] std::optional<Home> parameter_named_by(EntryId argument) const {
    const auto* location = tree_[argument].get<dwarf::Expression>(DW_AT_location);
    if (location == nullptr || location->size() != 1 || location->front().code != DW_OP_addr)
      return std::nullopt;
    const auto& parameters = signature_.parameters;
    const auto found = std::ranges::find(parameters, location->front().name, &ptx::Variable::name);
    if (found == parameters.end() || found->reg) return std::nullopt;
    return Home{Home::Kind::parameter, static_cast<std::uint32_t>(found - parameters.begin()),
                location->front().first};
  }

  [[nodiscard]] std::vector<std::uint32_t> uses_of_parameter(std::uint32_t index) const {
    const auto names_it = [&](const ptx::Operand& operand) {
      const ptx::Operand& base = operand.elements.empty() ? operand : operand.elements.front();
      return base.kind == OperandKind::symbol &&
             base.symbol == ptx::Symbol{ptx::Symbol::Kind::parameter, index};
    };
    std::vector<std::uint32_t> uses;
    for (std::uint32_t at = 0; at < whole_.end; ++at) {
      if (std::ranges::any_of(flow_.body.instructions[at].operands, names_it)) uses.push_back(at);
    }
    return uses;
  }

  [[nodiscard]] std::optional<SourceScope> source_of(EntryId entry, std::uint64_t file) const {
    const Tokens tokens = tree_.source(entry, texts_);
    if (tree_.language == Language::cxx) {
      return find_assignments(tokens, tree_.name(entry), tree_.line(entry),
                              tree_[entry].tag == DW_TAG_formal_parameter);
    }
    std::uint32_t last_line = 0;
    for (const ptx::Location& location : flow_.body.locations) {
      if (location.file == file) last_line = std::max(last_line, location.line);
    }
    const std::uint32_t first_line = tree_.line(tree_[entry].parent.value_or(entry));
    return find_python_assignments(tokens, tree_.name(entry),
                                   first_line != 0 ? first_line : tree_.line(entry_), last_line);
  }

  /// Its registers, and the phi nodes that they feed unless those are another variable's.
  [[nodiscard]] std::vector<std::uint32_t> copies_of(const LocationTrack& track) const {
    std::vector<std::uint32_t> copies;
    const auto add_copy = [&](std::uint32_t reg) {
      if (std::ranges::find(copies, reg) == copies.end()) copies.push_back(reg);
    };
    for (const Home& home : track.homes) {
      if (home.kind == Home::Kind::reg && claimants_[home.index] < 2) add_copy(home.index);
    }
    for (std::size_t next = 0; next < copies.size(); ++next) {
      for (const std::uint32_t reader : flow_.readers(copies[next])) {
        const auto copy = flow_.copied_to(reader);
        if (!copy) continue;
        const auto phi = flow_.phi_of(*copy);
        const std::uint32_t last = phi ? flow_.copied_to(*phi).value_or(*copy) : *copy;
        // In C++ any other copy is another variable or an argument.
        const bool is_own = std::ranges::count(copies, last) != 0 ||
                            (claimants_[last] == 0 && (phi || tree_.language == Language::python));
        if (!is_own) continue;
        add_copy(*copy);
        add_copy(last);
      }
    }
    return copies;
  }

  void follow(Candidate& candidate) {
    const EntryId entry = candidate.entry;
    Evidence evidence{.flow = flow_,
                      .claimants = claimants_,
                      .claims = std::move(candidate.claims),
                      .scope = candidate.scope,
                      .is_argument = tree_[entry].tag == DW_TAG_formal_parameter,
                      .argument = candidate.argument,
                      .argument_register = candidate.argument_register,
                      .is_const = tree_.is_const(entry),
                      .is_bool = tree_.name(tree_.type_of(entry).value_or(entry)) == "bool",
                      .file = tree_.get<std::uint64_t>(entry, DW_AT_decl_file).value_or(0)};
    if (!evidence.is_const || evidence.is_bool) evidence.source = source_of(entry, evidence.file);
    const TypeId type = tree_.type_of(entry);
    RovingVariable variable{follow_events(evidence, find_events(evidence), result_.waypoints),
                            tree_.size_of(type), tree_.classify(type)};
    variable.copies = copies_of(variable.track);
    for (const Home& home : variable.track.homes) {
      if (home.kind == Home::Kind::reg && claimants_[home.index] > 1) {
        variable.shared_homes.insert(home.index);
      }
    }
    result_.index_of[entry] = result_.roving.size();
    result_.roving.push_back(std::move(variable));
  }

  const Tree& tree_;
  const ptx::Function& signature_;
  EntryId entry_;
  SourceTexts& texts_;
  RegisterFlow flow_;
  StatementRange whole_;
  /// 0, 1, or 2 for more.
  std::vector<std::uint16_t> claimants_;
  std::vector<Candidate> candidates_;
  /// Where inlined calls begin and end.
  std::set<std::uint32_t> call_bounds_;
  FunctionVariables result_;
};

}  // namespace

std::optional<StatementRange> span_of(const ptx::Body& body, const dwarf::Range& labels) {
  const auto begin = body.labels.find(labels.begin.name);
  const auto end = body.labels.find(labels.end.name);
  if (begin == body.labels.end() || end == body.labels.end() || begin->second >= end->second) {
    return std::nullopt;
  }
  return StatementRange{begin->second, end->second};
}

std::vector<StatementRange> spans_of(const ptx::Body& body, const dwarf::Entry& entry) {
  dwarf::RangeList labels;
  if (const auto* list = entry.get<dwarf::RangeList>(DW_AT_ranges)) labels = *list;
  const auto* low = entry.get<dwarf::Address>(DW_AT_low_pc);
  const auto* high = entry.get<dwarf::Address>(DW_AT_high_pc);
  if (low != nullptr && high != nullptr) labels.push_back({*low, *high});
  std::vector<StatementRange> spans;
  for (const dwarf::Range& pair : labels) {
    if (const auto span = span_of(body, pair)) spans.push_back(*span);
  }
  return spans;
}

FunctionVariables find_variables(const Tree& tree, std::uint32_t function, EntryId entry,
                                 SourceTexts& texts) {
  return VariableFinder(tree, function, entry, texts).find();
}

}  // namespace warpstep::gdb
