// Checks memory that has several addresses: in several processes, or mapped twice in one.
//
// Each address range is a *view* of the same bytes. The usual checkers see each view alone. This
// one compares whole launches and copies through different views, byte for byte, in the order that
// streams, shared events and the hosts' waits give them. It cannot follow flags from one process to
// another, so where those are in use, a conflict is a *doubt* and no finding.
#pragma once

#include <compare>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "interpreter/base/ids.hpp"

namespace warpstep::checks {

struct Ledger;
struct SharedBytes;

struct Timeline {
  unsigned process = 0;
  StreamId stream = 0;

  friend auto operator<=>(const Timeline&, const Timeline&) = default;
};
/// The newest work of each stream that comes before some point.
using Knowledge = std::map<Timeline, WorkId>;

/// One for all processes. It is safe to use from their threads.
[[nodiscard]] std::shared_ptr<Ledger> make_ledger();
/// `written` has offsets and sizes.
[[nodiscard]] std::shared_ptr<SharedBytes> make_shared_bytes(
    std::uint64_t size, const std::vector<std::pair<std::uint64_t, std::uint64_t>>& written);

/// One process's part. Whoever holds the device may call it.
class SharedMemory {
 public:
  SharedMemory() = default;
  SharedMemory(const SharedMemory&) = delete;
  SharedMemory& operator=(const SharedMemory&) = delete;
  virtual ~SharedMemory() = default;

  /// For the allocation at `address`. Freeing the owner's ends the life of all views.
  virtual void add_view(Address address, std::shared_ptr<SharedBytes> shared, bool is_owner) = 0;
  /// What comes before work that has ended.
  [[nodiscard]] virtual Knowledge knowledge_at(WorkId work) = 0;
  /// The work, which has ended, has waited for another process's.
  virtual void learn(WorkId work, const Knowledge& knowledge) = 0;
  /// This process's work that another's host has waited for, since this was last asked.
  [[nodiscard]] virtual std::vector<WorkId> take_awaited() = 0;
  /// What could not be checked, as sentences.
  [[nodiscard]] virtual const std::set<std::string>& doubts() const = 0;
};

}  // namespace warpstep::checks
