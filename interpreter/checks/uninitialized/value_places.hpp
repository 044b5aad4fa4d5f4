// Whether one byte of a thread's register or memory is undefined, for a debugger.
#pragma once

#include "interpreter/checks/checker.hpp"
#include "interpreter/checks/shadow/allocations.hpp"
#include "interpreter/checks/shadow/shared_regions.hpp"
#include "interpreter/checks/uninitialized/value_shadow.hpp"

namespace warpstep::checks {

class ValuePlaces {
 public:
  ValuePlaces(Allocations& allocations, SharedRegions& shared, ValueShadow& shadow)
      : allocations_(allocations), shared_(shared), shadow_(shadow) {}

  [[nodiscard]] bool is_undefined(const ValuePlace& place, std::uint64_t byte) const;
  void define(const ValuePlace& place, std::uint64_t byte);

 private:
  /// Both are null where the place has none.
  [[nodiscard]] Region* region_of(const ValuePlace& place, Address address) const;
  [[nodiscard]] WarpValues* warp_of(const ValuePlace& place) const;

  Allocations& allocations_;
  SharedRegions& shared_;
  ValueShadow& shadow_;
};

}  // namespace warpstep::checks
