// The `monitor` commands. script/commands.json names and describes them, for us and for gdb's
// script.
#pragma once

#include <string>
#include <string_view>

#include "gdbstub/target/controller.hpp"

namespace warpstep::gdb {

/// The text for gdb's console, which starts with "error: " if the command failed. `controller` is
/// null while the program has no device code.
[[nodiscard]] std::string run_command(std::string_view line, Settings& settings,
                                      Controller* controller,
                                      std::function<Address(Address)> behind_shadow);

/// The same for a question from the script.
[[nodiscard]] std::string run_query(std::string_view line, Settings& settings,
                                    Controller* controller);

}  // namespace warpstep::gdb
