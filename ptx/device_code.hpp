// Finds the PTX in the containers that CUDA tools write.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "model/device_model.hpp"

namespace warpstep::ptx {

using Bytes = std::span<const std::byte>;

/// One entry of a fat binary, or a lone cubin or PTX text. It points into the caller's bytes.
struct CodeImage {
  enum class Kind : std::uint8_t { ptx, cubin, lto, tile, other };
  enum class Compression : std::uint8_t { none, zstd, lz4 };
  Kind kind = Kind::other;
  Compression compression = Compression::none;
  model::Target target;
  Bytes payload;
  std::uint64_t decompressed_size = 0;
  /// For PTX, what nvcc asks the driver to compile it with.
  std::string_view options;
};

/// The entries of one fat binary, a cubin or PTX text. Throws Error.
[[nodiscard]] std::vector<CodeImage> code_images(Bytes container);

struct ChosenPtx {
  std::string text;
  std::string_view options;
  /// Recovered from a cubin's debug section, so it has no line information.
  bool from_cubin = false;
};

/// The newest PTX that the GPU can run, else (unless `strict`) the nearest of the rest, else what a
/// -G or -lineinfo cubin keeps. Throws Error.
[[nodiscard]] std::optional<ChosenPtx> choose_ptx(std::span<const CodeImage> images,
                                                  const model::DeviceModel& gpu, bool strict);

}  // namespace warpstep::ptx
