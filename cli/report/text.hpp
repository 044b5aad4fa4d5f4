// Findings and reports for people. Each result is whole lines.
#pragma once

#include <string>

#include "cli/report/report.hpp"
#include "cli/report/source_files.hpp"

namespace warpstep::cli {

struct TextStyle {
  /// For quoting source lines; null for none.
  const SourceFiles* sources = nullptr;
  bool colour = false;
};

/// "sum.cu:12", or the file alone where the line is unknown.
[[nodiscard]] std::string to_text(const SourcePlace& place);
/// The same with only the last part of the path.
[[nodiscard]] std::string short_place(const SourcePlace& place);
/// "4-byte write by sum, block (0,0,0) thread (1,0,0)".
[[nodiscard]] std::string heading_of(const checks::Site& site);

[[nodiscard]] std::string to_text(const checks::Finding& finding, const TextStyle& style);
/// What came of it, and how to repeat a failure.
[[nodiscard]] std::string exploration_text(const Exploration& exploration);
/// A line for each finding with its final count, and what came of the explorations.
[[nodiscard]] std::string summary_of(const Report& report);
/// Every finding, the profile's table, then the summary.
[[nodiscard]] std::string to_text(const Report& report, const TextStyle& style);

}  // namespace warpstep::cli
