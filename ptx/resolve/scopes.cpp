#include "ptx/resolve/scopes.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>

#include "ptx/limits.hpp"
#include "ptx/syntax/tokens.hpp"

namespace warpstep::ptx {
namespace {

using Kind = Operand::Kind;

constexpr auto kVectorSpecials =
    std::to_array<std::string_view>({"%tid", "%ntid", "%ctaid", "%nctaid", "%clusterid",
                                     "%nclusterid", "%cluster_ctaid", "%cluster_nctaid"});

/// How the names of the other special registers begin.
constexpr auto kScalarSpecials = std::to_array<std::string_view>({"%laneid",
                                                                  "%warpid",
                                                                  "%nwarpid",
                                                                  "%smid",
                                                                  "%nsmid",
                                                                  "%gridid",
                                                                  "%lanemask_",
                                                                  "%clock",
                                                                  "%pm",
                                                                  "%envreg",
                                                                  "%globaltimer",
                                                                  "%is_explicit_cluster",
                                                                  "%cluster_ctarank",
                                                                  "%cluster_nctarank",
                                                                  "%reserved_smem_offset_",
                                                                  "%total_smem_size",
                                                                  "%aggr_smem_size",
                                                                  "%dynamic_smem_size",
                                                                  "%current_graph_exec",
                                                                  "%locality_domain_",
                                                                  "%perctamemory"});

constexpr std::string_view kComponents = "xyzw";

std::size_t component_index(std::string_view suffix) {
  if (suffix.size() != 1) return std::string_view::npos;
  return std::min(kComponents.find(suffix), std::string_view("rgba").find(suffix));
}

bool is_video_selector(std::string_view suffix) {
  return suffix.size() > 1 && (suffix[0] == 'b' || suffix[0] == 'h') &&
         std::all_of(suffix.begin() + 1, suffix.end(), is_digit);
}

}  // namespace

Operand ModuleScope::resolve(std::string_view name) {
  const auto& symbols = module_.deferred().symbols;
  const auto found = symbols.find(name);
  if (found == symbols.end()) source_.fail(name, fmt::format("'{}' is not declared", name));
  return {.kind = Kind::symbol, .symbol = found->second};
}

const Variable* ModuleScope::variable(Symbol symbol) const {
  return symbol.kind == Symbol::Kind::module_variable ? &module_.variables[symbol.index] : nullptr;
}

BodyScopes::BodyScopes(const Module& module, const Function& function, const Source& source,
                       Body& body, NameStore& names)
    : module_scope_(module, source),
      function_(function),
      source_(source),
      body_(body),
      names_(names) {
  open();
  declare_signature(function.results, Symbol::Kind::result);
  declare_signature(function.parameters, Symbol::Kind::parameter);
}

void BodyScopes::declare_signature(const std::vector<Variable>& variables, Symbol::Kind kind) {
  for (std::uint32_t index = 0; index < variables.size(); ++index) {
    const Variable& variable = variables[index];
    const auto length = static_cast<std::uint32_t>(variable.size / size_of(variable.type));
    Operand meaning = variable.reg ? allocate(variable.name, {variable.type, length})
                                   : Operand{.kind = Kind::symbol, .symbol = {kind, index}};
    if (variable.name != "_") declare(variable.name, std::move(meaning), variable.name);
  }
}

void BodyScopes::declare(std::string_view name, Operand meaning, std::string_view place) {
  add(name, {std::move(meaning)}, place);
}

void BodyScopes::declare_registers(std::string_view name, RegisterShape shape,
                                   std::optional<std::uint32_t> count) {
  if (!count) {
    add(name, {.pending = shape}, name);
  } else if (!scopes_.back().ranges.emplace(name, Range{shape, *count}).second) {
    source_.fail(name, fmt::format("'{}<>' is declared twice in one scope", name));
  }
}

void BodyScopes::add(std::string_view name, Entry entry, std::string_view place) {
  if (!scopes_.back().entries.emplace(name, std::move(entry)).second) {
    source_.fail(place, fmt::format("'{}' is declared twice in one scope", name));
  }
}

BodyScopes::Entry* BodyScopes::find_in(Scope& scope, std::string_view name) {
  if (const auto found = scope.entries.find(name); found != scope.entries.end()) {
    return &found->second;
  }
  // The stem of a range may itself end in digits, so try each split.
  for (std::size_t split = name.size() - 1; split > 0 && is_digit(name[split]); --split) {
    std::uint32_t number = 0;
    if (std::from_chars(&name[split], name.data() + name.size(), number).ec != std::errc()) break;
    const auto range = scope.ranges.find(name.substr(0, split));
    if (range == scope.ranges.end() || number >= range->second.count) continue;
    if (name[split] == '0' && split + 1 != name.size()) continue;
    return &scope.entries.emplace(name, Entry{.pending = range->second.shape}).first->second;
  }
  return nullptr;
}

Operand BodyScopes::allocate(std::string_view name, RegisterShape shape) {
  if (body_.registers.size() >= kMaxNames) {
    source_.fail(name, fmt::format("this function is past the limit of {} registers", kMaxNames));
  }
  const auto scalar = [&](std::string register_name) {
    body_.registers.push_back({std::move(register_name), shape.type});
    return Operand{.kind = Kind::reg,
                   .index = static_cast<std::uint32_t>(body_.registers.size() - 1)};
  };
  if (shape.vector_length == 1) return scalar(std::string(name));
  Operand vector{.kind = Kind::vector};
  for (std::uint32_t element = 0; element < shape.vector_length; ++element) {
    vector.elements.push_back(scalar(fmt::format("{}.{}", name, "xyzw4567"[element])));
  }
  return vector;
}

Operand BodyScopes::select(Operand whole, std::string_view suffix) const {
  if (whole.kind == Kind::reg && is_video_selector(suffix)) {
    whole.name = suffix;
    return whole;
  }
  const std::size_t component = component_index(suffix);
  if (component >= whole.elements.size()) {
    source_.fail(suffix, fmt::format("this operand has no part '.{}'", suffix));
  }
  return whole.elements[component];
}

std::optional<Operand> BodyScopes::special(std::string_view name, std::string_view stem) {
  const bool is_vector = std::ranges::find(kVectorSpecials, stem) != kVectorSpecials.end();
  if (!is_vector) {
    const auto begins_name = [&](std::string_view start) { return name.starts_with(start); };
    if (std::ranges::none_of(kScalarSpecials, begins_name)) return std::nullopt;
    return Operand{.kind = Kind::special, .name = name};
  }
  const std::string_view suffix = name.substr(std::min(stem.size() + 1, name.size()));
  if (suffix == "x" || suffix == "y" || suffix == "z") {
    return Operand{.kind = Kind::special, .name = name};
  }
  Operand vector{.kind = Kind::vector};
  for (const char component : kComponents.substr(0, 3)) {
    const std::string& part = names_.emplace_back(fmt::format("{}.{}", stem, component));
    vector.elements.push_back({.kind = Kind::special, .name = part});
  }
  vector.elements.push_back({.kind = Kind::integer});
  return suffix.empty() ? vector : select(vector, suffix);
}

std::optional<std::uint32_t> BodyScopes::find_label(std::string_view name) const {
  for (auto scope = scopes_.rbegin(); scope != scopes_.rend(); ++scope) {
    const auto found = scope->entries.find(name);
    if (found != scope->entries.end() && found->second.meaning.kind == Kind::label) {
      return found->second.meaning.index;
    }
  }
  return std::nullopt;
}

Operand BodyScopes::resolve(std::string_view name) {
  const std::string_view stem = name.substr(0, name.find('.'));
  for (auto scope = scopes_.rbegin(); scope != scopes_.rend(); ++scope) {
    Entry* entry = find_in(*scope, stem);
    if (entry == nullptr) continue;
    if (entry->pending) *entry = {allocate(stem, *entry->pending)};
    if (stem.size() == name.size()) return entry->meaning;
    return select(entry->meaning, name.substr(stem.size() + 1));
  }
  if (auto operand = special(name, stem)) return std::move(*operand);
  return module_scope_.resolve(name);
}

const Variable* BodyScopes::variable(Symbol symbol) const {
  switch (symbol.kind) {
    case Symbol::Kind::body_variable:
      return &body_.variables[symbol.index];
    case Symbol::Kind::parameter:
      return &function_.parameters[symbol.index];
    case Symbol::Kind::result:
      return &function_.results[symbol.index];
    default:
      return module_scope_.variable(symbol);
  }
}

}  // namespace warpstep::ptx
