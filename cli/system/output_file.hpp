// A file that warpstep writes at the end of a run, during which the command may have used it.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <tuple>

#include "cli/system/files.hpp"

namespace warpstep::cli {

class OutputFile {
 public:
  /// Make it before the command starts.
  explicit OutputFile(std::string path, Readers readers = Readers::as_usual);

  [[nodiscard]] const std::string& path() const { return path_; }
  /// Throws Refusal, also if it would replace a file of another kind that has been opened or
  /// written since then.
  void write(std::string_view content) const;
  /// `start` is how every file of its kind starts.
  void write(std::string_view start, const Content& content) const;

 private:
  /// The inode, size and time of writing of a regular file that is not empty.
  using Version =
      std::optional<std::tuple<std::uint64_t, std::int64_t, std::int64_t, std::int64_t>>;

  [[nodiscard]] Version version() const;
  [[nodiscard]] bool was_used() const;

  std::string path_;
  Readers readers_;
  Version before_;
  /// Becomes readable when anyone opens the file.
  Descriptor watch_;
};

}  // namespace warpstep::cli
