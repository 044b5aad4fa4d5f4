#include "cli/report/source_files.hpp"

#include "cli/system/files.hpp"
#include "text/text.hpp"

namespace warpstep::cli {

std::optional<std::string> SourceFiles::text(const std::string& path) const {
  constexpr std::uint64_t kLargestSource = std::uint64_t{16} << 20;
  if (carried_ == nullptr) return read_if_regular(path, kLargestSource);
  const auto found = carried_->find(path);
  return found == carried_->end() ? std::nullopt : std::optional(found->second);
}

std::string SourceFiles::line(const std::string& path, unsigned number) const {
  constexpr std::size_t kLongestLine = 200;
  if (number == 0) return {};
  const std::string content = text(path).value_or("");
  // Code with no line information is placed in PTX that is named after its program.
  if (content.find('\0') != std::string::npos) return {};
  const auto lines = split(without_byte_order_mark(content), '\n');
  if (number > lines.size()) return {};
  return std::string(trimmed(lines[number - 1]).substr(0, kLongestLine));
}

}  // namespace warpstep::cli
