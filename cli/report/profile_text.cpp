#include "cli/report/profile_text.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "cli/report/coverage.hpp"
#include "cli/system/console.hpp"
#include "ptx/demangle.hpp"
#include "text/text.hpp"

namespace warpstep::cli {
namespace {

constexpr std::size_t kMostLines = 10;
constexpr std::size_t kMostFiles = 5;
constexpr std::size_t kMostKernels = 4;
constexpr std::size_t kMostRanges = 10;

std::string some_of(std::vector<std::string> items, std::size_t most) {
  const std::size_t more = items.size() - std::min(items.size(), most);
  items.resize(items.size() - more);
  return join(items, ", ") + (more == 0 ? "" : fmt::format(" and {} more", more));
}

std::string cost_cells(std::uint64_t cost, std::uint64_t excess) {
  return fmt::format("{:>11} {:>6}", cost == 0 ? "" : std::to_string(cost),
                     cost_factor(cost, excess));
}

std::string costs_text(const profile::Profile& profile) {
  std::string text;
  for (const auto* entry : costliest_lines(profile, kMostLines)) {
    const auto& [place, counts] = *entry;
    text += fmt::format("{:>12} {:>5} {} {}  {}:{} in {}\n", counts.executions, mean_lanes(counts),
                        cost_cells(counts.global_sectors, counts.excess_sectors),
                        cost_cells(counts.shared_wavefronts, counts.excess_wavefronts),
                        base_name(place.file), place.line, ptx::brief_name(place.kernel));
  }
  if (text.empty()) return text;
  return "  executions lanes     sectors excess  wavefronts excess  line\n" + text;
}

/// A range goes on over lines that have no code.
std::vector<std::string> ranges_not_run(const FileCoverage& file) {
  std::vector<std::string> ranges;
  std::uint32_t first = 0;
  for (const auto& [line, counts] : file.lines) {
    if (counts.executions != 0) {
      first = 0;
    } else if (first == 0) {
      ranges.push_back(std::to_string(first = line));
    } else {
      ranges.back() = fmt::format("{}-{}", first, line);
    }
  }
  return ranges;
}

std::string gaps_text(const LineCoverage& coverage) {
  std::string text;
  std::size_t files = 0;
  for (const auto& [name, file] : coverage.files) {
    if (file.lines_run == file.lines.size() || ++files > kMostFiles) continue;
    text += fmt::format("  never ran: {}:{}\n", base_name(name),
                        some_of(ranges_not_run(file), kMostRanges));
  }
  if (files > kMostFiles)
    text += fmt::format("  never ran: lines of {}\n", counted(files - kMostFiles, "more file"));
  std::vector<std::string> kernels = coverage.unlaunched_kernels;
  for (std::string& kernel : kernels) kernel = ptx::brief_name(kernel);
  if (!kernels.empty()) text += "  never launched: " + some_of(kernels, kMostKernels) + "\n";
  return text;
}

}  // namespace

std::string table_of(const profile::Profile& profile) {
  const LineCoverage coverage(profile);
  std::string text = fmt::format("warpstep: {} of {} ran\n", coverage.lines_run,
                                 counted(coverage.lines, "device line"));
  text += costs_text(profile) + gaps_text(coverage);
  const auto is_ptx = [](const auto& entry) { return entry.first.ends_with(".ptx"); };
  if (std::ranges::any_of(coverage.files, is_ptx))
    text += "  Code that was built without -lineinfo or -G is counted by its lines of PTX.\n";
  return printable(text);
}

}  // namespace warpstep::cli
