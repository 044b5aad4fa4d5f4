// Operations that count, and do nothing else. Counters are known by their numbers: see Counters.
#pragma once

#include <optional>

#include "interpreter/instructions/draft.hpp"
#include "interpreter/profile/profile.hpp"

namespace warpstep::profile {

/// What a run's probe, and what an access's, adds to: neighbouring counters, in this order.
inline constexpr std::array kRunCounters = {&Counts::executions, &Counts::lanes};
inline constexpr std::array kCostCounters = {
    &Counts::global_requests, &Counts::global_sectors,    &Counts::excess_sectors,
    &Counts::shared_requests, &Counts::shared_wavefronts, &Counts::excess_wavefronts};

[[nodiscard]] Operation run_probe(VectorIsa isa, std::uint32_t counter);

/// Nothing for an operation that makes no request of global or shared memory. The probe's last
/// source is still to be added: a word that holds the number of its first counter.
[[nodiscard]] std::optional<Operation> cost_probe(VectorIsa isa, const Operation& access);

}  // namespace warpstep::profile
