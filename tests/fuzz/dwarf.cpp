// The input is the bytes of the debug sections, with "<>" between them. The byte 0xfe stands for
// the address of a variable, and 0xfd for that of a function. The sections skip the text's parser,
// which has its own target and would take nearly all the time.
#include "ptx/debug_info.hpp"
#include "ptx/resolve/deferred.hpp"
#include "ptx/resolve/section.hpp"
#include "tests/fuzz/target.hpp"

namespace warpstep::ptx {
namespace {

Section section_of(std::string_view input) {
  Section section;
  for (const char byte : input) {
    if (byte != '\xfe' && byte != '\xfd') {
      section.bytes += byte;
      continue;
    }
    section.references.push_back({section.bytes.size(), byte == '\xfe' ? "v" : "begin"});
    section.bytes.append(sizeof(std::uint64_t), '\0');
  }
  return section;
}

void read(std::string_view input) {
  const auto module =
      Module::parse("fuzz.ptx", ".version 9.0 .target sm_90 .global .b8 v[8]; .entry k() {begin:}");
  for (const char* name :
       {".debug_abbrev", ".debug_info", ".debug_loc", ".debug_ranges", ".debug_str"}) {
    const std::string_view part = input.substr(0, input.find("<>"));
    input.remove_prefix(std::min(input.size(), part.size() + 2));
    module->deferred().sections[name].data.get([&] { return section_of(part); });
  }
  static_cast<void>(module_variables(*module));
  static_cast<void>(function_variables(*module, 0));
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
