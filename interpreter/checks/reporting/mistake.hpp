// Decides which races are one mistake, and makes one finding of them.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "interpreter/checks/finding.hpp"

namespace warpstep::checks {

/// What tells a race from others, besides its lines.
struct RaceTraits {
  /// How far apart two threads of a launch are. What mends a race mends the nearer ones too. Lanes
  /// of one statement count as far apart, since no barrier can part them.
  enum class Reach : std::uint8_t { none, lanes, warps, statement, blocks };

  /// Races that need different cures are never one mistake.
  std::string_view cause;
  Reach reach = Reach::none;
  bool same_value = false;
  /// The launch that holds both sides; 0 if there is none.
  WorkId launch = 0;
  /// Else the calls that submitted the two sides, in any order; 0 stands for the host.
  std::pair<HostSite, HostSite> calls;
  /// Stands for the variable or allocation, and is never looked into.
  const void* object = nullptr;

  /// Of one mistake's races, the highest in rank speaks for all.
  [[nodiscard]] std::pair<bool, Reach> rank() const { return {!same_value, reach}; }
};

/// The user's line of a site, by which repeats are told.
[[nodiscard]] SourcePlace fold_place(const Site& site);

/// What has been folded into one finding.
class Mistake {
 public:
  Mistake(const Finding& first, const RaceTraits& traits);

  /// Whether a race at other lines would go with the same cure.
  [[nodiscard]] bool explains(const Finding& race, const RaceTraits& traits) const;
  /// Makes `whole` tell of `part` too, if that says anything new.
  void absorb(Finding& whole, Finding part, const RaceTraits& traits);

 private:
  struct Race {
    std::array<Site, 2> sides;
    std::string variable;
    RaceTraits traits;
  };

  void absorb_race(Finding& whole, Finding part, const RaceTraits& traits);
  void absorb_stray_access(Finding& whole, Finding part);

  std::vector<Race> races_;
  std::pair<bool, RaceTraits::Reach> rank_;
  /// How many of the finding's sites are those of the race that speaks for all.
  std::size_t own_sites_;
  /// What each stray access on the line did, and to what.
  std::vector<std::string> strays_;
};

}  // namespace warpstep::checks
