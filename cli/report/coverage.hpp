// A profile as its readers want it: by source line, by cost, and in lcov's format.
#pragma once

#include "cli/report/report.hpp"

namespace warpstep::cli {

struct FileCoverage {
  /// Summed over the kernels.
  std::map<std::uint32_t, profile::Counts> lines;
  std::size_t lines_run = 0;
};

struct LineCoverage {
  explicit LineCoverage(const profile::Profile& profile);

  std::map<std::string, FileCoverage> files;
  std::size_t lines = 0;
  std::size_t lines_run = 0;
  std::vector<std::string> unlaunched_kernels;
};

/// The lines with the most excess, and then with the most sectors and wavefronts.
[[nodiscard]] std::vector<const profile::Profile::value_type*> costliest_lines(
    const profile::Profile& profile, std::size_t count);

/// "31.5"; empty for a line that never ran.
[[nodiscard]] std::string mean_lanes(const profile::Counts& counts);
/// "8.0x" for eight times the least that the bytes could take; empty for under 1.05 times.
[[nodiscard]] std::string cost_factor(std::uint64_t cost, std::uint64_t excess);

/// A tracefile for genhtml. Throws Refusal if the report has no profile.
[[nodiscard]] std::string to_lcov(const Report& report);

}  // namespace warpstep::cli
