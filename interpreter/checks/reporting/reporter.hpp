// Keeps the findings, folds repeats, and describes the parties to them.
#pragma once

#include <compare>
#include <map>

#include "interpreter/checks/analysis/code_sites.hpp"
#include "interpreter/checks/checker.hpp"
#include "interpreter/checks/reporting/mistake.hpp"
#include "interpreter/execution/party.hpp"

namespace warpstep::checks {

/// A place in device code or in the host's, by number.
struct SiteRef {
  std::uint32_t site = 0;
  bool on_host = false;

  friend auto operator<=>(const SiteRef&, const SiteRef&) = default;
};

/// Enough to tell a repeat without describing it.
struct FindingKey {
  Kind kind = Kind::race;
  SiteRef first;
  SiteRef second;
  /// Which of the finding's sites `first` is. `second`, if there is one, is the next.
  std::uint8_t first_site = 0;

  friend auto operator<=>(const FindingKey&, const FindingKey&) = default;
};

class Reporter {
 public:
  Reporter(Options& options, CodeSites& sites) : options_(options), sites_(sites) {}

  [[nodiscard]] const Options& options() const { return options_; }
  [[nodiscard]] bool wants(Kind kind) const { return options_.kinds.has(kind); }
  [[nodiscard]] bool is_strict() const { return options_.strict; }
  [[nodiscard]] const std::vector<Finding>& findings() const { return findings_; }

  /// Calls `describe` only for an incident that is new, or a race that has risen in rank. The
  /// finding that it returns needs no kind. False if the user has suppressed it.
  bool report(const FindingKey& incident, const Occasion& occasion,
              const std::function<Finding()>& describe, const RaceTraits& traits = {});
  /// As Checker::take_news.
  [[nodiscard]] std::vector<Finding> take_news();
  /// Lets a finding that lies wholly in library code, or that Python led to, name the user's
  /// launch.
  void find_launches_by(std::function<HostSite(WarpRef)> finder) { launch_of_ = std::move(finder); }
  /// Whether an incident of this kind has had the site as its first party.
  [[nodiscard]] bool has_reported(Kind kind, SiteRef site) const;

  [[nodiscard]] Site device_site(std::string role, std::uint32_t site, std::optional<Dim3> block,
                                 std::optional<Dim3> thread) const;
  /// One lane at the running instruction.
  [[nodiscard]] Site device_site(std::string role, const WarpContext& warp, unsigned lane) const;
  [[nodiscard]] Site device_site(std::string role, const Grid& grid, const Party& party) const;
  [[nodiscard]] Site host_site(std::string role, HostSite site) const;
  /// What touches memory for this call: the stand-in's name, or "a copy or fill".
  [[nodiscard]] std::string transferrer(HostSite site) const;

 private:
  /// The kind, and the user's lines of the parties.
  using Fold = std::pair<Kind, std::vector<SourcePlace>>;
  static constexpr std::size_t kSuppressed = ~std::size_t{0};

  struct Incident {
    /// Its finding's index.
    std::size_t finding = kSuppressed;
    std::pair<bool, RaceTraits::Reach> rank;
  };

  std::size_t admit(const FindingKey& incident, const Occasion& occasion, Finding finding,
                    const RaceTraits& traits);
  void add_launch(Finding& finding, const Occasion& occasion) const;

  Options& options_;
  CodeSites& sites_;
  std::vector<Finding> findings_;
  /// One for each finding.
  std::vector<Mistake> mistakes_;
  std::map<FindingKey, Incident> incidents_;
  std::map<Fold, std::size_t> folds_;
  std::function<HostSite(WarpRef)> launch_of_;
  /// How many findings there were when the news were last taken, and those that have come again.
  std::size_t old_findings_ = 0;
  std::map<std::size_t, Finding> repeats_;
};

/// "write", "read" or "atomic update".
[[nodiscard]] std::string_view name_of(AccessKind kind);
/// "4-byte write".
[[nodiscard]] std::string describe(const AccessMode& mode);
/// "lane 3", "lanes 0-7, 12".
[[nodiscard]] std::string describe_lanes(LaneMask lanes);

}  // namespace warpstep::checks
