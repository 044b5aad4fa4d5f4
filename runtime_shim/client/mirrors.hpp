// Keeps registered bytes that cannot be shared with the device the same on both sides.
//
// Changes are carried across around each call that could tell, and by a thread in between. Every
// function needs the Lock.
#pragma once

#include "runtime_shim/wire/messages.hpp"

namespace warpstep::client {

/// `host` is where the client reaches the program's bytes, and `device` holds a copy of them.
void add_mirror(Address allocation, wire::Range host, std::byte* device);
void remove_mirrors(Address allocation);
[[nodiscard]] bool has_mirror_thread();

/// Gives the device what the host has changed.
void push_mirrors();
/// Gives the host what the device has changed.
void pull_mirrors();

}  // namespace warpstep::client
