#include "interpreter/instructions/instruction_set.hpp"
#include "interpreter/instructions/matrix/tables.hpp"

namespace warpstep {

std::vector<InstructionFamily> matrix_families() {
  return {{"Matrix products of a warp", matrix::warp_product_instructions()},
          {"Matrix loads and stores", matrix::move_instructions()},
          {"Loads and stores of wmma fragments", matrix::wmma_move_instructions()},
          {"Matrix products of a warpgroup", matrix::warpgroup_instructions()}};
}

}  // namespace warpstep
