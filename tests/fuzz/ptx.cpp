#include "ptx/control_flow.hpp"
#include "ptx/debug_info.hpp"
#include "ptx/demangle.hpp"
#include "ptx/inlined_calls.hpp"
#include "tests/fuzz/target.hpp"

int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  using namespace warpstep::ptx;
  try {
    const auto module = Module::parse("fuzz.ptx", {data, size});
    static_cast<void>(module->address_taken_functions());
    for (std::uint32_t index = 0; index < module->functions.size(); ++index) {
      static_cast<void>(short_name(module->functions[index].name));
      static_cast<void>(brief_name(module->functions[index].name));
      if (!module->functions[index].is_defined) continue;
      static_cast<void>(control_flow(*module, index));
      static_cast<void>(function_variables(*module, index));
      static_cast<void>(inlined_calls(*module, index, 1));
    }
  } catch (const Error&) {
  }
  return 0;
}
