#include "cli/report/excerpts.hpp"

#include <algorithm>
#include <array>
#include <climits>
#include <cstdlib>
#include <functional>

#include "text/text.hpp"

namespace warpstep::cli {
namespace {

using LineNumbers = std::map<std::string, std::set<std::uint32_t>>;

LineNumbers wanted_lines(const Report& report) {
  // Enough to bridge the comments and declarations between a kernel's lines of code.
  constexpr std::uint32_t kAroundCode = 6;
  LineNumbers wanted;
  const auto want = [&](const std::string& file, std::uint64_t line, std::uint32_t around) {
    if (line == 0) return;
    std::set<std::uint32_t>& numbers = wanted[file];
    for (auto number = line > around ? line - around : 1; number <= line + around; ++number)
      numbers.insert(static_cast<std::uint32_t>(number));
  };
  for (const checks::Finding& finding : report.findings) {
    for (const checks::Site& site : finding.sites) {
      if (const SourcePlace* place = user_place(site))
        want(place->file, place->line, kContextLines);
      if (!site.trail) continue;
      for (const auto& passage : site.trail->passed)
        want(passage.place.file, passage.place.line, 0);
    }
  }
  if (report.lines) {
    for (const auto& entry : *report.lines) want(entry.first.file, entry.first.line, kAroundCode);
  }
  return wanted;
}

std::string shortened(std::string_view line) {
  constexpr std::size_t kLongestLine = 300;
  if (line.ends_with('\r')) line.remove_suffix(1);
  return cut_to(line, kLongestLine);
}

void add_sources_if(const std::function<bool(const std::string&)>& may_read,
                    const SourceFiles& sources, Report& report) {
  for (const auto& [file, numbers] : wanted_lines(report)) {
    if (report.sources.contains(file) || !may_read(file)) continue;
    const std::string content = sources.text(file).value_or("");
    // Code with no line information is placed in PTX that is named after its program.
    if (content.empty() || content.find('\0') != std::string::npos) continue;
    auto lines = split(without_byte_order_mark(content), '\n');
    if (content.ends_with('\n')) lines.pop_back();
    for (const std::uint32_t number : numbers) {
      if (number != 0 && number <= lines.size())
        report.sources[file][number] = shortened(lines[number - 1]);
    }
  }
}

}  // namespace

void add_sources(const SourceFiles& sources, Report& report) {
  add_sources_if([](const std::string& /*file*/) { return true; }, sources, report);
}

void add_sources_below(const std::string& folder, Report& report) {
  const auto is_source_below = [&](const std::string& file) {
    constexpr std::array kSuffixes = {".cu",  ".cuh", ".h",   ".hpp", ".c", ".cc",
                                      ".cpp", ".cxx", ".inl", ".ptx", ".py"};
    std::array<char, PATH_MAX> buffer{};
    const std::string_view path = realpath(file.c_str(), buffer.data()) ? buffer.data() : "";
    return path.starts_with(folder + "/") &&
           std::ranges::any_of(kSuffixes, [&](const char* end) { return path.ends_with(end); });
  };
  add_sources_if(is_source_below, SourceFiles(), report);
}

void drop_unnamed_sources(Report& report) {
  LineNumbers wanted = wanted_lines(report);
  for (auto& entry : report.sources) {
    const std::set<std::uint32_t>& numbers = wanted[entry.first];
    std::erase_if(entry.second, [&](const auto& line) { return !numbers.contains(line.first); });
  }
  std::erase_if(report.sources, [](const auto& entry) { return entry.second.empty(); });
}

const std::string* source_line(const Report& report, const std::string& file, std::uint32_t line) {
  const auto lines = report.sources.find(file);
  if (lines == report.sources.end()) return nullptr;
  const auto found = lines->second.find(line);
  return found == lines->second.end() ? nullptr : &found->second;
}

}  // namespace warpstep::cli
