// The input is a capture, or what one holds before compression: a checksum would otherwise hide
// the manifest from every mutation.
#include "cli/capture/capture.hpp"

#include <zstd.h>

#include "cli/system/exit.hpp"
#include "tests/fuzz/target.hpp"
#include "text/text.hpp"

namespace {

/// A record is the input up to a NUL, and its blobs follow. In a whole run, a byte of 1 ends those.
std::string packed(std::string_view input) {
  const bool is_run = input.starts_with(R"({"record")");
  std::string content;
  for (const std::string_view part : is_run ? warpstep::split(input, '\1') : std::vector{input}) {
    const std::uint64_t size = std::min(part.find('\0'), part.size());
    content.append(reinterpret_cast<const char*>(&size), sizeof size);
    content += std::string(part).erase(size, 1);
  }
  std::string frame(ZSTD_compressBound(content.size()), '\0');
  frame.resize(ZSTD_compress(frame.data(), frame.size(), content.data(), content.size(), -5));
  return std::string(is_run ? "\x89WSCAP\r\n\2\0\0\0" : "\x89WSCAP\r\n\1\0\0\0", 12) + frame;
}

}  // namespace

int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  using namespace warpstep::cli;
  const std::string input(data, size);
  try {
    static_cast<void>(decode_capture(looks_like_capture(input) ? input : packed(input), "fuzz"));
  } catch (const Refusal&) {
  }
  return 0;
}
