#include "gdbstub/host/host_symbols.hpp"

#include <elfutils/libdwfl.h>
#include <spdlog/spdlog.h>
#include <sys/stat.h>

#include <functional>
#include <map>
#include <memory>

#include "ptx/demangle.hpp"

namespace warpstep::gdb {
namespace {

using Visitor = std::function<void(std::string_view name, MemoryRange place)>;

bool is_same_file(const char* first, const char* second) {
  struct stat a {};
  struct stat b {};
  return stat(first, &a) == 0 && stat(second, &b) == 0 && a.st_dev == b.st_dev &&
         a.st_ino == b.st_ino;
}

void visit_module(Dwfl_Module* module, const Visitor& visit) {
  const int count = dwfl_module_getsymtab(module);
  for (int index = 1; index < count; ++index) {
    GElf_Sym symbol;
    GElf_Addr address = 0;
    const char* name =
        dwfl_module_getsym_info(module, index, &symbol, &address, nullptr, nullptr, nullptr);
    if (name != nullptr && GELF_ST_TYPE(symbol.st_info) == STT_FUNC)
      visit(name, {address, symbol.st_size});
  }
}

/// The functions that one file of a process defines.
void visit_functions(pid_t process, const std::string& file, const Visitor& visit) {
  static constexpr Dwfl_Callbacks kCallbacks{
      .find_elf = dwfl_linux_proc_find_elf,
      .find_debuginfo = [](Dwfl_Module*, void**, const char*, Dwarf_Addr, const char*, const char*,
                           GElf_Word, char**) { return -1; }};
  const std::unique_ptr<Dwfl, decltype(&dwfl_end)> session(dwfl_begin(&kCallbacks), dwfl_end);
  if (!session || dwfl_linux_proc_report(session.get(), process) != 0) return;
  dwfl_report_end(session.get(), nullptr, nullptr);
  std::pair wanted{&file, &visit};
  dwfl_getmodules(
      session.get(),
      [](Dwfl_Module* module, void**, const char* name, Dwarf_Addr, void* argument) -> int {
        const auto& [path, visitor] = *static_cast<decltype(wanted)*>(argument);
        if (!is_same_file(name, path->c_str())) return DWARF_CB_OK;
        visit_module(module, *visitor);
        return DWARF_CB_ABORT;
      },
      &wanted, 0);
}

/// The two compilers mangle a name that is local to its file differently.
std::string plain_name(std::string_view linkage_name) {
  std::string name = ptx::short_name(linkage_name);
  const std::size_t scope_end = name.find("::");
  if (name.starts_with("_INTERNAL_") && scope_end != std::string::npos)
    name.erase(0, scope_end + 2);
  return name;
}

}  // namespace

void HostSymbols::add(pid_t process, const std::string& file, const LinkedModule& module,
                      const std::vector<Shadow>& shadows) {
  for (const Shadow& shadow : shadows) shadows_.emplace(&module, shadow);
  std::multimap<std::string, FunctionRef> kernels;
  for (const Unit& unit : module.units) {
    for (const FunctionRef& function : unit.functions) {
      if (function.function().is_kernel)
        kernels.emplace(plain_name(function.function().name), function);
    }
  }
  if (kernels.empty()) return;
  visit_functions(process, file, [&](std::string_view symbol, MemoryRange place) {
    for (auto [at, end] = kernels.equal_range(plain_name(symbol)); at != end; ++at) {
      twins_.emplace(&module, Twin{place, at->second});
    }
  });
}

void HostSymbols::remove(const LinkedModule& module) {
  twins_.erase(&module);
  shadows_.erase(&module);
}

std::vector<FunctionRef> HostSymbols::kernels_at(Address host) const {
  std::vector<FunctionRef> kernels;
  for (const auto& [module, twin] : twins_) {
    if (twin.host.holds(host)) kernels.push_back(twin.kernel);
  }
  return kernels;
}

Address HostSymbols::behind_shadow(Address host) const {
  std::map<int, const Shadow*> by_device;
  for (const auto& [module, shadow] : shadows_) {
    if (shadow.host.holds(host)) by_device.emplace(module->ordinal, &shadow);
  }
  if (by_device.empty()) return host;
  const auto [ordinal, shadow] = *by_device.begin();
  if (by_device.size() > 1 && explained_.insert(shadow->host.address).second) {
    spdlog::warn(
        "each device has its own copy of this variable, and in a host frame it means device {}'s; "
        "for another's, name it in a thread of that device",
        ordinal);
  }
  return shadow->device + (host - shadow->host.address);
}

}  // namespace warpstep::gdb
