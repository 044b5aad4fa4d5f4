// Fat binaries, cubins and host ELF files.
#include "ptx/inventory.hpp"
#include "ptx/machine_code/cubin.hpp"
#include "tests/fuzz/target.hpp"

int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  using namespace warpstep::ptx;
  try {
    static_cast<void>(take_inventory("fuzz", std::as_bytes(std::span(data, size)),
                                     warpstep::model::device_model(), false));
  } catch (const Error&) {
  }
  const Bytes file = std::as_bytes(std::span(data, size));
  try {
    // The kernel of the corpus's recursive.cubin.
    static_cast<void>(read_resources(file, "_Z6depthsPii"));
  } catch (const Error&) {
  }
  return 0;
}
