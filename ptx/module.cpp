#include "ptx/module.hpp"

#include <fmt/core.h>

#include <set>

#include "ptx/limits.hpp"
#include "ptx/resolve/deferred.hpp"
#include "ptx/resolve/readers.hpp"
#include "ptx/syntax/tokens.hpp"
#include "text/text.hpp"

namespace warpstep::ptx {
namespace {

/// Removes what editors and containers add: a byte-order mark, carriage returns and padding.
void clean(const std::string& name, std::string& text) {
  if (text.size() > kMaxModuleBytes) {
    throw Error(fmt::format("{}: {} bytes of PTX are past the limit of {}; split the module", name,
                            text.size(), kMaxModuleBytes));
  }
  if (text.starts_with("\xff\xfe") || text.starts_with("\xfe\xff")) {
    throw Error(fmt::format("{}: this file is UTF-16; save it as UTF-8", name));
  }
  text.erase(0, text.size() - without_byte_order_mark(text).size());
  text.erase(text.find_last_not_of('\0') + 1);
  if (text.find('\r') != std::string::npos) std::erase(text, '\r');
}

std::optional<std::uint32_t> find(const Module& module, std::string_view name, Symbol::Kind kind) {
  const auto& symbols = module.deferred().symbols;
  const auto found = symbols.find(name);
  if (found == symbols.end() || found->second.kind != kind) return std::nullopt;
  return found->second.index;
}

/// Apart from a call, a function's name can only stand last in a statement (`mov.u64 %rd1, f;`)
/// or in the initial value of a variable.
void find_named_functions(const Module& module, std::string_view body,
                          std::set<std::uint32_t>& found) {
  const auto note_name_before = [&](std::size_t end) {
    end = body.find_last_not_of(" \t\n", end - 1) + 1;
    std::size_t start = end;
    while (is_name_character(body[start - 1])) --start;
    if (start == end || body[start - 1] == '%') return;
    if (const auto function = module.find_function(body.substr(start, end - start))) {
      found.insert(*function);
    }
  };
  for (std::size_t at = 0; (at = body.find(';', at + 1)) != std::string_view::npos;) {
    note_name_before(at);
  }
  for (std::size_t at = 0; (at = body.find('=', at + 1)) != std::string_view::npos;) {
    while (++at < body.size() && body[at] != ';') {
      if (body[at] == ',' || body[at] == '}' || body[at] == ')') note_name_before(at);
    }
  }
}

}  // namespace

Module::Module() : deferred_(std::make_unique<Deferred>()) {}
Module::~Module() = default;

std::shared_ptr<const Module> Module::parse(std::string name, std::string text) {
  clean(name, text);
  const std::shared_ptr<Module> module(new Module);
  module->name = std::move(name);
  module->text = std::move(text);
  read_declarations(*module);
  return module;
}

const Body& Module::body(std::uint32_t function) const {
  function = deferred_->code.at(function).alias_of.value_or(function);
  if (!functions[function].is_defined) {
    const std::string_view missing = functions[function].name;
    Source(name, text).fail(missing, fmt::format("'{}' is declared but not defined", missing));
  }
  return deferred_->code[function].body.get([&] { return read_body(*this, function); });
}

const std::vector<std::uint32_t>& Module::address_taken_functions() const {
  return deferred_->address_taken.get([&] {
    std::set<std::uint32_t> found;
    for (const Variable& variable : variables) {
      for (const Relocation& relocation : variable.relocations) {
        if (relocation.symbol.kind == Symbol::Kind::function) found.insert(relocation.symbol.index);
      }
    }
    for (const Deferred::Code& code : deferred_->code)
      find_named_functions(*this, code.text, found);
    return std::vector(found.begin(), found.end());
  });
}

std::optional<std::uint32_t> Module::find_function(std::string_view function_name) const {
  return find(*this, function_name, Symbol::Kind::function);
}

std::optional<std::uint32_t> Module::find_variable(std::string_view variable_name) const {
  return find(*this, variable_name, Symbol::Kind::module_variable);
}

}  // namespace warpstep::ptx
