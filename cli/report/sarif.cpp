#include <fmt/core.h>

#include <cctype>

#include "cli/report/json.hpp"
#include "cli/report/json_fields.hpp"
#include "cli/report/text.hpp"

namespace warpstep::cli {
namespace {

constexpr const char* kRootName = "SRCROOT";

std::string uri_path(std::string_view path) {
  std::string encoded;
  for (const char c : path) {
    const auto code = static_cast<unsigned char>(c);
    const bool is_plain =
        std::isalnum(code) != 0 || std::string_view("/-._~").find(c) != std::string_view::npos;
    encoded += is_plain ? std::string(1, c) : fmt::format("%{:02X}", code);
  }
  return encoded;
}

Json message_of(const std::string& text) { return {{"text", text}}; }

Json artifact_of(std::string_view file, std::string_view root) {
  if (file.starts_with(root)) file.remove_prefix(root.size());
  if (file.starts_with('/')) return {{"uri", "file://" + uri_path(file)}};
  return {{"uri", uri_path(file)}, {"uriBaseId", kRootName}};
}

Json location_of(const SourcePlace& place, std::string_view root) {
  Json location = Json::object();
  if (!place.file.empty()) {
    Json& physical = location["physicalLocation"];
    physical["artifactLocation"] = artifact_of(place.file, root);
    if (place.line != 0) physical["region"]["startLine"] = place.line;
    if (place.line != 0 && place.column != 0) physical["region"]["startColumn"] = place.column;
  }
  if (!place.function.empty()) {
    location["logicalLocations"].push_back({{"name", place.function}, {"kind", "function"}});
  }
  return location;
}

Json result_of(const checks::Finding& finding, std::string_view root) {
  Json result{
      {"ruleId", checks::name_of(finding.kind)},
      {"ruleIndex", static_cast<int>(finding.kind)},
      {"level",
       checks::info_of(finding.kind).level == checks::Level::warning ? "warning" : "error"},
      {"message", message_of(finding.message + (finding.fix.empty() ? "" : "\n") + finding.fix)},
      {"occurrenceCount", finding.count}};
  for (const checks::Site& site : finding.sites) {
    const SourcePlace* place = user_place(site);
    if (place == nullptr) continue;
    Json location = location_of(*place, root);
    location["id"] = &site - finding.sites.data();
    location["message"] = message_of(heading_of(site));
    result[result.contains("locations") ? "relatedLocations" : "locations"].push_back(location);

    Json stack{{"message", location["message"]}};
    for (const SourcePlace& frame : site.frames) {
      stack["frames"].push_back({{"location", location_of(frame, root)}});
    }
    // SARIF wants no two stacks alike.
    Json& stacks = result["stacks"];
    if (std::find(stacks.begin(), stacks.end(), stack) == stacks.end()) stacks.push_back(stack);
  }
  return result;
}

Json tool() {
  Json driver{{"name", "warpstep"}, {"version", WARPSTEP_VERSION}};
  for (const checks::KindInfo& kind : checks::kKinds) {
    driver["rules"].push_back(
        {{"id", kind.name}, {"shortDescription", message_of(std::string(kind.title))}});
  }
  return {{"driver", driver}};
}

}  // namespace

std::string to_sarif(const Report& report, const std::string& root) {
  const std::string folder = root.ends_with('/') ? root : root + "/";
  Json run{{"tool", tool()}, {"results", Json::array()}};
  for (const checks::Finding& finding : report.findings) {
    run["results"].push_back(result_of(finding, folder));
  }
  run["originalUriBaseIds"][kRootName]["uri"] = "file://" + uri_path(folder);
  run["invocations"].push_back({{"executionSuccessful", report.saw_the_end()}});
  Json log{{"$schema", "https://json.schemastore.org/sarif-2.1.0.json"}, {"version", "2.1.0"}};
  log["runs"].push_back(std::move(run));
  return dump(log, 2) + "\n";
}

}  // namespace warpstep::cli
