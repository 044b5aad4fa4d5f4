// The signals that guards raise. Each runs one instruction, or one system call, with its pages
// open.
//
// The program never sees them: its own actions for these signals are kept here, and get the rest.
#pragma once

#include <cstdint>

namespace warpstep::client {

void install_guard_handlers();
/// For the child of a fork, which gets the program's own.
void remove_guard_handlers();
/// For a page that may be borrowed later: a thread that waits on a futex there must not hold it
/// open.
void expect_borrowing(std::uint64_t page);

}  // namespace warpstep::client
