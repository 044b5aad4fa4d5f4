// Copies, fills and exchanges as a timeline keeps them: with no buffer on the host's side.
#pragma once

#include "interpreter/state/work.hpp"
#include "interpreter/timeline/footprint.hpp"
#include "interpreter/timeline/store.hpp"

namespace warpstep::timeline {

/// Stands for the host's buffer in a bare copy.
[[nodiscard]] std::byte* no_buffer();

/// What the work reads or writes in device memory; a box from its first byte to its last.
[[nodiscard]] std::vector<Range> ranges_of(const Work& work, AccessKind kind);
/// Exactly the parts of a range that it reads or writes.
[[nodiscard]] std::vector<Range> parts_touched(const Work& work, AccessKind kind, Range range);
/// The bytes that it brings from the host, if any.
[[nodiscard]] std::span<const std::byte> upload_of(const Work& work);
/// The size of its buffer on the host's side, in either direction.
[[nodiscard]] std::uint64_t buffer_size(const Work& work);
[[nodiscard]] bool is_download(const Work& work);

/// The same work without that buffer.
[[nodiscard]] std::shared_ptr<const Work> bare(std::shared_ptr<const Work> work);
/// Bare work with a new buffer, which starts with `upload` and goes on with zeros.
[[nodiscard]] Work with_buffer(Work work, const Payload& upload);

}  // namespace warpstep::timeline
