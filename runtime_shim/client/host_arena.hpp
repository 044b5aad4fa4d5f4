// Where the program has its views of pinned and managed memory.
#pragma once

#include "runtime_shim/wire/messages.hpp"

namespace warpstep::client {

/// 0 if the service may choose, which makes addresses repeat. Under ThreadSanitizer its arena is
/// taken, and this reserves a place instead.
[[nodiscard]] Address place_for_view(std::uint64_t size);
void map_view(wire::Range pages, std::uint64_t file_offset);

}  // namespace warpstep::client
