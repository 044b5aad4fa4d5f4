// The program's source files, read when they are first needed.
#pragma once

#include <deque>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "gdbstub/symbols/source_text.hpp"

namespace warpstep::gdb {

class SourceTexts {
 public:
  using Files = std::map<std::string, std::string>;

  /// With `carried`, which holds each file's text, no path is opened.
  explicit SourceTexts(const std::optional<Files>& carried) : carried_(carried) {}

  /// With the macros of the file, and of the headers beside it, expanded. Empty for a file that
  /// cannot be read.
  [[nodiscard]] Tokens tokens(const std::string& path, Language language);

 private:
  struct File {
    std::string text;
    std::vector<SourceToken> written;
    std::optional<std::vector<SourceToken>> expanded;
  };

  File& read(const std::string& path, Language language);

  const std::optional<Files>& carried_;
  std::map<std::string, File> files_;
  std::deque<std::string> pasted_;
};

}  // namespace warpstep::gdb
