// What --profile finds, as plain data.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <string>

namespace warpstep::profile {

struct Counts {
  /// By warps, and the active lanes of those.
  std::uint64_t executions = 0;
  std::uint64_t lanes = 0;
  std::uint64_t global_requests = 0;
  std::uint64_t global_sectors = 0;
  std::uint64_t shared_requests = 0;
  std::uint64_t shared_wavefronts = 0;
  /// Beyond those that the same number of bytes would take in a row.
  std::uint64_t excess_sectors = 0;
  std::uint64_t excess_wavefronts = 0;

  Counts& operator+=(const Counts& more);
};

struct CountField {
  /// In reports.
  const char* name;
  std::uint64_t Counts::*member;
};
inline constexpr auto kCountFields = std::to_array<CountField>({
    {"executions", &Counts::executions},
    {"lanes", &Counts::lanes},
    {"global_requests", &Counts::global_requests},
    {"global_sectors", &Counts::global_sectors},
    {"shared_requests", &Counts::shared_requests},
    {"shared_wavefronts", &Counts::shared_wavefronts},
    {"excess_sectors", &Counts::excess_sectors},
    {"excess_wavefronts", &Counts::excess_wavefronts},
});

struct KernelLine {
  std::string file;
  std::uint32_t line = 0;
  /// Empty for a line of a function that no launched kernel can call.
  std::string kernel;

  friend auto operator<=>(const KernelLine&, const KernelLine&) = default;
};

using Profile = std::map<KernelLine, Counts>;

/// A line that some kernel has then loses its entry for no kernel. The order in which profiles are
/// added makes no difference.
void add(Profile& sum, const Profile& part);

}  // namespace warpstep::profile
