// The input is the bytes of the debug sections, with "<>" between them. The byte 0xfe stands for
// the address of a variable, and 0xfd down to 0xfa for labels in a function. The sections skip the
// text's parser, which has its own target and would take nearly all the time.
#include "gdbstub/symbols/mending.hpp"
#include "gdbstub/symbols/variables.hpp"
#include "ptx/debug_info.hpp"
#include "ptx/resolve/deferred.hpp"
#include "ptx/resolve/section.hpp"
#include "tests/fuzz/target.hpp"

namespace warpstep::ptx {
namespace {

constexpr std::array<std::string_view, 5> kLabels{"v", "begin", "loop", "join", "end"};
constexpr std::string_view kText = R"(.version 9.0 .target sm_90 .global .b8 v[8];
.entry k(.param .u32 a) { .reg .b32 %r<4>; .reg .pred %p;
begin: ld.param.u32 %r0, [a]; mov.u32 %r1, %r0; bra loop;
loop: mov.u32 %r2, %r1; add.u32 %r3, %r2, 1; mov.u32 %r1, %r3; @%p bra loop;
join: ret; end: })";

Section section_of(std::string_view input) {
  Section section;
  for (const char byte : input) {
    const std::size_t label = 0xfeU - static_cast<unsigned char>(byte);
    if (label >= kLabels.size()) {
      section.bytes += byte;
      continue;
    }
    section.references.push_back({section.bytes.size(), kLabels[label]});
    section.bytes.append(sizeof(std::uint64_t), '\0');
  }
  return section;
}

void read(std::string_view input) {
  const auto module = Module::parse("fuzz.ptx", std::string(kText));
  for (const char* name :
       {".debug_abbrev", ".debug_info", ".debug_loc", ".debug_ranges", ".debug_str"}) {
    const std::string_view part = input.substr(0, input.find("<>"));
    input.remove_prefix(std::min(input.size(), part.size() + 2));
    module->deferred().sections[name].data.get([&] { return section_of(part); });
  }
  static_cast<void>(module_variables(*module));
  static_cast<void>(function_variables(*module, 0));

  const std::optional<gdb::SourceTexts::Files> no_files{std::in_place};
  gdb::SourceTexts texts(no_files);
  gdb::Tree tree(*module);
  gdb::mend(tree, texts);
  for (const auto& [function, entry] : tree.info.subprograms) {
    static_cast<void>(gdb::find_variables(tree, function, entry, texts));
  }
}

}  // namespace
}  // namespace warpstep::ptx

int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  try {
    warpstep::ptx::read({data, size});
  } catch (const warpstep::ptx::Error&) {
  }
  return 0;
}
