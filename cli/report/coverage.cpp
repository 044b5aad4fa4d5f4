#include "cli/report/coverage.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "cli/system/console.hpp"
#include "cli/system/exit.hpp"
#include "text/text.hpp"

namespace warpstep::cli {

LineCoverage::LineCoverage(const profile::Profile& profile) {
  std::map<std::string, bool> has_run;
  for (const auto& [place, counts] : profile) {
    files[place.file].lines[place.line] += counts;
    if (!place.kernel.empty()) has_run[place.kernel] |= counts.executions != 0;
  }
  for (auto& [name, file] : files) {
    file.lines_run = std::ranges::count_if(
        file.lines, [](const auto& line) { return line.second.executions != 0; });
    lines += file.lines.size();
    lines_run += file.lines_run;
  }
  for (const auto& [kernel, ran] : has_run) {
    if (!ran) unlaunched_kernels.push_back(kernel);
  }
}

std::vector<const profile::Profile::value_type*> costliest_lines(const profile::Profile& profile,
                                                                 std::size_t count) {
  const auto rank = [](const auto* entry) {
    const profile::Counts& counts = entry->second;
    return std::pair(counts.excess_sectors + counts.excess_wavefronts,
                     counts.global_sectors + counts.shared_wavefronts);
  };
  std::vector<const profile::Profile::value_type*> lines;
  for (const auto& entry : profile) {
    if (rank(&entry).second != 0) lines.push_back(&entry);
  }
  std::ranges::stable_sort(lines, std::greater(), rank);
  lines.resize(std::min(lines.size(), count));
  return lines;
}

std::string mean_lanes(const profile::Counts& counts) {
  if (counts.executions == 0) return {};
  return fmt::format("{:.1f}",
                     static_cast<double>(counts.lanes) / static_cast<double>(counts.executions));
}

std::string cost_factor(std::uint64_t cost, std::uint64_t excess) {
  if (excess >= cost) return {};
  const double factor = static_cast<double>(cost) / static_cast<double>(cost - excess);
  return factor < 1.05 ? "" : fmt::format("{:.1f}x", factor);
}

std::string to_lcov(const Report& report) {
  if (!report.lines) throw Refusal("the report has no coverage; give --profile beside --report");
  std::string text;
  std::vector<std::string> left_out;
  for (const auto& [name, file] : LineCoverage(*report.lines).files) {
    if (name.ends_with(".ptx") && !report.sources.contains(name)) {
      left_out.push_back(name);
      continue;
    }
    // The format has no way to quote a path.
    std::string path = printable(name);
    std::ranges::replace(path, '\n', ' ');
    text += fmt::format("TN:\nSF:{}\n", path);
    for (const auto& [line, counts] : file.lines)
      text += fmt::format("DA:{},{}\n", line, counts.executions);
    text += fmt::format("LF:{}\nLH:{}\nend_of_record\n", file.lines.size(), file.lines_run);
  }
  if (!left_out.empty()) {
    say(fmt::format("code with no line information is left out ({}); build it with -lineinfo or -G",
                    cut_to(join(left_out, ", "), 200)));
  }
  return text;
}

}  // namespace warpstep::cli
