#include "interpreter/checks/reporting/mistake.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

namespace warpstep::checks {
namespace {

/// A place in the order of the source: the kernel's line, then that of each call inside it.
using Position = std::vector<std::uint32_t>;

std::pair<Position, Position> span_of(const Site& one, const Site& other) {
  const auto position = [](const Site& site) {
    Position lines;
    for (auto frame = site.frames.rbegin(); frame != site.frames.rend(); ++frame) {
      lines.push_back(frame->line);
    }
    return lines;
  };
  return std::minmax({position(one), position(other)});
}

bool is_stray_access(Kind kind) {
  return kind == Kind::out_of_bounds || kind == Kind::misaligned || kind == Kind::use_after_free;
}

/// The same for each turn of an unrolled loop, whatever its index.
std::string stray_key(const Finding& finding) {
  std::string key = finding.variable.substr(0, finding.variable.find('['));
  for (const Site& site : finding.sites) {
    key += "\n" + site.role;
    if (!site.kernel.empty()) continue;
    for (const SourcePlace& frame : site.frames)
      key += fmt::format(" {}:{}", frame.file, frame.line);
  }
  return key;
}

bool is_race(const Finding& finding, const RaceTraits& traits) {
  return !traits.cause.empty() && finding.sites.size() >= 2;
}

}  // namespace

SourcePlace fold_place(const Site& site) {
  if (site.frames.empty()) return {};
  const SourcePlace& place = site.frames[site.user_frame];
  return {place.file, place.line, 0, place.line == 0 ? place.function : ""};
}

Mistake::Mistake(const Finding& first, const RaceTraits& traits)
    : rank_(traits.rank()), own_sites_(first.sites.size()) {
  if (is_race(first, traits)) {
    races_.push_back({{first.sites[0], first.sites[1]}, first.variable, traits});
  }
  if (is_stray_access(first.kind)) strays_.push_back(stray_key(first));
}

bool Mistake::explains(const Finding& race, const RaceTraits& traits) const {
  if (!is_race(race, traits)) return false;
  return std::any_of(races_.begin(), races_.end(), [&](const Race& known) {
    const RaceTraits& other = known.traits;
    if (other.cause != traits.cause || other.launch != traits.launch) return false;
    if (traits.launch == 0) {
      const auto calls = std::minmax(traits.calls.first, traits.calls.second);
      return calls.second != 0 && calls == std::minmax(other.calls.first, other.calls.second);
    }
    // One barrier, wait or fence could stand between the sides of both.
    const auto [first, last] = span_of(race.sites[0], race.sites[1]);
    const auto [known_first, known_last] = span_of(known.sides[0], known.sides[1]);
    if (std::max(first, known_first) < std::min(last, known_last)) return true;
    const auto is_shared = [&](const Site& side) {
      return fold_place(side) == fold_place(race.sites[0]) ||
             fold_place(side) == fold_place(race.sites[1]);
    };
    return other.object == traits.object &&
           std::any_of(known.sides.begin(), known.sides.end(), is_shared);
  });
}

void Mistake::absorb(Finding& whole, Finding part, const RaceTraits& traits) {
  if (is_race(part, traits) && !races_.empty()) {
    absorb_race(whole, std::move(part), traits);
  } else if (is_stray_access(part.kind)) {
    absorb_stray_access(whole, std::move(part));
  }
}

void Mistake::absorb_race(Finding& whole, Finding part, const RaceTraits& traits) {
  // Unrolled code has thousands of races at a few lines.
  const auto is_known = [&](const Race& known) {
    return known.traits.cause == traits.cause && known.traits.launch == traits.launch &&
           known.traits.object == traits.object &&
           std::minmax({fold_place(known.sides[0]), fold_place(known.sides[1])}) ==
               std::minmax({fold_place(part.sites[0]), fold_place(part.sites[1])});
  };
  if (std::none_of(races_.begin(), races_.end(), is_known)) {
    races_.push_back({{part.sites[0], part.sites[1]}, part.variable, traits});
  }
  if (traits.rank() > rank_) {
    rank_ = traits.rank();
    own_sites_ = part.sites.size();
    part.count = whole.count;
    whole = std::move(part);
  }
  whole.sites.resize(own_sites_);
  std::set<SourcePlace> named = {fold_place(whole.sites[0]), fold_place(whole.sites[1])};
  for (const Race& race : races_) {
    for (const Site& side : race.sides) {
      if (!named.insert(fold_place(side)).second) continue;
      whole.sites.push_back(side);
      whole.sites.back().trail.reset();
      whole.sites.back().role =
          fmt::format("also {}{}{}", side.role, race.variable.empty() ? "" : " of ", race.variable);
    }
  }
}

void Mistake::absorb_stray_access(Finding& whole, Finding part) {
  constexpr std::size_t kMostOnLine = 4;
  const std::string key = stray_key(part);
  if (strays_.size() == kMostOnLine || std::count(strays_.begin(), strays_.end(), key) != 0) return;
  strays_.push_back(key);
  whole.message += "; " + part.message;
  std::move(part.sites.begin(), part.sites.end(), std::back_inserter(whole.sites));
}

}  // namespace warpstep::checks
