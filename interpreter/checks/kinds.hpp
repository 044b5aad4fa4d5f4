// The kinds of finding. Options, reports and suppressions know of a kind only from its row here.
#pragma once

#include <algorithm>
#include <array>
#include <bitset>
#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>
#include <variant>

namespace warpstep {
class Observer;
}

namespace warpstep::checks {

/// A SARIF report numbers its rules in this order, so a new kind goes last.
enum class Kind : std::uint8_t {
  race,
  out_of_bounds,
  misaligned,
  use_after_free,
  invalid_free,
  uninitialized,
  barrier_divergence,
  warp_mask,
  deadlock,
  leak,
  assertion,
  api_error,
  stack_overflow,
  nan,
};

enum class Level : std::uint8_t { warning, error };

/// For the kinds that ShadowObserver finds, from the shadow memory that they share: the events that
/// it must follow.
enum class Needs : std::uint8_t {
  /// API calls, faults and stalls, which cost nothing to follow.
  device_events,
  /// Also each warp's memory accesses and synchronisation.
  warp_events,
};

/// Any other kind has an observer of its own, in one file, which is made if the kind is wanted.
struct CheckerContext;
using MakeChecker = std::unique_ptr<Observer> (*)(const CheckerContext& context);

std::unique_ptr<Observer> make_api_checker(const CheckerContext& context);
std::unique_ptr<Observer> make_barrier_checker(const CheckerContext& context);
std::unique_ptr<Observer> make_fault_checker(const CheckerContext& context);
std::unique_ptr<Observer> make_nan_checker(const CheckerContext& context);

struct KindInfo {
  Kind kind;
  /// As users write it in options and suppressions, and read it in reports.
  std::string_view name;
  std::string_view title;
  Level level;
  std::variant<Needs, MakeChecker> found_by;
  bool is_default = true;
};

// clang-format off
inline constexpr auto kKinds = std::to_array<KindInfo>({
    {Kind::race, "race", "Data race", Level::error, Needs::warp_events},
    {Kind::out_of_bounds, "out-of-bounds", "Access out of bounds", Level::error, Needs::warp_events},
    {Kind::misaligned, "misaligned", "Misaligned access", Level::error, Needs::warp_events},
    {Kind::use_after_free, "use-after-free", "Use after free", Level::error, Needs::warp_events},
    {Kind::invalid_free, "invalid-free", "Invalid free", Level::error, Needs::device_events},
    {Kind::uninitialized, "uninitialized", "Use of an uninitialised value", Level::error, Needs::warp_events},
    {Kind::barrier_divergence, "barrier-divergence", "Threads meet at different barriers", Level::error, make_barrier_checker},
    {Kind::warp_mask, "warp-mask", "Wrong member mask in a warp operation", Level::error, Needs::warp_events},
    {Kind::deadlock, "deadlock", "Deadlock", Level::error, Needs::device_events},
    {Kind::leak, "leak", "Leak of device memory", Level::warning, Needs::device_events},
    {Kind::assertion, "assert", "Failed assertion or trap", Level::error, make_fault_checker},
    {Kind::api_error, "api-error", "Wrong use of the CUDA API", Level::error, make_api_checker},
    {Kind::stack_overflow, "stack-overflow", "Stack overflow in device code", Level::error, make_fault_checker},
    {Kind::nan, "nan", "NaN or infinity in global memory", Level::error, make_nan_checker, false},
});
// clang-format on

static_assert(
    [] {
      for (std::size_t row = 0; row < kKinds.size(); ++row) {
        if (static_cast<std::size_t>(kKinds[row].kind) != row) return false;
      }
      return true;
    }(),
    "the rows of kKinds must be in the order of Kind");

constexpr const KindInfo& info_of(Kind kind) { return kKinds[static_cast<std::size_t>(kind)]; }
constexpr std::string_view name_of(Kind kind) { return info_of(kind).name; }

constexpr std::optional<Kind> kind_named(std::string_view name) {
  for (const KindInfo& row : kKinds) {
    if (row.name == name) return row.kind;
  }
  return std::nullopt;
}

class KindSet {
 public:
  static KindSet defaults() {
    KindSet kinds;
    for (const KindInfo& row : kKinds) kinds.set(row.kind, row.is_default);
    return kinds;
  }
  [[nodiscard]] bool has(Kind kind) const { return bits_[static_cast<std::size_t>(kind)]; }
  [[nodiscard]] bool any_needs(Needs needs) const {
    return std::any_of(kKinds.begin(), kKinds.end(), [&](const KindInfo& row) {
      const Needs* own = std::get_if<Needs>(&row.found_by);
      return has(row.kind) && own != nullptr && *own == needs;
    });
  }
  KindSet& set(Kind kind, bool wanted = true) {
    bits_[static_cast<std::size_t>(kind)] = wanted;
    return *this;
  }
  friend bool operator==(const KindSet&, const KindSet&) = default;

 private:
  std::bitset<kKinds.size()> bits_;
};

}  // namespace warpstep::checks
