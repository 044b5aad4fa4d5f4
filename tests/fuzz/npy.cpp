#include "cli/launch/npy.hpp"

#include <cstdlib>

#include "cli/system/exit.hpp"
#include "tests/fuzz/target.hpp"

int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  try {
    if (warpstep::cli::array_data_offset({data, size}, "fuzz") > size) std::abort();
  } catch (const warpstep::cli::Refusal&) {
  }
  return 0;
}
