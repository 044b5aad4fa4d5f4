#include "interpreter/checks/shadow/variables.hpp"

#include <dwarf.h>

#include <utility>

#include "interpreter/memory/address_map.hpp"
#include "ptx/demangle.hpp"
#include "ptx/limits.hpp"

namespace warpstep::checks {
namespace {

using SymbolKind = ptx::Symbol::Kind;

/// Debug information only adds detail, so a module runs without it if it is damaged.
std::vector<ptx::SourceVariable> source_variables(const ptx::Module& module,
                                                  std::optional<std::uint32_t> function) {
  if (!module.is_debug) return {};
  try {
    return function ? ptx::function_variables(module, *function) : ptx::module_variables(module);
  } catch (const ptx::Error&) {
    return {};
  }
}

void take_shape(Object& object, const ptx::SourceVariable& source) {
  object.name = source.name;
  object.element_size = source.element_size;
  object.dimensions = source.dimensions;
}

void describe_shared(Object& object, const ptx::Variable& variable, const Program& program) {
  const auto is_among = [&](const std::vector<ptx::Variable>& variables) {
    return std::any_of(variables.begin(), variables.end(),
                       [&](const ptx::Variable& each) { return &each == &variable; });
  };
  for (const FunctionInfo& function : program.functions) {
    const ptx::Module& module = *function.definition.unit->ptx;
    if (function.body != nullptr && is_among(function.body->variables)) {
      return describe_variable(object, variable, module, function.definition.index);
    }
  }
  describe_variable(object, variable, *program.kernel.entry.unit->ptx, std::nullopt);
}

/// The size of what a parameter points to; 0 if it is no pointer, or one to arrays or to void.
std::uint64_t pointee_size(const ptx::DebugInfo& info, const ptx::dwarf::Entry& parameter) {
  const ptx::dwarf::Entry* type = &parameter;
  bool is_behind_pointer = false;
  for (unsigned steps = 0; steps < ptx::kMaxNesting; ++steps) {
    const auto* next = type->get<ptx::dwarf::Reference>(DW_AT_type);
    if (next == nullptr) break;
    type = &info.entries[next->entry];
    if (type->tag == DW_TAG_array_type) break;
    if (type->tag == DW_TAG_pointer_type) {
      if (std::exchange(is_behind_pointer, true)) return sizeof(Address);
    } else if (const auto* size = type->get<std::uint64_t>(DW_AT_byte_size)) {
      return is_behind_pointer ? *size : 0;
    }
  }
  return 0;
}

ArgumentName describe_parameter(const FunctionRef& kernel, std::size_t index) {
  ArgumentName argument{.number = index + 1};
  const ptx::Module& module = *kernel.unit->ptx;
  if (!module.is_debug) return argument;
  try {
    const ptx::DebugInfo& info = ptx::debug_info(module);
    const auto subprogram = info.subprograms.find(kernel.index);
    if (subprogram == info.subprograms.end()) return argument;
    for (const std::uint32_t child : info.entries[subprogram->second].children) {
      const ptx::dwarf::Entry& entry = info.entries[child];
      if (entry.tag != DW_TAG_formal_parameter || index-- != 0) continue;
      if (const auto* name = entry.get<std::string_view>(DW_AT_name)) argument.name = *name;
      argument.element_size = pointee_size(info, entry);
      break;
    }
    return argument;
  } catch (const ptx::Error&) {
    return argument;
  }
}

}  // namespace

void describe_variable(Object& object, const ptx::Variable& variable, const ptx::Module& module,
                       std::optional<std::uint32_t> function) {
  object.name = ptx::short_name(variable.name);
  object.alignment = variable.alignment;
  if (variable.size == ptx::size_of(variable.type)) object.dimensions.clear();
  for (const ptx::SourceVariable& source : source_variables(module, function)) {
    const bool in_body = source.symbol.kind == SymbolKind::body_variable && function;
    if (!in_body && source.symbol.kind != SymbolKind::module_variable) continue;
    const auto& variables = in_body ? module.body(*function).variables : module.variables;
    if (&variables[source.symbol.index] == &variable && source.offset == 0) {
      return take_shape(object, source);
    }
  }
}

std::vector<Object> shared_layout(const ProgramFacts& facts, std::uint32_t dynamic_bytes) {
  const Program& program = *facts.program;
  std::vector<Object> objects;
  if (facts.program->uses_reserved_shared) {
    objects.push_back({ptx::Space::shared, 0, kFirstSharedAddress, MemoryKind::internal});
  }
  Object dynamic{ptx::Space::shared, program.dynamic_shared_address, dynamic_bytes};
  for (const SharedVariable& shared : program.shared_variables) {
    if (shared.variable->size != 0) {
      objects.push_back({ptx::Space::shared, shared.address, shared.variable->size});
      describe_shared(objects.back(), *shared.variable, program);
    } else if (dynamic.name.empty()) {
      describe_shared(dynamic, *shared.variable, program);
    }
  }
  if (dynamic.size != 0 || !dynamic.name.empty()) objects.push_back(std::move(dynamic));
  return objects;
}

std::optional<Object> local_object(const Provenance& provenance) {
  const FunctionInfo& function = *provenance.function;
  const Lineage& lineage = provenance.lineage;
  if (!function.fixed_frame || lineage.symbol.kind != SymbolKind::body_variable ||
      function.body->variables[lineage.symbol.index].space != ptx::Space::local) {
    return std::nullopt;
  }
  Object object = object_in_frame(provenance);
  object.address += *function.fixed_frame;
  return object;
}

Object object_in_frame(const Provenance& provenance) {
  const FunctionInfo& function = *provenance.function;
  const Lineage& lineage = provenance.lineage;
  const Address start = function.variables[lineage.symbol.index].offset;
  Object object{ptx::Space::local, start, function.body->variables[lineage.symbol.index].size};
  if (lineage.kind != Lineage::Kind::member) return object;

  // Variables of different scopes may share their bytes.
  Span span;
  for (const ptx::SourceVariable& source :
       source_variables(*function.definition.unit->ptx, function.definition.index)) {
    if (source.symbol != lineage.symbol || lineage.offset - source.offset >= source.size) continue;
    span.cover(source.offset, source.size);
    take_shape(object, source);
    object.address = start + span.begin;
    object.size = span.end - span.begin;
  }
  return object;
}

std::optional<ArgumentName> argument_holding(const Launch& launch, Address address) {
  const ptx::Function& kernel = launch.kernel.entry.function();
  const std::vector<std::uint32_t> offsets = parameter_offsets(kernel);
  for (std::size_t index = 0; index < kernel.parameters.size(); ++index) {
    if (kernel.parameters[index].size == sizeof address &&
        offsets[index] + sizeof address <= launch.arguments.size() &&
        std::memcmp(&launch.arguments[offsets[index]], &address, sizeof address) == 0) {
      return describe_parameter(launch.kernel.entry, index);
    }
  }
  return std::nullopt;
}

}  // namespace warpstep::checks
