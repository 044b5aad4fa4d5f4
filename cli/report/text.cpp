#include "cli/report/text.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "cli/report/profile_text.hpp"
#include "cli/report/site_text.hpp"
#include "cli/system/console.hpp"
#include "cli/system/files.hpp"
#include "ptx/demangle.hpp"
#include "text/text.hpp"

namespace warpstep::cli {
namespace {

constexpr std::size_t kLongestMessage = 260;

constexpr const char* kBold = "1";
constexpr const char* kRed = "1;31";
constexpr const char* kGreen = "32";

std::string painted(std::string_view text, const char* code, const TextStyle& style) {
  return style.colour ? fmt::format("\033[{}m{}\033[0m", code, printable(text)) : printable(text);
}

/// The first few sites get their frames, the next a line each, and the rest are counted.
std::string sites_text(const std::vector<checks::Site>& sites, const TextStyle& style) {
  constexpr std::size_t kMostSites = 16;
  constexpr std::ptrdiff_t kRoomForFrames = 20;
  std::string text;
  for (std::size_t index = 0; index < std::min(sites.size(), kMostSites); ++index) {
    const checks::Site& site = sites[index];
    const bool has_room = std::count(text.begin(), text.end(), '\n') < kRoomForFrames;
    text += "  " + painted(heading_of(site), kBold, style);
    text += has_room ? "\n" + frames_text(site, style.sources) : frames_in_brief(site) + "\n";
  }
  if (sites.size() > kMostSites) {
    text += fmt::format("  ... {}, which --report keeps\n",
                        counted(sites.size() - kMostSites, "more place"));
  }
  return text;
}

std::string summary_line(const checks::Finding& finding) {
  std::string line = fmt::format("  {}", checks::name_of(finding.kind));
  for (const checks::Site& site : finding.sites) {
    if (const SourcePlace* place = user_place(site)) {
      line += " at " + short_place(*place);
      break;
    }
  }
  if (!finding.variable.empty()) line += " on " + ptx::brief_name(finding.variable);
  if (finding.same_value) line += ", both sides writing the same value";
  if (finding.count > 1) line += fmt::format(", {} times", finding.count);
  return line + "\n";
}

std::string failure_text(const Failure& failure) {
  std::string text = fmt::format("warpstep: seed {} fails with {}. Repeat it with\n  {}\n",
                                 failure.seed, failure.reason, failure.check_command);
  if (!failure.cut_command.empty()) {
    text +=
        fmt::format("It fails in the same way with {} of its {}:\n  {}\n", failure.switches_left,
                    counted(failure.switch_count, "forced switch"), failure.cut_command);
  }
  return text + fmt::format("Step through it with\n  {}\n", failure.gdb_command);
}

std::string outputs_text(const std::vector<Output>& outputs) {
  constexpr std::size_t kMostSeeds = 8;
  std::vector<std::string> seeds;
  for (std::size_t i = 0; i < std::min(outputs.size(), kMostSeeds); ++i) {
    seeds.push_back(std::to_string(outputs[i].seed));
  }
  if (outputs.size() > kMostSeeds) seeds.emplace_back("...");
  return fmt::format(
      "warpstep: the output differs between schedules: seeds {} each print something else\n",
      join(seeds, ", "));
}

}  // namespace

std::string exploration_text(const Exploration& exploration) {
  std::string text;
  if (exploration.outputs.size() > 1) text += outputs_text(exploration.outputs);
  if (!exploration.is_whole()) {
    text +=
        fmt::format("warpstep: this covers {} of the {} shards of {}\n",
                    exploration.shards_done.size(), exploration.shard_count, exploration.target);
  }
  if (exploration.failure) return text + failure_text(*exploration.failure);
  std::uint64_t tried = 0;
  for (const std::uint64_t shard : exploration.shards_done) {
    tried += exploration.schedules / exploration.shard_count +
             (shard < exploration.schedules % exploration.shard_count ? 1 : 0);
  }
  return text + fmt::format("warpstep: {} passes under {}\n", exploration.target,
                            counted(tried, "schedule"));
}

std::string to_text(const SourcePlace& place) {
  return place.line == 0 ? place.file : fmt::format("{}:{}", place.file, place.line);
}

std::string short_place(const SourcePlace& place) {
  return to_text({std::string(base_name(place.file)), place.line});
}

std::string heading_of(const checks::Site& site) {
  std::string heading =
      site.role.empty() ? "here" : ptx::without_template_arguments(site.role, kLongestMessage / 2);
  if (!site.kernel.empty()) heading += " in " + ptx::brief_name(site.kernel);
  if (site.block) heading += ", block " + to_string(*site.block);
  if (site.thread) heading += " thread " + to_string(*site.thread);
  return heading;
}

std::string to_text(const checks::Finding& finding, const TextStyle& style) {
  std::string text = fmt::format(
      "warpstep: {}: {}\n", painted(checks::name_of(finding.kind), kRed, style),
      painted(ptx::without_template_arguments(finding.message, kLongestMessage), kBold, style));
  text += sites_text(finding.sites, style);
  if (!finding.fix.empty()) {
    text += fmt::format("  {} {}\n", painted("fix:", kGreen, style), printable(finding.fix));
  }
  return text + "\n";
}

std::string summary_of(const Report& report) {
  std::string text = "warpstep: ";
  text += report.findings.empty() ? "no findings" : counted(report.findings.size(), "finding");
  if (!report.cut_short.empty()) {
    text += fmt::format(" in a run that was cut short ({})",
                        join({report.cut_short.begin(), report.cut_short.end()}, ", "));
  }
  text += "\n";
  for (const checks::Finding& finding : report.findings) text += summary_line(finding);
  for (const Exploration& exploration : report.explorations) text += exploration_text(exploration);
  return printable(text);
}

std::string to_text(const Report& report, const TextStyle& style) {
  std::string text;
  for (const checks::Finding& finding : report.findings) text += to_text(finding, style);
  if (report.lines) text += table_of(*report.lines);
  return text + summary_of(report);
}

}  // namespace warpstep::cli
