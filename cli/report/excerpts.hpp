// A report carries the source around the lines that it names, so that it can be shown anywhere, and
// after the files have changed.
#pragma once

#include "cli/report/report.hpp"
#include "cli/report/source_files.hpp"

namespace warpstep::cli {

/// The lines on either side of a finding's.
inline constexpr std::uint32_t kContextLines = 3;

/// For the files of which the report has no text yet.
void add_sources(const SourceFiles& sources, Report& report);
/// The same for a report that may come from anywhere: only source files below `folder` are opened.
void add_sources_below(const std::string& folder, Report& report);
/// For a report that has lost findings.
void drop_unnamed_sources(Report& report);

/// Null if the report does not have it.
[[nodiscard]] const std::string* source_line(const Report& report, const std::string& file,
                                             std::uint32_t line);

}  // namespace warpstep::cli
