#pragma once

#include <array>

#include "interpreter/numeric/rounding.hpp"

namespace warpstep::numeric {

/// Makes this thread's f32 and f64 arithmetic round in a direction, for as long as it lives. The
/// compiler does not know of that, so the arithmetic must read its operands from memory, and write
/// its results there, within that time.
class HostRounding {
 public:
  explicit HostRounding(Rounding rounding) {
    constexpr std::array kFields = {0U, 3U, 1U, 2U};
    constexpr unsigned kShift = 13;
    asm volatile("stmxcsr %0" : "=m"(saved_));
    set(saved_ | kFields[static_cast<unsigned>(rounding)] << kShift);
  }
  HostRounding(const HostRounding&) = delete;
  HostRounding& operator=(const HostRounding&) = delete;
  ~HostRounding() { set(saved_); }

 private:
  static void set(std::uint32_t control) { asm volatile("ldmxcsr %0" : : "m"(control) : "memory"); }

  std::uint32_t saved_ = 0;
};

}  // namespace warpstep::numeric
