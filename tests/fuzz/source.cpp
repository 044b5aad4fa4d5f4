// The input is a source file, in which the debugger looks for assignments and template parameters.
// Each of its lines also counts as a breakpoint's condition, and as a demangled name.
#include "gdbstub/conditions/syntax.hpp"
#include "gdbstub/symbols/assignments.hpp"
#include "gdbstub/symbols/names.hpp"
#include "gdbstub/symbols/source_files.hpp"
#include "gdbstub/symbols/templates.hpp"
#include "tests/fuzz/target.hpp"
#include "text/text.hpp"

int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  using namespace warpstep::gdb;
  const std::string_view text(data, size);
  const std::optional<SourceTexts::Files> files = SourceTexts::Files{{"own", std::string(text)}};
  SourceTexts texts(files);
  const Tokens cxx = texts.tokens("own", Language::cxx);
  const std::vector<SourceToken> python = tokenize(text, Language::python);
  std::uint32_t number = 0;
  for (const std::string_view line : warpstep::split(text, '\n')) {
    static_cast<void>(find_assignments(cxx, "x", ++number, false));
    static_cast<void>(find_assignments(cxx, "x", number, true));
    static_cast<void>(find_python_assignments(python, "x", number, number));
    static_cast<void>(bind_template_parameters(cxx, number, {"A<int, 2>", "f<B<char> >"}));
    static_cast<void>(bind_template_parameters(cxx, number, split_scopes(line)));
    static_cast<void>(parameter_types(line));
    static_cast<void>(unqualified(line));
    static_cast<void>(parse_condition(line));
  }
  return 0;
}
