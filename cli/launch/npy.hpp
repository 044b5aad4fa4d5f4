// NumPy's .npy files.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace warpstep::cli {

/// In either case of letters.
[[nodiscard]] bool has_extension(std::string_view path, std::string_view extension);

/// Where a file's numbers begin: 0 for raw bytes. Throws a Refusal, which names `name`, for a file
/// that NumPy's name or start marks, unless it is one whole array of little-endian numbers in index
/// order.
[[nodiscard]] std::size_t array_data_offset(std::string_view file, const std::string& name);

/// What goes in front of the bytes of an array. `type` is as NumPy writes it: "<f4".
[[nodiscard]] std::string npy_header(std::string_view type,
                                     const std::vector<std::uint64_t>& shape);

}  // namespace warpstep::cli
