#pragma once

#include "gdbstub/commands/call.hpp"
#include "interpreter/instructions/tensor_memory/pipeline.hpp"

namespace warpstep::gdb {

/// Those that the block's own threads have issued, oldest first.
[[nodiscard]] std::vector<tmem::TaskUnderWay> tasks_of(Device& device, Block& block);

std::string tensor_command(const Call& call);
std::string descriptor_command(const Call& call);

}  // namespace warpstep::gdb
