// The signals that guards raise. Each runs one instruction, or one system call, with its pages
// open.
//
// The program never sees them: its own actions for these signals are kept here, and get the rest.
#pragma once

namespace warpstep::client {

void install_guard_handlers();
/// For the child of a fork, which gets the program's own.
void remove_guard_handlers();

}  // namespace warpstep::client
