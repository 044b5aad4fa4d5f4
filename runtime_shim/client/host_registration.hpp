// Gives the device memory that the program already owns, at the same address, for cudaHostRegister.
//
// Whole private pages are replaced by a view of the device's copy. Two things cannot be replaced,
// and are mirrored instead: a shared mapping, whose file or other processes must see the writes,
// and the partial pages at the ends, which also hold stacks, heap headers and other threads' data.
#pragma once

#include "runtime_shim/client/host_mappings.hpp"
#include "runtime_shim/client/memory.hpp"

namespace warpstep::client {

Allocation& register_host_memory(wire::Range host, bool is_read_only);
/// Makes the pages the program's own again.
void stop_sharing(const Allocation& allocation);
/// The mappings that held its pages when it was registered.
[[nodiscard]] const std::vector<HostMapping>& registered_mappings(const Allocation& allocation);

}  // namespace warpstep::client
