// What a timeline knows of a run.
#pragma once

#include <deque>
#include <map>

#include "interpreter/device/machine.hpp"
#include "interpreter/timeline/page_tables.hpp"

namespace warpstep::timeline {

struct Entry {
  Instant at;
  Input input;
  /// A write's bytes.
  Payload payload;
  /// Set if it came from an observer of this work's beginning.
  WorkId during = 0;
};

/// Whole blocks of one grid, with no other resident before or after them. A replay that does not
/// need what they write can leap over them.
struct Leap {
  WorkId grid = 0;
  std::uint64_t blocks = 0;
  /// As they were afterwards.
  std::uint64_t milestones = 0;
  RandomSchedule schedule{Random(0)};
};

/// A short piece of the run. Together they are the index by which searches avoid most of it.
struct Stretch {
  /// It has what ran after position `begin.position`, up to position `end`.
  Instant begin;
  std::uint64_t end = 0;
  /// The number of the first entry that came after its beginning.
  std::uint64_t first_entry = 0;
  Footprint reads;
  Footprint writes;
  /// Its `grid` is 0 if there can be none.
  Leap leap;
  bool has_statements = false;
};

struct Layout {
  std::vector<Mapping> mappings;
  std::map<Address, Allocation> allocations;
};

struct Checkpoint {
  Instant at;
  std::uint64_t next_entry = 0;
  /// Its work is bare: see transfers.hpp.
  std::shared_ptr<const DeviceState> state;
  std::shared_ptr<const Layout> layout;
  Snapshot pages;
  /// What all but the pages' bytes take.
  std::uint64_t bytes = 0;
};

struct LaunchRecord {
  std::shared_ptr<const Work> work;
  /// Null until it begins.
  std::shared_ptr<const Program> program;
  /// Its statements ran after position `begin`, up to position `end`.
  std::uint64_t begin = 0;
  std::optional<std::uint64_t> end;
  bool has_faulted = false;
};

/// Lanes that a checker took out of an access.
struct Withheld {
  AccessKind kind = AccessKind::load;
  LaneMask lanes = 0;
  /// That of the lowest of them.
  Address address = 0;
};

struct Log {
  /// Entries are numbered from the run's first.
  [[nodiscard]] std::uint64_t end_entry() const { return first_entry + entries.size(); }
  [[nodiscard]] const Entry& entry(std::uint64_t number) const {
    return entries[number - first_entry];
  }
  /// The index of the first stretch that ends after `position`.
  [[nodiscard]] std::size_t stretch_after(std::uint64_t position) const;
  /// The latest at or before `position`; the first if there is none.
  [[nodiscard]] const Checkpoint& checkpoint_for(std::uint64_t position) const;

  /// Takes a checkpoint of the machine as it stands, unless there is one at that position.
  void add_checkpoint(const Machine& machine, std::uint64_t next_entry,
                      const std::shared_ptr<const Layout>& layout, PageTables& pages);
  /// Thins checkpoints, most of all far from the present and from `focus`, and coarsens the index.
  /// If that is not enough and `may_forget` holds, the oldest part of the run goes.
  void keep_within_budget(std::uint64_t focus, bool may_forget);
  /// Roughly the memory that all but the store's chunks take.
  [[nodiscard]] std::uint64_t bookkeeping_bytes() const;

  std::uint64_t memory_budget = 0;
  std::shared_ptr<Store> store;

  std::deque<Entry> entries;
  std::uint64_t first_entry = 0;
  /// By the work that brings them.
  std::map<WorkId, Payload> uploads;

  // The rest is kept only for going back.

  std::deque<Stretch> stretches;
  /// The ranges in their footprints.
  std::uint64_t range_count = 0;
  /// How many of them there must be before joining them is tried again.
  std::size_t next_coarsening = 0;
  /// By position. There is always one.
  std::deque<Checkpoint> checkpoints;
  std::map<WorkId, LaunchRecord> launches;
  /// By DeviceState::own_allocations.
  std::map<std::uint64_t, input::Allocate> own_allocations;
  /// The number of each wait's Release.
  std::map<WorkId, std::uint64_t> releases;
  /// What streams have waited on, which every replay needs.
  Footprint awaited;
  /// By position.
  std::multimap<std::uint64_t, Withheld> withheld;
  /// The start of the run has had to go.
  bool is_cut_short = false;
  /// A replay did not repeat the run, and went on from the next checkpoint.
  bool has_gone_astray = false;
};

[[nodiscard]] std::shared_ptr<const Layout> layout_of(const GlobalMemory& memory);

}  // namespace warpstep::timeline
