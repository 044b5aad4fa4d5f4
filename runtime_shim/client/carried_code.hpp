// A cubin that carries the PTX it was made from, and is still the same cubin to any ELF reader.
//
// Programs cache these, so the format is fixed: the cubin, a linked image (see code_image.hpp), the
// image's offset as 64 bits, "WSCUBIN1", and the section headers, moved here so that the file's
// extent still follows from its header.
#pragma once

#include <span>

#include "runtime_shim/wire/encoding.hpp"

namespace warpstep::client {

/// Anything but a cubin is returned as it is.
[[nodiscard]] wire::Bytes with_carried_code(wire::Bytes cubin, std::span<const std::byte> image);

/// The linked image in a cubin, or else `file` itself.
[[nodiscard]] std::span<const std::byte> carried_code_or_same(std::span<const std::byte> file);

}  // namespace warpstep::client
