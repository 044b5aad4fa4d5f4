// Finds the extent of the code that the API passes by a bare pointer. The service reads it.
#pragma once

#include <span>
#include <vector>

#include "runtime_shim/wire/messages.hpp"

namespace warpstep::client {

/// The most that a debugger could show of some code.
enum class Debuggability : std::uint8_t { none, ptx, source };

/// For a registered fat binary. It reads only the headers, since a library may have gigabytes.
[[nodiscard]] Debuggability debuggability_of(const void* image);

/// What is in a fat binary or its wrapper, a cubin, PTX text, or a linked image.
[[nodiscard]] wire::Code code_in(const void* image);
/// The same, where the size is known.
[[nodiscard]] wire::Code code_in(std::span<const std::byte> image);

[[nodiscard]] wire::Bytes read_file(const char& path);

/// What cuLinkComplete gives in place of a cubin. Programs cache these, so the format is fixed:
/// "WSLINK01", the size of the rest, the number of units, then each unit's size and bytes. Numbers
/// are 64-bit and little-endian.
[[nodiscard]] wire::Bytes linked_image(const std::vector<wire::Bytes>& units);

}  // namespace warpstep::client
