#include "interpreter/checks/reporting/reporter.hpp"

#include <fmt/core.h>

#include "interpreter/execution/inspection.hpp"
#include "ptx/demangle.hpp"

namespace warpstep::checks {
namespace {

SourcePlace fold_place(const Site& site) {
  if (site.frames.empty()) return {};
  const SourcePlace& place = site.frames[site.user_frame];
  return {place.file, place.line, 0, place.line == 0 ? place.function : ""};
}

}  // namespace

bool Reporter::report(const FindingKey& incident, const Occasion& occasion,
                      const std::function<Finding()>& describe, bool same_value) {
  auto known = incidents_.find(incident);

  if (known == incidents_.end()) {
    Finding finding = describe();
    finding.kind = incident.kind;
    finding.same_value = same_value;
    const std::size_t count = findings_.size();
    known = incidents_.emplace(incident, admit(incident, occasion, std::move(finding))).first;
    if (findings_.size() != count) return true;
  }
  if (known->second == kSuppressed) return false;
  ++findings_[known->second].count;
  findings_[known->second].same_value &= same_value;
  return true;
}

std::size_t Reporter::admit(const FindingKey& incident, const Occasion& occasion, Finding finding) {
  if (options_.suppressed && options_.suppressed(finding)) return kSuppressed;
  Fold fold{finding.kind, {}};
  const std::size_t end = incident.first_site + (incident.second == SiteRef{} ? 1U : 2U);
  for (std::size_t index = incident.first_site; index < std::min(end, finding.sites.size());
       ++index) {
    fold.second.push_back(fold_place(finding.sites[index]));
  }
  std::sort(fold.second.begin(), fold.second.end());
  const auto [entry, is_new] = folds_.try_emplace(std::move(fold), findings_.size());
  if (is_new) {
    findings_.push_back(std::move(finding));
    if (options_.on_finding) options_.on_finding(findings_.back(), occasion);
  }
  return entry->second;
}

Site Reporter::device_site(std::string role, std::uint32_t site, std::optional<Dim3> block,
                           std::optional<Dim3> thread) const {
  const CodeSite& code = sites_[site];
  std::vector<SourcePlace> frames = source_places(code.stack);
  const std::size_t user = user_frame(frames);
  return {std::move(role), std::move(frames), user, ptx::short_name(code.program->name()), block,
          thread};
}

Site Reporter::device_site(std::string role, const WarpContext& warp, unsigned lane) const {
  return device_site(std::move(role), sites_.id_at(warp), warp.block->index,
                     warp.thread_index(lane));
}

Site Reporter::host_site(std::string role, HostSite site) const {
  Site result{.role = std::move(role)};
  if (site != 0 && options_.host_frames) result.frames = options_.host_frames(site);
  result.user_frame = user_frame(result.frames);
  return result;
}

std::string Reporter::transferrer(HostSite site) const {
  const std::vector<SourcePlace> frames = host_site("", site).frames;
  return !frames.empty() && frames[0].file == kStandInFile ? frames[0].function : "a copy or fill";
}

std::string_view name_of(AccessKind kind) {
  if (kind == AccessKind::atomic) return "atomic update";
  return kind == AccessKind::load ? "read" : "write";
}

std::string describe(const AccessMode& mode) {
  const bool is_async = mode.is_copy() || mode.agent == Agent::tensor_core;
  return fmt::format("{}-byte {}{}", mode.size, is_async ? "asynchronous " : "",
                     name_of(mode.kind));
}

std::string describe_lanes(LaneMask lanes) {
  std::string text = lane_count(lanes) == 1 ? "lane " : "lanes ";
  while (lanes != 0) {
    const unsigned first = lowest_lane(lanes);
    const unsigned last = first + std::countr_one(lanes >> first) - 1;
    text += first == last ? std::to_string(first) : fmt::format("{}-{}", first, last);
    lanes &= ~first_lanes(last + 1);
    if (lanes != 0) text += ", ";
  }
  return text;
}

}  // namespace warpstep::checks
