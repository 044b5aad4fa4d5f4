#include "cli/report/report.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <tuple>

#include "cli/report/json.hpp"
#include "cli/system/exit.hpp"

namespace warpstep::cli {
namespace {

/// A run stops at its first failure, and has seen no later seed.
void add_shard(Report& into, Report shard) {
  Exploration& all = into.explorations.front();
  Exploration& part = shard.explorations.front();
  all.shards_done.merge(part.shards_done);
  for (const Output& output : part.outputs) all.add_output(output);
  const bool fails_first = part.failure && (!all.failure || part.failure->seed < all.failure->seed);
  if (fails_first) {
    all.failure = std::move(part.failure);
    into.findings = std::move(shard.findings);
    into.cut_short = std::move(shard.cut_short);
  } else if (!part.failure) {
    into.cut_short.merge(shard.cut_short);
  }
  if (all.failure) {
    std::erase_if(all.outputs, [&](const Output& each) { return each.seed > all.failure->seed; });
  }
}

/// Where two reports saw different texts, their order must still make no difference.
void add_excerpts(Excerpts& all, const Excerpts& part) {
  for (const auto& [file, lines] : part) {
    for (const auto& [number, text] : lines) {
      std::string& kept = all[file].try_emplace(number, text).first->second;
      kept = std::min(kept, text);
    }
  }
}

/// The result's order depends on the explorations' names alone.
std::vector<Report> with_shards_joined(std::vector<Report> reports) {
  std::vector<Report> joined;
  std::map<std::tuple<std::string, std::uint64_t, std::uint64_t>, Report> sharded;
  for (Report& report : reports) {
    if (report.explorations.size() != 1 || report.explorations.front().is_whole()) {
      joined.push_back(std::move(report));
      continue;
    }
    const Exploration& part = report.explorations.front();
    auto key = std::tuple(part.target, part.schedules, part.shard_count);
    if (const auto found = sharded.find(key); found != sharded.end()) {
      add_shard(found->second, std::move(report));
    } else {
      sharded.emplace(std::move(key), std::move(report));
    }
  }
  for (auto& entry : sharded) joined.push_back(std::move(entry.second));
  return joined;
}

}  // namespace

void Exploration::add_output(const Output& output) {
  const auto same = std::find_if(outputs.begin(), outputs.end(),
                                 [&](const Output& each) { return each.digest == output.digest; });
  if (same != outputs.end() && same->seed <= output.seed) return;
  if (same != outputs.end()) outputs.erase(same);
  const auto is_earlier = [&](const Output& each) { return each.seed < output.seed; };
  outputs.insert(std::partition_point(outputs.begin(), outputs.end(), is_earlier), output);
}

const SourcePlace* user_place(const checks::Site& site) {
  return site.user_frame < site.frames.size() ? &site.frames[site.user_frame] : nullptr;
}

/// Either side of a race may have come first, so the sites are a set.
std::string lines_of(const checks::Finding& finding) {
  std::set<std::string> sites;
  for (const checks::Site& site : finding.sites) {
    const SourcePlace* place = user_place(site);
    sites.insert(place != nullptr ? fmt::format("{}:{}:{}", site.kernel, place->file, place->line)
                                  : finding.message);
  }
  std::string key(checks::name_of(finding.kind));
  for (const std::string& site : sites) key += "\n" + site;
  return sites.empty() ? key + finding.message : key;
}

void add_lines(Report& report, const std::optional<profile::Profile>& part) {
  if (part) profile::add(report.lines ? *report.lines : report.lines.emplace(), *part);
}

Findings merge(std::vector<Findings> lists) {
  std::erase_if(lists, [](const Findings& list) { return list.empty(); });
  if (lists.size() == 1) return std::move(lists.front());
  std::multimap<std::string, const Findings*> ordered;
  for (const Findings& list : lists) ordered.emplace(to_json({list}), &list);

  Findings merged;
  // What one list keeps apart at the same lines stays apart.
  std::map<std::pair<std::string, unsigned>, std::size_t> places;
  for (const auto& entry : ordered) {
    std::map<std::string, unsigned> seen;
    for (const checks::Finding& finding : *entry.second) {
      const std::string lines = lines_of(finding);
      const auto [place, is_new] = places.try_emplace({lines, seen[lines]++}, merged.size());
      if (is_new) {
        merged.push_back(finding);
      } else {
        merged[place->second].count += finding.count;
        merged[place->second].same_value &= finding.same_value;
      }
    }
  }
  return merged;
}

Report merge(std::vector<Report> reports) {
  Report merged;
  for (const Report& report : reports) {
    add_lines(merged, report.lines);
    add_excerpts(merged.sources, report.sources);
  }
  std::vector<Findings> lists;
  for (Report& report : with_shards_joined(std::move(reports))) {
    lists.push_back(std::move(report.findings));
    merged.cut_short.merge(report.cut_short);
    for (Exploration& each : report.explorations) merged.explorations.push_back(std::move(each));
  }
  merged.findings = merge(std::move(lists));
  return merged;
}

int status_of(const Report& report) {
  if (!report.findings.empty()) return kFindingsStatus;
  for (const Exploration& exploration : report.explorations) {
    if (exploration.failure) return exploration.failure->status;
  }
  const bool has_all_shards = std::all_of(report.explorations.begin(), report.explorations.end(),
                                          [](const Exploration& each) { return each.is_whole(); });
  return report.is_complete() && has_all_shards ? 0 : kCannotStatus;
}

}  // namespace warpstep::cli
