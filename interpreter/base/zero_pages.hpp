#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

namespace warpstep {

/// Pages that take memory only once they are written. Throws std::bad_alloc.
[[nodiscard]] std::shared_ptr<std::byte> zero_pages(std::uint64_t size);

}  // namespace warpstep
