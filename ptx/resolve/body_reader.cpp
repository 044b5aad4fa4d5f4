#include <fmt/core.h>

#include <algorithm>
#include <tuple>
#include <utility>

#include "ptx/limits.hpp"
#include "ptx/resolve/declarations.hpp"
#include "ptx/resolve/expander.hpp"
#include "ptx/resolve/readers.hpp"
#include "ptx/resolve/scopes.hpp"
#include "ptx/resolve/section.hpp"
#include "ptx/syntax/grammar.hpp"
#include "ptx/syntax/tokens.hpp"

namespace warpstep::ptx {
namespace {

using Kind = Operand::Kind;

std::uint32_t instructions_in(const Node& node) {
  if (node.kind != Syntax::block) return node.kind == Syntax::instruction ? 1 : 0;
  return static_cast<std::uint32_t>(std::count_if(
      &node, &node + node.size, [](const Node& each) { return each.kind == Syntax::instruction; }));
}

bool falls_through(const Instruction& instruction) {
  const std::string_view opcode = instruction.opcode();
  return instruction.guard ||
         (opcode != "ret" && opcode != "exit" && opcode != "bra" && opcode != "brx");
}

class BodyReader {
 public:
  BodyReader(const Module& module, const Function& function, const Source& source, NameStore& names)
      : module_(module),
        source_(source),
        names_(names),
        scopes_(module, function, source_, body_, names),
        evaluator_(source_, scopes_),
        declarations_(source_, scopes_) {}

  Body read(std::string_view text) {
    unsearched_ = text.data();
    Parser parser(source_, text);
    const Node& block = *parser.next(Statement::block);
    end_ = instructions_in(block);
    body_.instructions.reserve(end_ + 1);
    read_block(block);
    if (end_ == 0 || end_is_target_ || falls_through(body_.instructions.back())) {
      add_return(text.substr(text.size() - 1));
    }
    expander_.insert();
    return std::move(body_);
  }

 private:
  using Place = std::tuple<std::uint32_t, std::uint32_t, std::uint32_t>;

  void read_block(const Node& block) {
    scopes_.open();
    declare_labels(block);
    for (Children statements(block); const Node* statement = statements.take_any();) {
      if (statement->kind == Syntax::instruction) read_instruction(*statement);
      if (statement->kind == Syntax::block) read_block(*statement);
      if (statement->kind == Syntax::declaration) read_declaration(*statement);
      if (statement->kind == Syntax::directive) read_directive(*statement);
    }
    scopes_.close();
  }

  /// Labels are visible in their whole block, also before they stand.
  void declare_labels(const Node& block) {
    auto next = static_cast<std::uint32_t>(body_.instructions.size());
    std::vector<Children> tables;
    for (Children statements(block); const Node* statement = statements.take_any();) {
      next += instructions_in(*statement);
      if (statement->kind != Syntax::label) continue;
      Children parts(*statement);
      const std::string_view name = parts.take().text;
      Operand meaning{.kind = Kind::prototype};
      if (parts.empty()) {
        meaning = {.kind = Kind::label, .index = next};
        body_.labels.emplace(name, next);
      } else if (Children list(parts.take()); list.take().text == ".branchtargets") {
        meaning = {
            .kind = Kind::targets,
            .index = static_cast<std::uint32_t>(body_.branch_targets.size() + tables.size())};
        tables.push_back(list);
      }
      scopes_.declare(name, meaning, name);
    }
    for (const Children& table : tables) read_branch_targets(table);
  }

  void read_branch_targets(Children list) {
    std::vector<std::uint32_t>& targets = body_.branch_targets.emplace_back();
    while (const Node* item = list.take_any()) {
      Children parts(*item);
      const std::string_view name = parts.take().text;
      const Node* range = parts.take_if(Syntax::count);
      if (range == nullptr) {
        targets.push_back(target_named(name, name));
        continue;
      }
      const std::uint32_t count = small_integer(source_, Children(*range).peek(), *range);
      for (std::uint32_t number = 0; number < count; ++number) {
        targets.push_back(target_named(fmt::format("{}{}", name, number), item->text));
      }
    }
  }

  std::uint32_t target_named(std::string_view name, std::string_view place) {
    const auto target = scopes_.find_label(name);
    if (!target) source_.fail(place, fmt::format("there is no label '{}'", name));
    if (++table_entries_ > kMaxNames) {
      source_.fail(place,
                   fmt::format("this function is past the limit of {} branch targets", kMaxNames));
    }
    end_is_target_ |= *target == end_;
    return *target;
  }

