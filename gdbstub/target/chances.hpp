// The parts of the past in which anything could stop. A long move jumps over the rest.
#pragma once

#include "gdbstub/target/target.hpp"

namespace warpstep::gdb {

class Chances {
 public:
  /// For what the observer listens for now.
  Chances(Target& target, bool goes_forwards);

  /// The latest moment up to `position` that ends such a part, or lies in one.
  [[nodiscard]] std::optional<std::uint64_t> last_until(std::uint64_t position) const;
  /// The earliest moment from `position` on that begins one, or lies in one.
  [[nodiscard]] std::optional<std::uint64_t> first_from(std::uint64_t position) const;

 private:
  /// Of positions.
  timeline::Footprint parts_;
};

}  // namespace warpstep::gdb
