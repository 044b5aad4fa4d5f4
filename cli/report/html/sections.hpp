// The parts of the page.
#pragma once

#include "cli/report/coverage.hpp"
#include "cli/report/html/markup.hpp"

namespace warpstep::cli::html {

/// Finds the row of a line in the annotated source.
class SourceLinks {
 public:
  /// Null for a report with no profile.
  explicit SourceLinks(const LineCoverage* coverage);

  /// "s2-14"; empty for a line that has no counts.
  [[nodiscard]] std::string id_of(const std::string& file, std::uint32_t line) const;
  /// "sum.cu:14", as a link where there is such a row.
  [[nodiscard]] Markup link_to(const std::string& file, std::uint32_t line) const;

 private:
  std::map<std::string, std::pair<std::size_t, const FileCoverage*>> files_;
};

/// The findings have the ids "f1", "f2" and so on.
[[nodiscard]] Markup findings_section(const Report& report, const SourceLinks& links);
/// For the two sides of a race.
[[nodiscard]] Markup timelines(const Report& report, const checks::Site& earlier,
                               const checks::Site& later);
[[nodiscard]] Markup profile_sections(const Report& report, const LineCoverage& coverage,
                                      const SourceLinks& links);

extern const std::string_view kStyleSheet;

}  // namespace warpstep::cli::html
