// Keeps the findings, folds repeats, and describes the parties to them.
#pragma once

#include <compare>
#include <map>

#include "interpreter/checks/analysis/code_sites.hpp"
#include "interpreter/checks/checker.hpp"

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

  /// Calls `describe` only for an incident that is new. The finding that it returns needs no kind.
  /// False if the user has suppressed it.
  bool report(const FindingKey& incident, const Occasion& occasion,
              const std::function<Finding()>& describe, bool same_value = false);

  [[nodiscard]] Site device_site(std::string role, std::uint32_t site, std::optional<Dim3> block,
                                 std::optional<Dim3> thread) const;
  /// One lane at the running instruction.
  [[nodiscard]] Site device_site(std::string role, const WarpContext& warp, unsigned lane) const;
  [[nodiscard]] Site host_site(std::string role, HostSite site) const;
  /// What touches memory for this call: the stand-in's name, or "a copy or fill".
  [[nodiscard]] std::string transferrer(HostSite site) const;

 private:
  /// The kind, and the user's lines of the parties.
  using Fold = std::pair<Kind, std::vector<SourcePlace>>;
  static constexpr std::size_t kSuppressed = ~std::size_t{0};

  std::size_t admit(const FindingKey& incident, const Occasion& occasion, Finding finding);

  Options& options_;
  CodeSites& sites_;
  std::vector<Finding> findings_;
  std::map<FindingKey, std::size_t> incidents_;
  std::map<Fold, std::size_t> folds_;
};

/// "write", "read" or "atomic update".
[[nodiscard]] std::string_view name_of(AccessKind kind);
/// "4-byte write".
[[nodiscard]] std::string describe(const AccessMode& mode);
/// "lane 3", "lanes 0-7, 12".
[[nodiscard]] std::string describe_lanes(LaneMask lanes);

}  // namespace warpstep::checks
