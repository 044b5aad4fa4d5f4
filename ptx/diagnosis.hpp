// Why a build cannot be run or stepped, and the flag that mends it. `inspect`, the runtime and the
// debugger all use these words.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "ptx/device_code.hpp"
#include "ptx/module.hpp"

namespace warpstep::ptx {

enum class Problem : std::uint8_t {
  no_device_code,
  machine_code_only,
  lto_only,
  tile_kernels,
  /// All the PTX is newer than `--arch`, or specific to another GPU.
  other_architecture,
  stripped_runtime,
  /// The file named is the library itself.
  closed_library,
  no_line_information,
  /// The PTX came out of a cubin, which keeps it without lines.
  recovered_ptx,
  /// A -lineinfo build.
  no_variables,
  no_host_debug_information,
};

/// A few sentences on one line: what is wrong with `file`, and what to change for the
/// compiler that made it.
[[nodiscard]] std::string explain(Problem problem, std::string_view file);

/// Why `choose_ptx` found nothing among these images.
[[nodiscard]] Problem why_no_ptx(std::span<const CodeImage> images);

/// What keeps gdb from showing a module's source lines and variables, if anything.
[[nodiscard]] std::optional<Problem> stepping_problem(const Module& module, bool from_cubin);

/// Whether a path or soname is one of NVIDIA's closed libraries of kernels, such as cuBLAS.
[[nodiscard]] bool is_closed_library(std::string_view path);

}  // namespace warpstep::ptx