  void read_declaration(const Node& declaration) {
    Children parts(declaration);
    const Attributes attributes = declarations_.attributes(parts);
    while (const Node* node = parts.take_any()) {
      const Declarator declarator = declarations_.declarator(attributes, *node);
      const std::string_view name = declarator.variable.name;
      if (attributes.is_register) {
        if (declarator.initializer != nullptr) {
          source_.fail(node->text, "a register takes no initial value");
        }
        scopes_.declare_registers(name, {declarator.variable.type, attributes.vector_length},
                                  declarator.count);
        continue;
      }
      for (std::uint32_t number = 0; number < declarator.count.value_or(1); ++number) {
        add_variable(declarator, declarator.name(number, names_));
      }
    }
  }

  void add_variable(const Declarator& declarator, std::string_view name) {
    const std::string_view place = declarator.variable.name;
    const auto index = static_cast<std::uint32_t>(body_.variables.size());
    if (index == kMaxNames) {
      source_.fail(place, fmt::format("this function is past the limit of {} variables", index));
    }
    body_.variables.emplace_back(declarator.variable).name = name;
    scopes_.declare(name, {.kind = Kind::symbol, .symbol = {Symbol::Kind::body_variable, index}},
                    place);
    declarations_.initialize(body_.variables.back(), declarator);
  }

  void read_directive(const Node& directive) {
    Children parts(directive);
    if (parts.take().text != ".loc") return;
    const Place place = read_place(parts, directive);
    Location location{std::get<0>(place), std::get<1>(place), std::get<2>(place)};
    while (const Node* key = parts.take_any()) {
      if (key->text == "inlined_at") {
        location.inlined_at = call_site(read_place(parts, directive));
      } else if (key->text == "function_name" && !parts.empty()) {
        const std::string_view label = parts.take().text;
        const Node* offset = parts.take_if(Syntax::number);
        location.function = debug_string(
            module_, label, offset != nullptr ? small_integer(source_, offset, directive) : 0);
      } else {
        source_.fail(key->text, "expected 'function_name LABEL' or 'inlined_at FILE LINE COLUMN'");
      }
    }
    if (!is_guessed(directive, location)) location_ = add_location(place, std::move(location));
  }

  /// LLVM puts each line of inline assembly one source line below the last, as if the source spelt
  /// it out so. In Python it never does: that is how Triton writes its loads and stores.
  bool is_guessed(const Node& directive, const Location& location) {
    const std::string_view passed(unsearched_, directive.text.data());
    unsearched_ = directive.text.data();
    if (const std::size_t mark = passed.rfind(" inline asm"); mark != passed.npos)
      is_in_assembly_ = passed.substr(0, mark).ends_with("// begin");
    if (!is_in_assembly_ || !location_) return false;
    const Location& last = body_.locations[*location_];
    const auto file = module_.files.find(location.file);
    return location.file == last.file && location.column == last.column &&
           location.line > last.line && file != module_.files.end() &&
           file->second.ends_with(".py");
  }

  Place read_place(Children& parts, const Node& directive) const {
    const std::uint32_t file = small_integer(source_, parts.take_any(), directive);
    const std::uint32_t line = small_integer(source_, parts.take_any(), directive);
    const Node* column = parts.take_if(Syntax::number);
    return {file, line, column != nullptr ? small_integer(source_, column, directive) : 0};
  }

  /// A call site is the latest `.loc` of its place, which says where that was inlined in turn.
  std::uint32_t call_site(const Place& place) {
    if (const auto found = latest_at_.find(place); found != latest_at_.end()) return found->second;
    return add_location(place, {std::get<0>(place), std::get<1>(place), std::get<2>(place)});
  }

  std::uint32_t add_location(const Place& place, Location location) {
    body_.locations.push_back(std::move(location));
    return latest_at_[place] = static_cast<std::uint32_t>(body_.locations.size() - 1);
  }

  void read_instruction(const Node& node) {
    Instruction instruction{
        .position = source_.position_of(node.text), .text = node.text, .location = location_};
    Children parts(node);
    if (const Node* guard = parts.take_if(Syntax::guard)) instruction.guard = read_guard(*guard);
    instruction.name = read_name(parts);
    instruction.operands.reserve(parts.count());
    while (const Node* operand = parts.take_any()) {
      instruction.operands.push_back(read_operand(*operand, instruction));
    }
    check_target(instruction);
    body_.instructions.push_back(std::move(instruction));
  }

