// Copies. Pageable memory travels through the channel, in pieces.
#pragma once

#include "runtime_shim/client/operation.hpp"

namespace warpstep::client {

/// The bytes from a box's first to its last.
[[nodiscard]] std::uint64_t span_of(const wire::Place& place, const wire::Extent& extent);

/// Whether it writes bytes that it reads for another place. Copying a box onto itself is harmless.
[[nodiscard]] bool overlaps_itself(const CopyOp& copy);

/// On return, a pageable source has been read and a pageable destination has been written.
void transfer(Queue& queue, const CopyOp& copy);

}  // namespace warpstep::client
