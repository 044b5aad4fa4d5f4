// What the checkers of all processes know of the memory that they share.
#pragma once

#include <boost/icl/interval_set.hpp>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>

#include "interpreter/checks/reporting/reporter.hpp"
#include "interpreter/checks/shadow/defined_bytes.hpp"
#include "interpreter/checks/sharing/shared_memory.hpp"

namespace warpstep::checks {

/// Counts the submissions and the waits of all hosts. What one host tells another is unseen, so as
/// between the threads of one, a wait counts for whatever any of them submits later.
using Tick = std::uint64_t;
inline constexpr Tick kNever = ~Tick{0};

struct SharedBytes {
  std::uint64_t size = 0;
  DefinedBytes written;
  /// Where its owner has freed it.
  std::optional<Site> freed;
};

/// The bytes that one instruction, or one side of a copy, has touched through one address range.
struct Footprint {
  enum class Manner : std::uint8_t {
    plain,
    strong,
    /// A copy or fill that is so small that it may set or fetch a flag.
    flag_copy,
    /// Made before the memory was shared: any byte may have been touched, in any way.
    unknown,
  };
  struct Key {
    Address view = 0;
    SiteRef ref;
    AccessKind kind = AccessKind::load;
    Manner manner = Manner::plain;

    friend auto operator<=>(const Key&, const Key&) = default;
  };

  Key key;
  std::shared_ptr<SharedBytes> shared;
  /// Its role lacks the words that say when and where.
  std::shared_ptr<const Site> site;
  boost::icl::interval_set<std::uint64_t> offsets;
  /// Of the last access.
  std::uint64_t element_size = 1;
};

/// A launch or a copy that has ended.
struct Use {
  Timeline timeline;
  WorkId work = 0;
  /// When a host first knew of its end.
  Tick awaited = kNever;
  std::vector<Footprint> footprints;
};

struct Ledger {
  std::mutex mutex;
  Tick now = 0;
  unsigned process_count = 0;
  /// Those that some work, queued or to come, may not be ordered after.
  std::list<Use> uses;
  /// Work that some host has waited for through an event, until its own process has heard so.
  Knowledge awaited;
  /// When each piece of unfinished work was submitted.
  std::multiset<Tick> unfinished;
  /// For each pair of places that race, the one process that reports them.
  std::map<std::set<std::string>, unsigned> reporters;
  /// The processes whose work may signal to another's through memory.
  std::set<unsigned> signalling;
};

}  // namespace warpstep::checks
