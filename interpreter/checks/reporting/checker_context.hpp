// What a checker with an observer of its own is given, and how it forks.
#pragma once

#include "interpreter/checks/reporting/reporter.hpp"
#include "interpreter/execution/environment.hpp"

namespace warpstep::checks {

class Allocations;

struct CheckerContext {
  const Device& device;
  CodeSites& sites;
  Reporter& reporter;
  Allocations& allocations;
};

/// For a fork: the same checks, but any finding abandons the batch. So every finding comes from a
/// block in its turn, whatever the number of threads.
[[nodiscard]] inline Options options_for_fork(const Options& options) {
  return {.kinds = options.kinds,
          .strict = options.strict,
          .same_value_races = options.same_value_races,
          .suppressed = [](const Finding& /*finding*/) -> bool { throw BatchAbandoned(); }};
}

/// The fork of a checker that keeps nothing from one block to the next, and so has nothing to
/// merge: another `BlockChecker`, with a context of its own.
template <class BlockChecker>
[[nodiscard]] std::unique_ptr<Observer> fork_block_checker(const CheckerContext& parent) {
  struct OwnContext {
    Options own_options;
    CodeSites own_sites;
    Reporter own_reporter{own_options, own_sites};
  };
  struct Fork final : OwnContext, BlockChecker {
    explicit Fork(const CheckerContext& of)
        : OwnContext{options_for_fork(of.reporter.options())},
          BlockChecker({of.device, this->own_sites, this->own_reporter, of.allocations}) {}
  };
  return std::make_unique<Fork>(parent);
}

}  // namespace warpstep::checks
