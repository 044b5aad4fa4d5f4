// Which products a GPU takes.
#pragma once

#include "interpreter/instructions/tensor_memory/product.hpp"

namespace warpstep::tmem {

/// Why this instruction descriptor does not suit the statement, as the end of a sentence.
/// `capability` is the GPU's: 100 for sm_100.
[[nodiscard]] std::optional<std::string> problem_with(const InstructionDescriptor& shape,
                                                      const ProductForm& form, unsigned capability);

/// The same for the shared memory descriptor of one of its factors.
[[nodiscard]] std::optional<std::string> problem_with(const SharedRows& rows);

}  // namespace warpstep::tmem
