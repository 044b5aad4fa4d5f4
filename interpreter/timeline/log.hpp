// What a timeline knows of a run.
#pragma once

#include <deque>
#include <map>

#include "interpreter/timeline/index.hpp"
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

  Index index;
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
/// Of the machine as it stands. What it shares with `before` is not counted among its bytes.
[[nodiscard]] Checkpoint checkpoint_of(const Machine& machine, std::uint64_t next_entry,
                                       const std::shared_ptr<const Layout>& layout, Snapshot pages,
                                       const Checkpoint* before = nullptr);

}  // namespace warpstep::timeline
