#include "cli/options/values.hpp"

#include <fmt/core.h>
#include <pwd.h>

#include <algorithm>
#include <array>
#include <utility>

#include "cli/system/exit.hpp"
#include "text/text.hpp"

namespace warpstep::cli {
namespace {

constexpr std::string_view kStrict = "strict";

[[noreturn]] void expected(std::string_view wanted, std::string_view text) {
  throw Refusal(fmt::format("expected {}, not '{}'", wanted, text));
}

}  // namespace

std::string kind_names() {
  std::string names;
  for (const checks::KindInfo& kind : checks::kKinds) names += fmt::format("{}, ", kind.name);
  return names + std::string(kSameValueRace);
}

std::uint64_t read_count(std::string_view text, std::uint64_t least, std::uint64_t most) {
  const auto count = parse_number(text);
  if (count && *count >= least && *count <= most) return *count;
  expected(most == UINT64_MAX ? fmt::format("a whole number from {} up", least)
                              : fmt::format("a whole number from {} to {}", least, most),
           text);
}

double read_seconds(std::string_view text) {
  constexpr double kLongest = 1e9;
  const auto seconds = parse_number<double>(text);
  if (seconds && *seconds > 0 && *seconds <= kLongest) return *seconds;
  expected("a number of seconds above 0", text);
}

Dim3 read_extent(std::string_view text) {
  const auto parts = split(text, ',');
  std::array<std::uint32_t, 3> extent{1, 1, 1};
  for (std::size_t i = 0; i < parts.size(); ++i) {
    const auto length = parse_number<std::uint32_t>(trimmed(parts[i]));
    if (i >= extent.size() || !length || *length == 0) expected("X[,Y,Z], each from 1 up", text);
    extent[i] = *length;
  }
  return {extent[0], extent[1], extent[2]};
}

unsigned read_architecture(std::string_view text) {
  std::string_view digits = text.starts_with("sm_") ? text.substr(3) : "";
  if (digits.ends_with('a') || digits.ends_with('f')) digits.remove_suffix(1);
  const auto number = parse_number<unsigned>(digits);
  if (number && *number >= 50 && *number < 200) return *number;
  expected("an architecture from sm_50 up, such as sm_86", text);
}

uid_t read_user(std::string_view text) {
  if (const passwd* user = getpwnam(std::string(text).c_str())) return user->pw_uid;
  if (const auto number = parse_number<uid_t>(text)) return *number;
  expected("the name or number of a user", text);
}

Shard read_shard(std::string_view text) {
  constexpr std::uint64_t kMostShards = 1'000'000;
  const auto parts = split(text, '/');
  const auto index = parse_number(parts.front());
  const auto count = parse_number(parts.back());
  if (parts.size() != 2 || !index || !count || *count == 0 || *count > kMostShards ||
      *index > *count) {
    expected("I/N, with I from 1 to N or from 0 to N-1", text);
  }
  return {*index % *count, *count};
}

std::vector<std::uint64_t> read_switches(std::string_view text) {
  if (auto numbers = parse_ranges(text, kMaxSwitches)) return std::move(*numbers);
  expected("a list that `warpstep explore` printed, such as 3,7-9 or none", text);
}

std::size_t read_choice(std::string_view text, std::string_view choices) {
  const auto names = split(choices, '|');
  const auto found = std::find(names.begin(), names.end(), text);
  if (found == names.end()) expected(choices, text);
  return found - names.begin();
}

void read_checks(std::string_view text, CheckOptions& options) {
  options.are_chosen = true;
  bool is_first = true;
  for (std::string_view name : split(text, ',')) {
    name = trimmed(name);
    const bool wanted = !name.starts_with('-');
    const bool has_sign = !wanted || name.starts_with('+');
    if (has_sign) name.remove_prefix(1);
    // It is no kind, so it never takes the place of the defaults.
    if (name == kStrict) {
      options.strict = wanted;
      is_first &= !has_sign;
      continue;
    }
    if (std::exchange(is_first, false) && !has_sign) options.kinds = {};
    if (name == "all") {
      for (const checks::KindInfo& row : checks::kKinds) {
        if (row.is_default || !wanted) options.kinds.set(row.kind, wanted);
      }
    } else if (name == kSameValueRace) {
      options.same_value_races = wanted;
      if (wanted) options.kinds.set(checks::Kind::race);
    } else if (const auto kind = checks::kind_named(name)) {
      options.kinds.set(*kind, wanted);
    } else {
      expected(fmt::format("one of {}, {} or all", kind_names(), kStrict), name);
    }
  }
}

std::vector<std::string> added_checks(const CheckOptions& options) {
  std::vector<std::string> names;
  for (const checks::KindInfo& row : checks::kKinds) {
    if (!row.is_default && options.kinds.has(row.kind)) names.emplace_back(row.name);
  }
  if (options.strict) names.emplace_back(kStrict);
  return names;
}

void add_checks(const std::vector<std::string>& names, CheckOptions& options) {
  for (const std::string& name : names) {
    options.strict |= name == kStrict;
    if (const auto kind = checks::kind_named(name)) options.kinds.set(*kind);
  }
}

}  // namespace warpstep::cli
