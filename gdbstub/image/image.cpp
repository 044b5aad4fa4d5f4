#include "gdbstub/image/image.hpp"

#include <dwarf.h>
#include <spdlog/spdlog.h>

#include "gdbstub/image/entries.hpp"
#include "gdbstub/symbols/mending.hpp"

namespace warpstep::gdb {
namespace {

/// gdb sets a breakpoint here to catch exceptions while it steers a thread.
constexpr std::string_view kSteeringMarker = "_Unwind_DebugHook";
/// Before version 13, gdb trusts a line table for a prologue's end only if the producer starts so.
constexpr std::string_view kProducer = "clang or nvcc, through warpstep";

/// Where each of the module's files is now. One that was not carried along is empty.
std::map<std::string, std::string> unpack(const ptx::Module& module,
                                          const std::map<std::string, std::string>& carried,
                                          PtxFolder& folder) {
  std::map<std::string, std::string> moved;
  for (const auto& entry : module.files) {
    const std::string& path = entry.second;
    const auto found = carried.find(path);
    if (!moved.contains(path))
      moved[path] = folder.store(path, found != carried.end() ? found->second : "");
  }
  return moved;
}

UnitFiles files_of(const ptx::Module& module, const SourceOptions& options, PtxFolder& folder) {
  const bool shows_source = options.view == Source::cuda && !module.files.empty();
  if (shows_source && !options.carried_files) return {module, {}};
  try {
    if (shows_source) return {module, unpack(module, *options.carried_files, folder)};
    if (options.carried_files) return UnitFiles(folder.store(module.name + ".ptx", module.text));
    return UnitFiles(folder.path_for(module));
  } catch (const std::system_error& error) {
    spdlog::warn("gdb will not be able to list the code of {}: {}", module.name, error.what());
    return UnitFiles(module.name + ".ptx");
  }
}

void read_source_entries(UnitCode& unit, SourceTexts& texts) {
  try {
    auto tree = std::make_shared<Tree>(*unit.unit->ptx);
    mend(*tree, texts);
    unit.tree = tree;
  } catch (const ptx::Error& error) {
    spdlog::warn("gdb will show PTX registers in place of variables: {}", error.what());
    return;
  }
  for (FunctionCode* function : unit.functions) {
    const auto found = unit.tree->info.subprograms.find(function->definition.index);
    if (found == unit.tree->info.subprograms.end()) continue;
    function->tree = unit.tree.get();
    function->entry = found->second;
    function->variables = find_variables(*unit.tree, found->first, found->second, texts);
  }
}

std::vector<ElfContents::Region> symbols_of(const std::vector<ModuleCode*>& modules) {
  ElfContents::Region code{".text", true};
  ElfContents::Region pointers{".text.pointers", true};
  ElfContents::Region tables{".bss"};
  if (!modules.empty()) {
    code.symbols.push_back(
        {std::string(kSteeringMarker), modules.front()->steering_marker, kStatementSize});
  }
  for (const UnitCode* each : units_of(modules)) {
    const UnitCode& unit = *each;
    for (const FunctionCode* function : unit.functions) {
      const std::string_view name = function->definition.function().name;
      code.symbols.push_back(
          {std::string(name), function->address, function->end() - function->address});
      pointers.symbols.push_back(
          {pointer_symbol(name), function->definition.address(), kFunctionSpacing});
    }
    // gdb tells an object's dynamic type by the symbol of its virtual table.
    for (const VariableRef& definition : unit.unit->variables) {
      const ptx::Variable& variable = definition.variable();
      if (definition.unit != unit.unit || !variable.name.starts_with("_ZTV") ||
          definition.address() == 0)
        continue;
      tables.symbols.push_back({std::string(variable.name), definition.address(), variable.size});
    }
  }
  return {std::move(code), std::move(pointers), std::move(tables)};
}

}  // namespace

std::string build_image(CodeMap& code, const std::vector<ModuleCode*>& modules,
                        const SourceOptions& options, PtxFolder& folder) {
  ElfContents elf{symbols_of(modules)};
  SourceTexts texts(options.carried_files);
  DwarfWriter dwarf;
  std::string lines;
  for (UnitCode* each : units_of(modules)) {
    UnitCode& unit = *each;
    const UnitFiles files = files_of(*unit.unit->ptx, options, folder);
    if (!files.shows_ptx()) {
      for (FunctionCode* function : unit.functions) {
        function->prologue_end = function->address_of(first_source_statement(*function->body));
      }
      read_source_entries(unit, texts);
    }
    dwarf.begin_unit({unit.begin, unit.end});
    dwarf.text(DW_AT_producer, kProducer).number(DW_AT_language, DW_LANG_C_plus_plus);
    dwarf.text(DW_AT_name, files.paths().front()).section_offset(DW_AT_stmt_list, lines.size());
    const UnitWriter writer{dwarf, code, unit, files};
    if (unit.tree) write_source_entries(writer);
    write_ptx_entries(writer);
    dwarf.end_unit();
    lines += line_table(unit, files);
  }
  elf.sections = dwarf.sections();
  elf.sections.push_back({".debug_line", std::move(lines)});
  elf.sections.push_back({".debug_frame", frame_table(units_of(modules))});
  return write_elf(elf);
}

}  // namespace warpstep::gdb
