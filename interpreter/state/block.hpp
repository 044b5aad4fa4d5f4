// Resident blocks, and the grids that they belong to.
#pragma once

#include <array>
#include <boost/align/aligned_allocator.hpp>
#include <deque>
#include <map>
#include <memory>
#include <set>
#include <vector>

#include "interpreter/code/program.hpp"
#include "interpreter/state/warp.hpp"
#include "interpreter/state/work.hpp"

namespace warpstep {

inline constexpr unsigned kBarrierCount = 16;

struct Barrier {
  /// Warps whose live lanes have all arrived, one bit each.
  std::uint32_t arrived = 0;
  /// The threads that open it; 0 for all that are live.
  std::uint32_t expected = 0;
  /// For bar.red: the threads that voted, and those that voted true.
  std::uint32_t voters = 0;
  std::uint32_t ayes = 0;
};

/// A row that straddles cache lines is slow to write and to read back.
using SharedBytes =
    std::vector<std::byte, boost::alignment::aligned_allocator<std::byte, sizeof(CacheLine)>>;

struct Block {
  /// The grid's work; 0 while the slot is vacant.
  WorkId grid = 0;
  /// Its place in the table of resident blocks. Slots are few, and reused.
  std::uint32_t slot = 0;
  Dim3 index;
  /// The slots of its cluster's blocks, by rank. All stay resident until the last one ends.
  std::vector<std::uint32_t> cluster;
  std::uint32_t cluster_rank = 0;

  std::vector<Warp> warps;
  /// One bit for each warp with a live lane, and for each that has a path which is not waiting.
  std::uint32_t live_warps = 0;
  std::uint32_t ready_warps = 0;
  /// Warps that have given way to the others, and wait for the block's next round.
  std::uint32_t yielded_warps = 0;
  /// Of those, the ones that may well get further in that round.
  std::uint32_t hopeful_warps = 0;
  /// Backward branches left in the current quantum, and the quanta that it has used up.
  std::uint32_t quantum = 0;
  std::uint64_t quanta = 0;
  /// Cycles that have passed besides those of loops.
  std::uint64_t clock = 0;
  /// Indexed by shared address.
  SharedBytes shared;
  std::array<Barrier, kBarrierCount> barriers;
  /// The barriers that some warp has arrived at, one bit each.
  std::uint32_t busy_barriers = 0;
  /// A thread has run griddepcontrol.launch_dependents.
  bool has_triggered = false;
  /// None of its warps has run yet.
  bool is_fresh = false;
  /// So many lanes, from each multiple of that number, lie in one row of the block: 32, 16 or 0.
  std::uint8_t lanes_in_row = 0;
  /// The launch whose prologue its register files hold.
  WorkId prepared_for = 0;
  Attachments attachments;
};

using BlockTable = std::deque<Block>;

/// A launch that has begun. Its blocks start a cluster at a time, when they are first needed.
struct Grid {
  WorkId id = 0;
  /// Counts the device's launches from 0, in the order that they begin.
  std::uint64_t number = 0;
  std::shared_ptr<const Work> work;
  std::shared_ptr<const Program> program;
  /// For a cooperative launch, the memory that grid-wide synchronisation uses.
  Address workspace = 0;
  /// It began early, and some of Work::prerequisites have yet to finish.
  bool has_prerequisites = false;

  /// Clusters start in the order cluster_at(0), cluster_at(1), ...; this many have had their turn.
  std::uint64_t cursor = 0;
  std::uint64_t first_cluster = 0;
  std::uint64_t cluster_stride = 1;
  /// A seed shuffles clusters only within windows that the GPU holds at once, because real programs
  /// rely on earlier blocks having started (a scan that looks back, for one).
  std::uint64_t shuffle_window = 1;
  /// How many of its blocks can be resident; 0 until that is needed.
  std::uint64_t capacity = 0;
  /// Clusters that were started before their turn.
  std::set<std::uint64_t> started_early;
  std::uint64_t finished_blocks = 0;
  std::uint32_t resident_blocks = 0;

  [[nodiscard]] const Launch& launch() const { return *std::get_if<Launch>(&work->action); }
  [[nodiscard]] std::uint64_t cluster_count() const;
  [[nodiscard]] std::uint64_t cluster_at(std::uint64_t turn) const;
  /// The linear index of the cluster that holds a block.
  [[nodiscard]] std::uint64_t cluster_of(Dim3 block) const;
  [[nodiscard]] Dim3 block_in(std::uint64_t cluster, std::uint32_t rank) const;
  [[nodiscard]] bool has_started(Dim3 block) const;
};

}  // namespace warpstep
