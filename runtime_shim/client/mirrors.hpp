// Keeps registered bytes that cannot be shared with the device the same on both sides.
//
// Changes are carried across around each call that could tell. In between a thread does it: now and
// then, and whenever the service asks (service/mirror_order.hpp).
#pragma once

#include "runtime_shim/wire/messages.hpp"

namespace warpstep::client {

struct MirroredBytes {
  /// The registration that they belong to.
  Address allocation = 0;
  /// Where the program and its kernels have them.
  wire::Range range;
  /// Where the client reaches the program's bytes, and the device's copy of them.
  std::byte* host = nullptr;
  std::byte* device = nullptr;
};

// These need the Lock.

void add_mirror(const MirroredBytes& bytes);
void remove_mirrors(Address allocation);
/// Gives the device what the host has changed.
void push_mirrors();
/// Gives the host what the device has changed.
void pull_mirrors();

// These are for signal handlers too.

/// Both ways.
void exchange_mirrors(wire::Range range);
/// Whether this thread is in the midst of any of the above.
[[nodiscard]] bool is_mirroring();
/// For the child of a fork, which another thread may have left the lock held in.
void reset_mirror_lock();

}  // namespace warpstep::client
