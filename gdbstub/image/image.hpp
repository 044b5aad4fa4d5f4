// A module as an ELF file that gdb can read: symbols, lines, frames and variables.
#pragma once

#include <string>

#include "gdbstub/image/code_map.hpp"
#include "gdbstub/image/ptx_folder.hpp"
#include "gdbstub/options.hpp"

namespace warpstep::gdb {

/// Also completes the modules' entries in `code`: prologues, trees and variables.
[[nodiscard]] std::string build_image(CodeMap& code, const std::vector<ModuleCode*>& modules,
                                      const SourceOptions& options, PtxFolder& folder);

}  // namespace warpstep::gdb
