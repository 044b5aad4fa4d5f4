#include "runtime_shim/service/host_frames.hpp"

#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <fcntl.h>

#include <algorithm>
#include <cstdlib>
#include <span>

#include "ptx/demangle.hpp"
#include "text/text.hpp"

namespace warpstep::service {
namespace {

std::string text_of(const char* text) { return text != nullptr ? text : ""; }

Dwarf_Word number_of(Dwarf_Die& entry, unsigned name) {
  Dwarf_Attribute attribute;
  Dwarf_Word value = 0;
  dwarf_formudata(dwarf_attr(&entry, name, &attribute), &value);
  return value;
}

std::string name_of(Dwarf_Die& function) {
  Dwarf_Attribute attribute;
  const char* linkage =
      dwarf_formstring(dwarf_attr_integrate(&function, DW_AT_linkage_name, &attribute));
  return linkage != nullptr ? ptx::demangle(linkage) : text_of(dwarf_diename(&function));
}

/// Searches each unit's ranges, since clang writes no index of them.
bool find_unit(Dwarf* dwarf, Dwarf_Addr address, Dwarf_Die& unit) {
  Dwarf_CU* at = nullptr;
  while (dwarf_get_units(dwarf, at, &at, nullptr, nullptr, &unit, nullptr) == 0) {
    if (dwarf_haspc(&unit, address) == 1) return true;
  }
  return false;
}

/// Adds the functions that hold `address`, outermost first.
void find_functions(Dwarf_Die& parent, Dwarf_Addr address, std::vector<Dwarf_Die>& functions) {
  Dwarf_Die child;
  for (int status = dwarf_child(&parent, &child); status == 0;
       status = dwarf_siblingof(&child, &child)) {
    const int tag = dwarf_tag(&child);
    const bool holds = dwarf_haspc(&child, address) == 1;
    if (holds && (tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine)) {
      functions.push_back(child);
    }
    if (holds || tag == DW_TAG_namespace) find_functions(child, address, functions);
    if (holds) return;
  }
}

/// Each inlined call's place, from the inside out, after `place` itself.
std::vector<SourcePlace> with_inlined_calls(SourcePlace place, Dwarf_Die& unit,
                                            Dwarf_Addr address) {
  std::vector<Dwarf_Die> functions;
  find_functions(unit, address, functions);
  Dwarf_Files* files = nullptr;
  dwarf_getsrcfiles(&unit, &files, nullptr);
  std::vector<SourcePlace> places;
  for (; functions.size() > 1; functions.pop_back()) {
    Dwarf_Die& inlined = functions.back();
    places.push_back({place.file, place.line, 0, name_of(inlined)});
    place.file =
        text_of(dwarf_filesrc(files, number_of(inlined, DW_AT_call_file), nullptr, nullptr));
    place.line = static_cast<std::uint32_t>(number_of(inlined, DW_AT_call_line));
  }
  places.push_back(std::move(place));
  return places;
}

bool is_launch_stub(const SourcePlace& place) {
  return place.function.find("__device_stub_") != std::string::npos;
}

/// "3sum" for "void ns::sum<int>(int*)": how its name appears within a mangled one.
std::string mangled_identifier(std::string function) {
  constexpr std::string_view kAnonymous = "(anonymous namespace)";
  if (const auto at = function.find(kAnonymous); at != std::string::npos) {
    function.erase(0, at + kAnonymous.size());
  }
  function.resize(std::min(function.find_first_of("<("), function.size()));
  function.erase(0, function.find_last_of(": ") + 1);
  return std::to_string(function.size()) + function;
}

void drop_launch_stubs(std::vector<SourcePlace>& places) {
  auto user = std::find_if(places.rbegin(), places.rend(), is_launch_stub).base();
  if (user == places.end()) return;
  // nvcc also gives each kernel a host function of the same name, which calls the stub.
  const std::string name = mangled_identifier(user->function);
  const auto names_it = [&](const SourcePlace& stub) {
    return is_launch_stub(stub) && stub.function.find(name) != std::string::npos;
  };
  if (user + 1 != places.end() && std::any_of(places.begin(), user, names_it)) ++user;
  places.erase(places.begin(), user);
}

/// warpstep's own libraries; and under Python, ctypes and PyTorch's, which take seconds to read.
bool is_plumbing(std::string_view object, bool is_under_python) {
  return object.empty() || has_any(object, {"/lib/warpstep/"}) ||
         (is_under_python && has_any(object, {"/lib-dynload/", "/libtorch", "/libc10"}));
}

Descriptor open_object(const std::string& path) {
  return Descriptor(open(path.c_str(), O_RDONLY | O_CLOEXEC));
}

/// Only the files on this disk: the standard search would also ask a debuginfod server.
constexpr Dwfl_Callbacks kCallbacks{.find_elf = dwfl_linux_proc_find_elf,
                                    .find_debuginfo = [](auto...) { return -1; },
                                    .section_address = dwfl_offline_section_address};

}  // namespace

Address past_prologue(pid_t process, Address function) {
  const std::unique_ptr<Dwfl, void (*)(Dwfl*)> session(dwfl_begin(&kCallbacks), dwfl_end);
  if (!session || dwfl_linux_proc_report(session.get(), process) != 0) return function;
  dwfl_report_end(session.get(), nullptr, nullptr);
  Dwarf_Addr bias = 0;
  Dwarf* dwarf = dwfl_addrdwarf(session.get(), function, &bias);
  Dwarf_Die unit;
  Dwarf_Lines* rows = nullptr;
  std::size_t count = 0;
  if (dwarf == nullptr || !find_unit(dwarf, function - bias, unit) ||
      dwarf_getsrclines(&unit, &rows, &count) != 0) {
    return function;
  }
  // As gdb does, take the function's second row in the table of lines.
  bool has_begun = false;
  for (std::size_t index = 0; index < count; ++index) {
    Dwarf_Line* row = dwarf_onesrcline(rows, index);
    Dwarf_Addr address = 0;
    bool is_end = false;
    dwarf_lineaddr(row, &address);
    dwarf_lineendsequence(row, &is_end);
    if (has_begun) return is_end ? function : address + bias;
    has_begun = !is_end && address + bias == function;
  }
  return function;
}

class HostFrames::Object {
 public:
  Object(std::string path, const Descriptor& file) : path_(std::move(path)) {
    session_.reset(dwfl_begin(&kCallbacks));
    if (file) {
      module_ = dwfl_report_elf(session_.get(), path_.c_str(), path_.c_str(),
                                fcntl(file.get(), F_DUPFD_CLOEXEC, 0), 0, true);
    }
    dwfl_report_end(session_.get(), nullptr, nullptr);
  }

