#include "interpreter/instructions/async/tables.hpp"
#include "interpreter/instructions/instruction_set.hpp"

namespace warpstep {

std::vector<InstructionFamily> async_families() {
  return {{"Asynchronous barriers", async::mbarrier_instructions()},
          {"Asynchronous copies", async::copy_instructions()},
          {"Tensor copies", async::tensor_instructions()},
          {"Tensor maps", async::tensor_map_instructions()},
          {"Cluster launch control", async::launch_control_instructions()}};
}

}  // namespace warpstep
