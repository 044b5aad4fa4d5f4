// The heaps and buffers that a program's own allocators have described.
//
// A pool frees a buffer, and hands its bytes out again, while work that uses it is still queued. So
// each work sees the pools as they were when it was submitted.
#pragma once

#include <deque>
#include <set>

#include "interpreter/base/pool_change.hpp"
#include "interpreter/checks/shadow/region.hpp"

namespace warpstep::checks {

class Pools {
 public:
  static constexpr WorkId kNever = ~WorkId{0};

  /// A heap or a buffer.
  struct Part : FreedObject {
    bool is_heap = false;
    /// Later parts lie over earlier ones.
    std::uint64_t serial = 0;
    /// The first work that sees it, and the first that does not.
    WorkId from = 0;
    WorkId until = kNever;

    [[nodiscard]] bool is_seen_by(WorkId work) const { return from <= work && work < until; }
  };

  /// What one work finds at an address.
  struct View {
    /// The innermost part; null outside any heap.
    const Part* part = nullptr;
    /// If that is a heap: the last buffer that lay there, and the next that will.
    const Part* freed = nullptr;
    const Part* future = nullptr;
  };

  /// Bytes that become unwritten, or written, for the work from `from` on.
  struct Renewal {
    Address address = 0;
    std::uint64_t size = 0;
    WorkId from = 0;
    bool is_written = false;
  };

  [[nodiscard]] bool empty() const { return segments_.empty(); }

  void on_submit(WorkId id, WorkId parent);
  /// All work before this has finished.
  void set_oldest(WorkId id);
  [[nodiscard]] WorkId oldest() const { return oldest_; }
  [[nodiscard]] WorkId next_work() const { return next_; }

  /// Returns the buffer if this frees it a second time; else null. A heap of size 0 stands for the
  /// innermost one at the address.
  const Part* change(const PoolChange& change, const std::string& name);
  /// The allocation under these bytes is gone.
  void forget(Address address, std::uint64_t size);

  [[nodiscard]] View at(Address address, WorkId work) const;
  /// The buffer that a stray address in a heap was most likely meant for; null if it has none.
  [[nodiscard]] const Part* nearest_buffer(Address address, const Part& heap, WorkId work) const;
  /// Whether a heap lies in the object: in `buffer`, or if that is null, in an allocation.
  [[nodiscard]] bool is_divided(const Object& object, const Part* buffer, WorkId work) const;
  /// The changes that would give a fresh device what this work sees.
  [[nodiscard]] std::vector<PoolChange> description(WorkId work) const;

  /// Older work may still use what lay there before. So a renewal is due once all of that has
  /// finished, or once newer work touches the range.
  [[nodiscard]] bool has_renewals(Address address, std::uint64_t size, WorkId work) const;
  [[nodiscard]] std::vector<Renewal> take_renewals(Address address, std::uint64_t size,
                                                   WorkId work);

 private:
  /// Bytes that the same parts hold, oldest first.
  struct Segment {
    Address end = 0;
    std::vector<std::shared_ptr<Part>> layers;
  };
  using Segments = std::map<Address, Segment>;

  /// A child grid sees what its first ancestor does.
  [[nodiscard]] WorkId root_of(WorkId work) const;
  [[nodiscard]] Segments::const_iterator segment_at(Address address) const;
  /// The first segment from `address` on, where one now starts if any held it.
  Segments::iterator split(Address address);
  template <class Test>
  [[nodiscard]] Part* innermost(Address address, Test test) const;

  Part& add(const PoolChange& change, bool is_heap);
  void prune(Segment& segment) const;
  /// Ends the parts in a range that are newer than `outer`.
  void end_parts(Address address, std::uint64_t size, std::uint64_t outer, HostSite site);
  void add_buffer(const PoolChange& change, std::uint64_t kept_bytes, std::string name);

  Segments segments_;
  std::multimap<Address, std::weak_ptr<Part>> heaps_;
  /// Buffers of no bytes, which may share their address with another.
  std::multiset<Address> empty_buffers_;
  std::deque<Renewal> renewals_;
  std::map<WorkId, WorkId> roots_;
  std::uint64_t serial_ = 0;
  WorkId oldest_ = 1;
  WorkId next_ = 1;
};

}  // namespace warpstep::checks
