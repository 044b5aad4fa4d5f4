#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "ptx/limits.hpp"
#include "ptx/resolve/declarations.hpp"
#include "ptx/resolve/readers.hpp"
#include "ptx/resolve/scopes.hpp"
#include "ptx/syntax/grammar.hpp"
#include "ptx/syntax/tokens.hpp"

namespace warpstep::ptx {
namespace {

/// The number that `text` starts with, or 0.
unsigned leading_number(std::string_view text) {
  unsigned value = 0;
  std::from_chars(text.data(), text.data() + text.size(), value);
  return value;
}

/// For a directive after a function's parameters.
bool changes_nothing(std::string_view word) {
  return word == ".pragma" || word == ".maxnctapersm" || word == ".language" ||
         word == ".minperctamemory" || word.starts_with(".abi_preserve");
}

class ModuleReader {
 public:
  explicit ModuleReader(Module& module)
      : module_(module),
        deferred_(module.deferred()),
        source_(module.name, module.text),
        scope_(module, source_),
        declarations_(source_, scope_) {}

  void read() {
    Parser parser(source_, module_.text);
    while (const Node* statement = parser.next(Statement::top_level)) {
      if (module_.version == 0 && !statement->text.starts_with(".version")) {
        source_.fail(statement->text, "PTX must begin with a .version directive");
      }
      if (statement->kind == Syntax::directive) read_directive(*statement);
      if (statement->kind == Syntax::declaration) read_variables(*statement);
      if (statement->kind == Syntax::function) read_function(*statement);
      if (statement->kind == Syntax::section) read_section(*statement);
    }
    if (module_.version == 0 || module_.target.number == 0) {
      source_.fail(source_.text().substr(0, 0),
                   "PTX needs a .version and a .target directive, such as '.target sm_90'");
    }
    for (const auto& [alias, target] : aliases_) link_alias(alias, target);
  }

 private:
  void read_directive(const Node& directive) {
    Children parts(directive);
    const std::string_view word = parts.take().text;
    if (word == ".version") {
      const std::string_view text = parts.take().text;
      const std::size_t dot = text.find('.');
      if (dot == std::string_view::npos) source_.fail(text, "expected a version such as 9.0");
      module_.version = leading_number(text) * 10 + leading_number(text.substr(dot + 1));
    } else if (word == ".target") {
      while (const Node* part = parts.take_any()) read_target(part->text);
    } else if (word == ".address_size" && parts.take().text != "64") {
      source_.fail(directive.text, "warpstep runs only 64-bit PTX; compile with -m64");
    } else if (word == ".file") {
      read_file(parts, directive);
    } else if (word == ".alias") {
      if (parts.count() != 2) source_.fail(directive.text, "expected '.alias NAME, FUNCTION;'");
      const std::string_view alias = parts.take().text;
      aliases_.emplace_back(alias, parts.take().text);
    }
  }

  void read_target(std::string_view word) {
    if (word.starts_with("sm_") || word.starts_with("compute_")) {
      const auto target = model::parse_target(word.substr(word.find('_') + 1));
      if (!target) source_.fail(word, "expected a target such as sm_90 or sm_90a");
      module_.target = *target;
    } else if (word == "debug") {
      module_.is_debug = true;
    } else if (word == "map_f64_to_f32") {
      // Old compilers wrote it whether or not there was anything to map.
      if (module_.text.find(".f64") != std::string::npos) {
        source_.fail(word, "warpstep does not map .f64 to .f32; build for sm_50 or later");
      }
    } else if (!word.starts_with("texmode_")) {
      source_.fail(word, fmt::format("warpstep does not support the target '{}'", word));
    }
  }

  void read_file(Children parts, const Node& directive) {
    const std::uint32_t number = small_integer(source_, parts.take_any(), directive);
    std::string path;
    // clang may give the folder and the name apart.
    while (const Node* part = parts.take_if(Syntax::string)) {
      const std::string piece = string_value(part->text);
      if (piece.starts_with('/')) path.clear();
      if (!path.empty()) path += '/';
      path += piece;
    }
    module_.files[number] = std::move(path);
  }

  void read_section(const Node& section) {
    Children parts(section);
    parts.take();
    const std::string_view name = parts.take().text;
    const std::string_view text = parts.take().text;
    deferred_.sections[name].pieces.push_back(text.substr(1, text.size() - 2));
  }

  /// The index that `name` has among its kind, which is `fresh` if it is new.
  std::uint32_t declare(std::string_view name, Symbol::Kind kind, std::size_t fresh,
                        std::string_view place) {
    if (fresh == kMaxNames) {
      source_.fail(place, fmt::format("this module is past the limit of {} names", fresh));
    }
    const Symbol symbol =
        deferred_.symbols.emplace(name, Symbol{kind, static_cast<std::uint32_t>(fresh)})
            .first->second;
    if (symbol.kind != kind) {
      source_.fail(place, fmt::format("'{}' names both a function and a variable", name));
    }
    return symbol.index;
  }

  void read_variables(const Node& declaration) {
    Children parts(declaration);
    const Attributes attributes = declarations_.attributes(parts);
    if (attributes.is_register || attributes.space == Space::param) {
      source_.fail(declaration.text, "registers and parameters belong inside a function");
    }
    while (const Node* node = parts.take_any()) {
      const Declarator declarator = declarations_.declarator(attributes, *node);
      for (std::uint32_t number = 0; number < declarator.count.value_or(1); ++number) {
        add_variable(declarator, declarator.name(number, deferred_.names));
      }
    }
  }

