// Passes on what the program's own allocators say of their buffers. It is no CUDA call: it cannot
// fail, starts no session, and may come from a callback.
#pragma once

#include <cstdint>
#include <string>

#include "interpreter/base/pool_change.hpp"

namespace warpstep::client {

/// `caller` is the return address of the function that the program called. It takes the Lock.
void describe_pool(PoolChange::Kind kind, Address address, std::uint64_t size, const void* caller,
                   std::string name = {});

}  // namespace warpstep::client

/// The same for warpstep's Python modules. `kind` is a PoolChange::Kind.
extern "C" __attribute__((visibility("default"))) void warpstep_describe_pool(int kind,
                                                                              std::uint64_t address,
                                                                              std::uint64_t size);
