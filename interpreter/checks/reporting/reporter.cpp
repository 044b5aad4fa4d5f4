#include "interpreter/checks/reporting/reporter.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "interpreter/execution/inspection.hpp"
#include "ptx/demangle.hpp"

namespace warpstep::checks {

bool Reporter::report(const FindingKey& incident, const Occasion& occasion,
                      const std::function<Finding()>& describe, const RaceTraits& traits) {
  const auto described = [&] {
    Finding finding = describe();
    finding.kind = incident.kind;
    finding.same_value = traits.same_value;
    return finding;
  };
  auto known = incidents_.find(incident);
  if (known == incidents_.end() || traits.rank() > known->second.rank) {
    const std::size_t count = findings_.size();
    const std::size_t index = admit(incident, occasion, described(), traits);
    known = incidents_.insert_or_assign(incident, Incident{index, traits.rank()}).first;
    if (findings_.size() != count) return true;
  } else if (const std::size_t index = known->second.finding;
             index < old_findings_ && !repeats_.contains(index)) {
    add_launch(repeats_[index] = described(), occasion);
  }
  if (known->second.finding == kSuppressed) return false;
  ++findings_[known->second.finding].count;
  return true;
}

std::size_t Reporter::admit(const FindingKey& incident, const Occasion& occasion, Finding finding,
                            const RaceTraits& traits) {
  if (options_.suppressed && options_.suppressed(finding)) return kSuppressed;
  Fold fold{finding.kind, {}};
  const std::size_t end = incident.first_site + (incident.second == SiteRef{} ? 1U : 2U);
  for (std::size_t index = incident.first_site; index < std::min(end, finding.sites.size());
       ++index) {
    fold.second.push_back(fold_place(finding.sites[index]));
  }
  std::sort(fold.second.begin(), fold.second.end());
  add_launch(finding, occasion);
  const auto [entry, is_new] = folds_.try_emplace(std::move(fold));
  if (is_new) {
    const auto explains = [&](const Mistake& each) { return each.explains(finding, traits); };
    entry->second = std::find_if(mistakes_.begin(), mistakes_.end(), explains) - mistakes_.begin();
  }
  const std::size_t index = entry->second;
  if (index < findings_.size()) {
    if (index < old_findings_) repeats_.try_emplace(index, finding);
    mistakes_[index].absorb(findings_[index], std::move(finding), traits);
    return index;
  }
  mistakes_.emplace_back(finding, traits);
  findings_.push_back(std::move(finding));
  if (options_.on_finding) options_.on_finding(findings_.back(), occasion);
  return index;
}

std::vector<Finding> Reporter::take_news() {
  std::vector<Finding> news;
  for (auto& [index, repeat] : std::exchange(repeats_, {})) news.push_back(std::move(repeat));
  for (; old_findings_ < findings_.size(); ++old_findings_)
    news.push_back(findings_[old_findings_]);
  return news;
}

void Reporter::add_launch(Finding& finding, const Occasion& occasion) const {
  const auto is_launch = [](const Site& site) { return site.role.starts_with("launched"); };
  if (!occasion.warp || !launch_of_ || std::ranges::any_of(finding.sites, is_launch)) return;
  Site launch = host_site("launched", launch_of_(*occasion.warp));
  const auto is_users_kernel = [](const Site& site) {
    return !site.kernel.empty() && !site.frames.empty() &&
           !is_library_file(site.frames[site.user_frame].file);
  };
  // From Python, the way to a kernel is long and hard to guess.
  const auto is_python = [](const SourcePlace& frame) { return frame.file.ends_with(".py"); };
  if (!launch.frames.empty() && (std::ranges::any_of(launch.frames, is_python) ||
                                 std::ranges::none_of(finding.sites, is_users_kernel))) {
    finding.sites.push_back(std::move(launch));
  }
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

Site Reporter::device_site(std::string role, const Grid& grid, const Party& party) const {
  return device_site(std::move(role), sites_.id_of(grid, party.stack()), party.block,
                     grid.launch().block.index_at(party.thread));
}

bool Reporter::has_reported(Kind kind, SiteRef site) const {
  const auto found = incidents_.lower_bound({kind, site});
  return found != incidents_.end() && found->first.kind == kind && found->first.first == site;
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
