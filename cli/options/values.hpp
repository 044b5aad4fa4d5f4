// The values that options take. Each reader throws a Refusal that says what it expects.
#pragma once

#include <string_view>

#include "cli/options/options.hpp"

namespace warpstep::cli {

/// Stands beside the kinds, in --checks and in suppressions, for races whose sides write alike.
inline constexpr std::string_view kSameValueRace = "same-value-race";

/// "race, out-of-bounds, ...".
[[nodiscard]] std::string kind_names();

[[nodiscard]] std::uint64_t read_count(std::string_view text, std::uint64_t least,
                                       std::uint64_t most);
[[nodiscard]] double read_seconds(std::string_view text);
[[nodiscard]] Dim3 read_extent(std::string_view text);
[[nodiscard]] unsigned read_architecture(std::string_view text);
/// By name or by number.
[[nodiscard]] uid_t read_user(std::string_view text);
[[nodiscard]] Shard read_shard(std::string_view text);
[[nodiscard]] std::vector<std::uint64_t> read_switches(std::string_view text);
/// The place of `text` among `choices`, which are written "one|other".
[[nodiscard]] std::size_t read_choice(std::string_view text, std::string_view choices);
void read_checks(std::string_view text, CheckOptions& options);
/// The names of the checks that are on, though not by default.
[[nodiscard]] std::vector<std::string> added_checks(const CheckOptions& options);
/// Passes over the names that only a newer warpstep knows.
void add_checks(const std::vector<std::string>& names, CheckOptions& options);

}  // namespace warpstep::cli
