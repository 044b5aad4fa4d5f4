// The architectures that code is built for, and the GPUs that can run it.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace warpstep::model {

struct Target {
  /// Which later GPUs can run the code. The fewer, the more instructions it may use.
  enum class Portability : std::uint8_t {
    all,     // sm_100
    family,  // sm_100f: those with the same major number
    none,    // sm_100a
  };

  /// 90 for sm_90 and sm_90a.
  unsigned number = 0;
  Portability portability = Portability::all;

  /// Whether this has every feature of `other`.
  [[nodiscard]] bool includes(Target other) const;

  friend bool operator==(const Target&, const Target&) = default;
};

/// Reads "90", "90a" or "100f".
[[nodiscard]] std::optional<Target> parse_target(std::string_view text);
/// "sm_90a".
[[nodiscard]] std::string to_string(Target target);

}  // namespace warpstep::model
