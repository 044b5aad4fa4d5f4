// Frees that are wrong or come too early, and frees that never come.
#pragma once

#include "interpreter/checks/reporting/memory_place.hpp"

namespace warpstep::checks {

class Lifetimes {
 public:
  Lifetimes(Allocations& allocations, Reporter& reporter)
      : allocations_(allocations), reporter_(reporter) {}

  void report_second_free(const FreedObject& freed, const Caller& caller, const Occasion& occasion);
  void report_invalid_free(Address address, const Caller& caller, const Occasion& occasion);
  /// A stream frees memory that another stream's work has used, with nothing to order the two.
  void report_early_free(const Object& object, HostSite site, SiteRef user, const Site& use);
  /// A queued copy or fill finds its memory gone.
  void report_late_transfer(Address address, AccessKind kind, HostSite site);
  void report_leaks();

 private:
  Allocations& allocations_;
  Reporter& reporter_;
};

}  // namespace warpstep::checks
