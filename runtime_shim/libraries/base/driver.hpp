// What the stand-ins ask of the driver's public API.
#pragma once

#include <cstddef>
#include <cstdint>

namespace warpstep::libraries {

using Address = std::uint64_t;
using Stream = struct OpaqueStream*;

/// As the runtime does, gives a thread that has no context the primary one of the first device.
void ensure_context();
void synchronize(Stream stream);
/// That of the thread's device.
[[nodiscard]] int major_capability();

enum class Reach : std::uint8_t { host_only, device_only, both };
[[nodiscard]] Reach reach_of(Address address);

struct Lines {
  Address address = 0;
  std::size_t pitch = 0;
};

/// Waits unless a stream is given. Either side may be on the host.
void copy_lines(Lines from, Lines to, std::size_t bytes, std::size_t count, const Stream* stream);

}  // namespace warpstep::libraries
