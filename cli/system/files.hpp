// Whole files. Every failure is a Refusal that names the file.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "runtime_shim/service/descriptor.hpp"

namespace warpstep::cli {

using service::Descriptor;

struct Pipe {
  /// Throws Refusal.
  Pipe();

  Descriptor reader;
  Descriptor writer;
};

/// For whole messages, in both directions. Throws Refusal.
[[nodiscard]] std::array<Descriptor, 2> socket_pair();

/// Takes a file's bytes, a piece at a time.
using Sink = std::function<void(std::string_view)>;
/// Gives them. It may be asked twice.
using Content = std::function<void(const Sink&)>;

/// Who may read a file that is written.
enum class Readers : std::uint8_t { as_usual, owner_only };

/// Throws a Refusal that reads "cannot ACTION: " and errno's text.
[[noreturn]] void refuse_for_errno(std::string_view action);

[[nodiscard]] std::string read_file(const std::string& path, std::uint64_t limit);
/// Nothing unless `path` is a readable, regular file of at most `limit` bytes.
[[nodiscard]] std::optional<std::string> read_if_regular(const std::string& path,
                                                         std::uint64_t limit);

/// Readers see the old file or the whole new one, and a kill leaves no draft behind. A device or a
/// pipe is written as it is.
void write_file(const std::string& path, std::string_view content,
                Readers readers = Readers::as_usual);
void write_file(const std::string& path, const Content& content, Readers readers);
/// A device, a pipe or a standard stream, as opposed to a file that would be replaced.
[[nodiscard]] bool is_stream(const std::string& path);
/// Refuses now what write_file would refuse at the end of a long run, and any file in `taken`.
void require_writable(const std::string& path, const std::vector<std::string>& taken);
[[nodiscard]] bool write_all(int descriptor, std::string_view content);

/// A file in memory, through which a forked process hands bytes back.
class MemoryFile {
 public:
  MemoryFile();
  [[nodiscard]] int descriptor() const { return file_.get(); }
  [[nodiscard]] std::string content() const;

 private:
  Descriptor file_;
};

}  // namespace warpstep::cli
