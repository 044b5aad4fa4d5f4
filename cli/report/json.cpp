#include "cli/report/json.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "cli/report/json_fields.hpp"
#include "text/text.hpp"

namespace warpstep::cli {
namespace {

using cli::json_of;

constexpr unsigned kVersion = 1;

void add_thread(Json& json, const checks::Site& site) {
  if (!site.kernel.empty()) json["kernel"] = site.kernel;
  if (site.block) json["block"] = json_of(*site.block);
  if (site.thread) json["thread"] = json_of(*site.thread);
}

Json json_of(const checks::Trail& trail) {
  Json json{
      {"passed", Json::array()}, {"whole", trail.is_whole}, {"same_block", trail.shares_block}};
  for (const checks::Passage& passage : trail.passed) {
    Json& entry = json["passed"].emplace_back(Json{{"what", passage.what}});
    entry.update(json_of(passage.place));
    if (passage.barrier != 0) entry["barrier"] = passage.barrier;
    if (passage.is_after_access) entry["after"] = true;
  }
  return json;
}

std::optional<checks::Trail> trail_from(const Json& json) {
  if (json.is_null()) return std::nullopt;
  checks::Trail trail{{}, flag_field(json, "whole"), flag_field(json, "same_block")};
  for (const Json& entry : list_field(json, "passed")) {
    trail.passed.push_back({text_field(entry, "what"), place_from(entry),
                            number_field(entry, "barrier"), flag_field(entry, "after")});
  }
  return trail;
}

/// The user's own frame comes first, for readers that look at only one.
void add_locations(Json& locations, const checks::Site& site, std::size_t site_number) {
  const auto add = [&](const SourcePlace& place, std::size_t frame) {
    Json location = json_of(place);
    location["role"] = site.role;
    add_thread(location, site);
    location["site"] = site_number;
    location["frame"] = frame;
    locations.push_back(std::move(location));
  };
  const SourcePlace* user = user_place(site);
  add(user != nullptr ? *user : SourcePlace{}, site.user_frame);
  if (site.trail) locations.back()["synchronization"] = json_of(*site.trail);
  for (std::size_t i = 0; i < site.frames.size(); ++i) {
    if (i != site.user_frame) add(site.frames[i], i);
  }
}

Json json_of(const checks::Finding& finding) {
  Json json{{"kind", checks::name_of(finding.kind)}, {"message", finding.message}};
  if (!finding.sites.empty()) add_thread(json, finding.sites.front());
  if (!finding.variable.empty()) json["variable"] = finding.variable;
  if (finding.address) json["address"] = fmt::format("{:#x}", *finding.address);
  if (finding.same_value) json["same_value"] = true;
  json["count"] = finding.count;
  if (!finding.fix.empty()) json["fix"] = finding.fix;
  Json& locations = json["locations"] = Json::array();
  for (std::size_t i = 0; i < finding.sites.size(); ++i) {
    add_locations(locations, finding.sites[i], i);
  }
  return json;
}

std::vector<checks::Site> sites_from(const Json& locations) {
  std::vector<checks::Site> sites;
  const Json* last_site = nullptr;
  for (const Json& location : locations) {
    const Json& site = field(location, "site");
    const SourcePlace place = place_from(location);
    if (last_site == nullptr || site.is_null() || site != *last_site) {
      sites.push_back({.role = text_field(location, "role"),
                       .kernel = text_field(location, "kernel"),
                       .block = dim3_field(location, "block"),
                       .thread = dim3_field(location, "thread"),
                       .trail = trail_from(field(location, "synchronization"))});
      if (place != SourcePlace{}) sites.back().frames.push_back(place);
    } else {
      checks::Site& current = sites.back();
      const auto frame = std::min(number_field(location, "frame"), current.frames.size());
      const bool is_inside = frame == current.user_frame && !current.frames.empty();
      current.frames.insert(is_inside ? current.frames.end() - 1 : current.frames.end(), place);
      if (is_inside) ++current.user_frame;
    }
    last_site = &site;
  }
  return sites;
}

checks::Finding finding_from(const Json& json) {
  const std::string kind_name = text_field(json, "kind");
  const auto kind = checks::kind_named(kind_name);
  if (!kind) throw Refusal(fmt::format("\"{}\" is no kind of finding", kind_name));
  checks::Finding finding{.kind = *kind,
                          .message = text_field(json, "message"),
                          .sites = sites_from(list_field(json, "locations")),
                          .variable = text_field(json, "variable"),
                          .same_value = flag_field(json, "same_value"),
                          .count = std::max<std::uint64_t>(number_field(json, "count"), 1),
                          .fix = text_field(json, "fix")};
  if (const std::string address = text_field(json, "address"); address.starts_with("0x")) {
    finding.address = parse_number(std::string_view(address).substr(2), 16);
  }
  return finding;
}

Json json_of(const Failure& failure) {
  Json json{{"seed", failure.seed},
            {"status", failure.status},
            {"reason", failure.reason},
            {"switches", failure.switch_count},
            {"switches_left", failure.switches_left},
            {"check_command", failure.check_command},
            {"gdb_command", failure.gdb_command}};
  if (!failure.cut_command.empty()) json["cut_command"] = failure.cut_command;
  return json;
}

Failure failure_from(const Json& json) {
  return {number_field(json, "seed"),          number_field<std::uint8_t>(json, "status"),
          text_field(json, "reason"),          number_field(json, "switches"),
          number_field(json, "switches_left"), text_field(json, "check_command"),
          text_field(json, "cut_command"),     text_field(json, "gdb_command")};
}

Json json_of(const Exploration& exploration) {
  Json json{{"target", exploration.target}, {"schedules", exploration.schedules}};
  if (!exploration.is_whole()) {
    json["shard_count"] = exploration.shard_count;
    json["shards_done"] = exploration.shards_done;
  }
  Json& outputs = json["outputs"] = Json::array();
  for (const Output& output : exploration.outputs) {
    outputs.push_back({{"seed", output.seed}, {"digest", output.digest}});
  }
  if (exploration.failure) json["failure"] = json_of(*exploration.failure);
  return json;
}

Exploration exploration_from(const Json& json) {
  Exploration exploration{text_field(json, "target"), number_field(json, "schedules")};
  if (const auto count = number_field<std::uint32_t>(json, "shard_count"); count != 0) {
    exploration.shard_count = count;
    exploration.shards_done.clear();
    for (const Json& shard : list_field(json, "shards_done")) {
      exploration.shards_done.insert(whole_number(shard, "shards_done", count - 1));
    }
  }
  for (const Json& output : list_field(json, "outputs")) {
    exploration.outputs.push_back({number_field(output, "seed"), text_field(output, "digest")});
  }
  if (const Json& failure = field(json, "failure"); !failure.is_null()) {
    exploration.failure = failure_from(failure);
  }
  return exploration;
}

Json json_of(const profile::Profile& lines) {
  Json list = Json::array();
  for (const auto& [place, counts] : lines) {
    Json& entry = list.emplace_back(
        Json{{"file", place.file}, {"line", place.line}, {"kernel", place.kernel}});
    for (const auto& [name, member] : profile::kCountFields) entry[name] = counts.*member;
  }
  return list;
}

profile::Profile lines_from(const Json& list) {
  profile::Profile lines;
  for (const Json& entry : list) {
    profile::Counts& counts =
        lines[{text_field(entry, "file"), number_field<std::uint32_t>(entry, "line"),
               text_field(entry, "kernel")}];
    for (const auto& [name, member] : profile::kCountFields)
      counts.*member += number_field(entry, name);
  }
  return lines;
}

/// One entry for each stretch of consecutive lines.
Json json_of(const Excerpts& sources) {
  Json list = Json::array();
  for (const auto& [file, lines] : sources) {
    for (const auto& [number, text] : lines) {
      if (!lines.contains(number - 1)) list.push_back({{"file", file}, {"first_line", number}});
      list.back()["text"].push_back(text);
    }
  }
  return list;
}

Excerpts sources_from(const Json& list) {
  Excerpts sources;
  for (const Json& entry : list) {
    std::uint32_t number = number_field<std::int32_t>(entry, "first_line");
    auto& lines = sources[text_field(entry, "file")];
    for (const Json& text : list_field(entry, "text")) {
      if (!text.is_string()) throw Refusal(R"("text" is not a list of strings)");
      lines[number++] = text.get<std::string>();
    }
  }
  return sources;
}

Report report_from(const Json& json) {
  const std::uint64_t version = number_field(json, "version");
  if (version > kVersion) {
    throw Refusal(fmt::format("it has version {}, so it needs a newer warpstep", version));
  }
  if (version == 0 || field(json, "findings").is_null()) {
    throw Refusal(R"(it lacks "version" or "findings"; give a file that --report wrote)");
  }
  Report report;
  for (const Json& finding : list_field(json, "findings")) {
    report.findings.push_back(finding_from(finding));
  }
  for (const Json& cause : list_field(json, "cut_short")) {
    if (cause.is_string()) report.cut_short.insert(cause.get<std::string>());
  }
  for (const Json& exploration : list_field(json, "explorations")) {
    report.explorations.push_back(exploration_from(exploration));
  }
  if (const Json& lines = list_field(json, "lines"); !lines.is_null())
    report.lines = lines_from(lines);
  report.sources = sources_from(list_field(json, "sources"));
  return report;
}

}  // namespace

std::string to_json(const Report& report) {
  Json json{{"version", kVersion}, {"findings", Json::array()}};
  for (const checks::Finding& finding : report.findings) {
    json["findings"].push_back(json_of(finding));
  }
  if (!report.cut_short.empty()) json["cut_short"] = report.cut_short;
  for (const Exploration& exploration : report.explorations) {
    json["explorations"].push_back(json_of(exploration));
  }
  if (report.lines) json["lines"] = json_of(*report.lines);
  if (!report.sources.empty()) json["sources"] = json_of(report.sources);
  return dump(json, 2) + "\n";
}

Report parse_report(std::string_view text, const std::string& name) {
  try {
    return report_from(parse_json(text));
  } catch (const Refusal& refusal) {
    throw Refusal(fmt::format("cannot read the report {}: {}", name, refusal.what()));
  }
}

}  // namespace warpstep::cli
