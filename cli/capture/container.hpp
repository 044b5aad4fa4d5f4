// What all captures have around their content: a signature, a version, and one zstd frame with a
// checksum. The content is records, each its size in 8 bytes and JSON, and the blobs that they
// name.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "cli/system/files.hpp"

namespace warpstep::cli {

/// As in PNG, the odd bytes show when a transfer has treated the file as text.
inline constexpr std::string_view kCaptureSignature = "\x89WSCAP\r\n";
/// All of a capture's content.
inline constexpr std::uint64_t kMaxCaptureBytes = std::uint64_t{4} << 30;
inline constexpr std::uint32_t kLaunchVersion = 1;
inline constexpr std::uint32_t kRunVersion = 2;

/// Whether a file starts like a capture of any version, or like a piece of one.
[[nodiscard]] bool looks_like_capture(std::string_view file);

/// Throws Refusal once the content is too large.
class Packer {
 public:
  Packer(std::uint32_t version, const Sink& sink);
  Packer(const Packer&) = delete;
  Packer& operator=(const Packer&) = delete;
  ~Packer();

  void add_record(std::string_view json);
  void add(std::string_view bytes);
  void finish();

 private:
  struct Stream;
  std::unique_ptr<Stream> stream_;
};

/// Memory grows with what the frame really holds, never with what the file claims. Throws Refusal.
class Unpacker {
 public:
  explicit Unpacker(std::string_view file);
  Unpacker(const Unpacker&) = delete;
  Unpacker& operator=(const Unpacker&) = delete;
  ~Unpacker();

  /// 0 if the header is wrong.
  [[nodiscard]] std::uint32_t version() const { return version_; }
  [[nodiscard]] std::string take_record();
  [[nodiscard]] std::string take(std::uint64_t size);
  /// Reaching the frame's end is what tests its checksum.
  void finish();

 private:
  struct Stream;
  std::uint32_t version_ = 0;
  std::unique_ptr<Stream> stream_;
};

}  // namespace warpstep::cli
