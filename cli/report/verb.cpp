#include "cli/report/verb.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <array>
#include <climits>

#include "cli/report/coverage.hpp"
#include "cli/report/excerpts.hpp"
#include "cli/report/html/page.hpp"
#include "cli/report/json.hpp"
#include "cli/report/suppressions.hpp"
#include "cli/report/text.hpp"
#include "cli/system/console.hpp"
#include "cli/system/exit.hpp"
#include "cli/system/files.hpp"

namespace warpstep::cli {
namespace {

constexpr std::uint64_t kLargestReport = std::uint64_t{256} << 20;

ReportFormat format_of(const Options& options) {
  if (options.format) return *options.format;
  const std::string& file = options.output;
  if (file.ends_with(".sarif") || file.ends_with(".sarif.json")) return ReportFormat::sarif;
  if (file.ends_with(".html") || file.ends_with(".htm")) return ReportFormat::html;
  if (file.ends_with(".info") || file.ends_with(".lcov")) return ReportFormat::lcov;
  return file.ends_with(".json") ? ReportFormat::json : ReportFormat::text;
}

std::string current_folder() {
  std::array<char, PATH_MAX> path{};
  if (getcwd(path.data(), path.size()) == nullptr) refuse_for_errno("find the current folder");
  return path.data();
}

std::string formatted(Report& report, const Options& options) {
  const ReportFormat format = format_of(options);
  // A report may come from elsewhere, so the files that it names are not opened.
  if (format == ReportFormat::text) {
    return to_text(
        report, {.colour = options.output.empty() && isatty(STDOUT_FILENO) != 0 && has_colour()});
  }
  for (const Exploration& exploration : report.explorations) {
    if (exploration.is_whole()) continue;
    say(fmt::format("only {} of the {} shards of {} were given", exploration.shards_done.size(),
                    exploration.shard_count, exploration.target));
  }
  if (format == ReportFormat::lcov) return to_lcov(report);
  if (format == ReportFormat::html) {
    add_sources_below(current_folder(), report);
    return to_html(report);
  }
  return format == ReportFormat::json ? to_json(report) : to_sarif(report, current_folder());
}

}  // namespace

int merge_reports(const Options& options) {
  const Suppressions suppressions(options.check.suppression_files);
  std::vector<Report> reports;
  reports.reserve(options.files.size());
  for (const std::string& file : options.files) {
    reports.push_back(parse_report(read_file(file, kLargestReport), file));
  }
  Report report = merge(std::move(reports));
  std::erase_if(report.findings,
                [&](const auto& finding) { return suppressions.matches(finding); });
  drop_unnamed_sources(report);

  const std::string text = formatted(report, options);
  if (!options.output.empty()) {
    write_file(options.output, text);
  } else if (!write_all(STDOUT_FILENO, text)) {
    refuse_for_errno("write to stdout");
  }
  return status_of(report);
}

}  // namespace warpstep::cli