  Operand read_guard(const Node& guard) {
    Operand predicate = evaluator_.operand(Children(guard).take());
    if (predicate.kind != Kind::reg || body_.registers[predicate.index].type != Type::pred) {
      source_.fail(guard.text, "a guard must be a .pred register");
    }
    return predicate;
  }

  /// Blanks may stand between an opcode's modifiers.
  std::string_view read_name(Children& parts) {
    const std::string_view start = parts.take().text;
    if (parts.empty() || parts.peek()->kind != Syntax::keyword) return start;
    std::string& name = names_.emplace_back(start);
    while (const Node* modifier = parts.take_if(Syntax::keyword)) name += modifier->text;
    return name;
  }

  Operand read_operand(const Node& node, const Instruction& instruction) {
    const std::string_view opcode = instruction.opcode();
    const Node* list = opcode == "call" ? sole_group(node, Syntax::parentheses) : nullptr;
    if (list != nullptr) return evaluator_.list(*list, Kind::list);
    const bool is_element = node.text.ends_with(']');
    Operand operand = evaluator_.operand(node, is_element || !instruction.operands.empty());
    if (operand.kind == Kind::reg && operand.bits != 0) {
      require_integer(operand, node);
      return expander_.sum(instruction, operand);
    }
    if (operand.kind != Kind::symbol || (!is_element && operand.elements.empty())) return operand;
    if (!operand.elements.empty()) {
      require_integer(operand.elements[0], node);
      const unsigned size = size_of(scopes_.variable(operand.symbol)->type);
      operand = expander_.element_address(instruction, operand, size);
    }
    // `array[1]` is the element's address to mov and cvta, and the element to anything else.
    if (opcode == "mov" || opcode == "cvta") return operand;
    const std::uint64_t offset = std::exchange(operand.bits, 0);
    return {.kind = Kind::address, .bits = offset, .elements = {operand}};
  }

  void require_integer(const Operand& reg, const Node& node) const {
    if (!expander_.is_integer(reg))
      source_.fail(node.text, "expected an integer register of 16 to 64 bits");
  }

  /// Control flow is built from these operands before any decoder has judged them.
  void check_target(const Instruction& instruction) {
    const std::vector<Operand>& operands = instruction.operands;
    if (instruction.opcode() == "bra") {
      if (operands.size() != 1 || operands[0].kind != Kind::label) {
        source_.fail(instruction.text, "bra takes one label");
      }
      end_is_target_ |= operands[0].index == end_;
    } else if (instruction.opcode() == "brx" &&
               (operands.size() != 2 || operands[1].kind != Kind::targets)) {
      source_.fail(instruction.text, "brx.idx takes an index and a .branchtargets label");
    }
  }

  void add_return(std::string_view closing_brace) {
    body_.instructions.push_back({.name = "ret",
                                  .position = source_.position_of(closing_brace),
                                  .text = closing_brace,
                                  .location = location_});
    // Debug information needs its closing labels to lie past every instruction.
    for (auto& [name, index] : body_.labels) {
      if (index == end_ && (!end_is_target_ || name.find("func_end") != std::string_view::npos)) {
        ++index;
      }
    }
  }

  const Module& module_;
  Source source_;
  NameStore& names_;
  Body body_;
  BodyScopes scopes_;
  Evaluator evaluator_;
  DeclarationReader declarations_;
  Expander expander_{body_, names_};
  std::optional<std::uint32_t> location_;
  std::map<Place, std::uint32_t> latest_at_;
  /// The text from here on has not been searched for the comments around inline assembly.
  const char* unsearched_ = nullptr;
  bool is_in_assembly_ = false;
  /// The number of instructions in the text.
  std::uint32_t end_ = 0;
  std::uint32_t table_entries_ = 0;
  bool end_is_target_ = false;
};

}  // namespace

Body read_body(const Module& module, std::uint32_t function) {
  Module::Deferred::Code& code = module.deferred().code[function];
  code.names = std::make_unique<NameStore>();
  return BodyReader(module, module.functions[function], code.source, *code.names).read(code.text);
}

}  // namespace warpstep::ptx