  void add_variable(const Declarator& declarator, std::string_view name) {
    std::vector<Variable>& variables = module_.variables;
    const std::string_view place = declarator.variable.name;
    const std::uint32_t index =
        declare(name, Symbol::Kind::module_variable, variables.size(), place);
    if (index == variables.size()) {
      variables.emplace_back();
    } else if (declarator.variable.linkage == Linkage::external) {
      return;
    } else if (variables[index].linkage != Linkage::external) {
      source_.fail(place, fmt::format("'{}' is already defined on line {}", name,
                                      variables[index].position.line));
    }
    variables[index] = declarator.variable;
    variables[index].name = name;
    declarations_.initialize(variables[index], declarator);
  }

  void read_function(const Node& node) {
    Children parts(node);
    Function function{.position = source_.position_of(node.text)};
    const Source source_at_start = source_;
    const Attributes attributes = declarations_.attributes(parts);
    function.is_kernel = attributes.is_kernel;
    function.linkage = attributes.linkage;
    std::uint32_t registers = 0;
    function.results = read_parameters(parts, registers);
    function.name = parts.take().text;
    function.parameters = read_parameters(parts, registers);
    while (const Node* directive = parts.take_if(Syntax::directive)) tune(function, *directive);
    const Node* body = parts.take_any();
    function.is_defined = body != nullptr;
    if (const auto index = add_function(std::move(function)); index && body != nullptr) {
      deferred_.code[*index].text = body->text;
      deferred_.code[*index].source = source_at_start;
    }
  }

  /// Returns nothing where an earlier definition stands.
  std::optional<std::uint32_t> add_function(Function function) {
    std::vector<Function>& functions = module_.functions;
    const std::uint32_t index =
        declare(function.name, Symbol::Kind::function, functions.size(), function.name);
    if (index == functions.size()) {
      functions.emplace_back();
      deferred_.code.emplace_back(source_);
    }
    Function& known = functions[index];
    if (known.is_defined && function.is_defined) {
      source_.fail(function.name, fmt::format("'{}' is already defined on line {}", known.name,
                                              known.position.line));
    }
    if (known.is_defined) return std::nullopt;
    function.never_returns |= known.never_returns;
    known = std::move(function);
    return index;
  }

  std::vector<Variable> read_parameters(Children& parts, std::uint32_t& registers) {
    std::vector<Variable> variables;
    const Node* list = parts.take_if(Syntax::parameters);
    if (list == nullptr) return variables;
    for (Children items(*list); const Node* item = items.take_any();) {
      Children words(*item);
      const Attributes attributes = declarations_.attributes(words);
      Variable variable = declarations_.declarator(attributes, words.take()).variable;
      if (variable.space != Space::param) source_.fail(item->text, "expected .param or .reg");
      if (attributes.is_register) {
        variable.reg = registers;
        registers += attributes.vector_length;
      }
      variables.push_back(std::move(variable));
    }
    return variables;
  }

  void tune(Function& function, const Node& directive) const {
    Children parts(directive);
    const std::string_view word = parts.take().text;
    const auto number = [&] { return small_integer(source_, parts.take_any(), directive); };
    const auto extent = [&] {
      return LaunchBounds::Extent{number(), parts.empty() ? 1 : number(),
                                  parts.empty() ? 1 : number()};
    };
    LaunchBounds& bounds = function.bounds;
    if (word == ".maxntid") {
      bounds.max_threads = extent();
    } else if (word == ".reqntid") {
      bounds.required_threads = extent();
    } else if (word == ".reqnctapercluster") {
      bounds.required_cluster = extent();
    } else if (word == ".maxnreg") {
      bounds.max_registers = number();
    } else if (word == ".minnctapersm") {
      bounds.min_blocks = number();
    } else if (word == ".maxclusterrank") {
      bounds.max_cluster_rank = number();
    } else if (word == ".explicitcluster") {
      bounds.explicit_cluster = true;
    } else if (word == ".blocksareclusters") {
      bounds.blocks_are_clusters = true;
    } else if (word == ".noreturn") {
      function.never_returns = true;
    } else if (!changes_nothing(word)) {
      source_.fail(word, fmt::format("warpstep does not support '{}' after a function's "
                                     "parameters; is a ';' or a body missing?",
                                     word));
    }
  }

  void link_alias(std::string_view alias_name, std::string_view target_name) {
    const auto alias = module_.find_function(alias_name);
    const auto target = module_.find_function(target_name);
    if (!alias || module_.functions[*alias].is_defined) {
      source_.fail(alias_name, "an alias must be a function that is declared without a body");
    }
    if (!target || deferred_.code[*target].text.empty()) {
      source_.fail(target_name, "an alias must stand for a function defined in this module");
    }
    Function& function = module_.functions[*alias];
    function.is_defined = true;
    function.results = module_.functions[*target].results;
    function.parameters = module_.functions[*target].parameters;
    deferred_.code[*alias].alias_of = target;
  }

  Module& module_;
  Module::Deferred& deferred_;
  Source source_;
  ModuleScope scope_;
  DeclarationReader declarations_;
  std::vector<std::pair<std::string_view, std::string_view>> aliases_;
};

}  // namespace

void read_declarations(Module& module) { ModuleReader(module).read(); }

}  // namespace warpstep::ptx