  std::vector<SourcePlace> places_at(Dwarf_Addr address) {
    SourcePlace place{path_};
    if (module_ == nullptr) return {place};
    place.function = ptx::demangle(text_of(dwfl_module_addrname(module_, address)));
    Dwarf_Addr bias = 0;
    Dwarf* dwarf = dwfl_module_getdwarf(module_, &bias);
    Dwarf_Die unit;
    if (dwarf == nullptr || !find_unit(dwarf, address - bias, unit)) return {place};
    Dwarf_Line* row = dwarf_getsrc_die(&unit, address - bias);
    int line = 0;
    if (dwarf_lineno(row, &line) != 0) return {place};
    place.file = text_of(dwarf_linesrc(row, nullptr, nullptr));
    place.line = static_cast<std::uint32_t>(line);
    return with_inlined_calls(std::move(place), unit, address - bias);
  }

 private:
  std::string path_;
  std::unique_ptr<Dwfl, void (*)(Dwfl*)> session_{nullptr, dwfl_end};
  Dwfl_Module* module_ = nullptr;
};

HostFrames::HostFrames(pid_t process, std::string executable) : executable_(std::move(executable)) {
  files_[executable_] = open_object("/proc/" + std::to_string(process) + "/exe");
}

HostFrames::~HostFrames() = default;

void HostFrames::define(wire::DefineSite site) {
  for (wire::Frame& frame : site.frames) {
    if (frame.object == "/proc/self/exe") frame.object = executable_;
    if (!files_.contains(frame.object)) files_[frame.object] = open_object(frame.object);
  }
  sites_.push_back(std::move(site));
}

std::string_view HostFrames::caller(HostSite site) const {
  if (site == 0 || site > sites_.size() || sites_[site - 1].frames.empty()) return {};
  return sites_[site - 1].frames.front().object;
}

std::vector<SourcePlace> HostFrames::resolve(HostSite site) {
  std::vector<SourcePlace> places;
  if (site == 0 || site > sites_.size()) return places;
  const auto& [stand_in, native, script] = sites_[site - 1];
  for (const wire::Frame& frame : native) {
    if (is_plumbing(frame.object, !script.empty())) continue;
    std::unique_ptr<Object>& object = objects_[frame.object];
    if (!object) object = std::make_unique<Object>(frame.object, files_[frame.object]);
    for (SourcePlace& place : object->places_at(frame.address)) places.push_back(std::move(place));
    if (places.back().function == "main") break;
  }
  drop_launch_stubs(places);
  if (!script.empty()) std::erase_if(places, [](const auto& place) { return place.line == 0; });
  for (const auto& [file, function, line] : script) places.push_back({file, line, 0, function});
  if (!stand_in.empty()) places.insert(places.begin(), {std::string(kStandInFile), 0, 0, stand_in});
  return places;
}

}  // namespace warpstep::service
