// The shadow cells of a region, compressed. docs/internals/checkers.md says what they are for.
//
// A line of 32 cells that one coalesced access filled takes 8 bytes. Any other is a row of its own
// while it is being written, and is then stored relative to its newest cell. Threads mostly do what
// their neighbours did, so those rows repeat, and are stored once.
#pragma once

#include <memory>

#include "interpreter/checks/base/access_pattern.hpp"
#include "interpreter/checks/history/narrow_rows.hpp"
#include "interpreter/checks/history/overflow.hpp"
#include "interpreter/checks/history/saturation.hpp"

namespace warpstep::checks {

struct Line {
  enum Form : std::uint8_t {
    run,     // `base` is the first cell, or 0 for an empty line; `place` is the spread
    open,    // a row of cells
    shared,  // a row of differences from `base`
    narrow,  // one of the NarrowRows
  };
  /// No cell of the line is greater, so comparing this can rule the whole line out.
  Cell base;
  std::uint32_t form : 2;
  std::uint32_t place : RowPool::kPlaceBits;
};

/// One cell for each granule.
struct Plane {
  ZeroedArray<Line> lines;
  /// No cell of the plane is greater.
  Cell newest = 0;
  std::uint64_t lines_in_use = 0;
  /// The pages of `lines` that have been written, as a list and as flags.
  std::vector<std::uint64_t> pages;
  ZeroedArray<bool> is_listed;
};

/// The reads or the writes of a region, weak or strong. A weak write needs only the first plane.
struct Track {
  /// The latest access; and of those that may be concurrent with it, the one that is hardest to
  /// synchronise with.
  Plane first;
  Plane second;
  /// For kernels in which two are not enough.
  Overflow more;
  Saturation saturated;
};

/// Cells grow with time. Each `least` below is the smallest that the caller's access can race with;
/// a smaller one is *stale*.
class Cells {
 public:
  /// So many rows may be open at once before any is shared.
  static constexpr std::size_t kLeastOpenRows = 64;

  explicit Cells(std::uint64_t bytes, std::size_t most_open = kLeastOpenRows)
      : bytes_(bytes), most_open_(most_open) {}

  /// Cells below this one will never matter again.
  void forget_below(Cell least);

  /// Whether only the planes of weak accesses hold anything that is not below `least`.
  [[nodiscard]] bool is_plain(Cell least) const { return newest_other_ < least; }
  /// The same for the line that holds `index`.
  [[nodiscard]] bool is_plain_at(std::uint64_t index, Cell least) const;
  /// Call for each cell that goes elsewhere.
  void note_other(Cell cell) { newest_other_ = std::max(newest_other_, cell | (kWarpSize - 1)); }
  /// A weak write to a run in one line stands for the overflow and the strong writes there.
  void supplant(const Run& run, Cell least);

  /// A granule is 2^shift() bytes: as many as every access so far allows.
  [[nodiscard]] unsigned shift() const { return shift_; }
  [[nodiscard]] std::uint64_t line_count() const { return (bytes_ >> shift_) / kCellsInLine + 1; }
  /// Makes granules small enough for offsets and sizes with these bits.
  void fit(std::uint64_t bits) {
    if ((bits & ((1U << shift_) - 1)) != 0) refine(bits);
  }

  /// Whether the whole line that holds `index` is known to be below `least`.
  [[nodiscard, gnu::always_inline]] static bool is_stale(const Plane& plane, std::uint64_t index,
                                                         Cell least) {
    return plane.newest < least || plane.lines[index / kCellsInLine].base < least;
  }
  /// May be 0 in place of a cell below `least`.
  [[nodiscard]] Cell at(const Plane& plane, std::uint64_t index, Cell least) const {
    if (is_stale(plane, index, least)) return 0;
    return cell_in(plane.lines[index / kCellsInLine], index % kCellsInLine);
  }
  /// The cells where `like` starts, as far as they are one run. Its `first` is 0 if they are all
  /// below `least`. `like` lies in one line.
  [[nodiscard]] Run run_at(const Plane& plane, const Run& like, Cell least) const {
    if (is_stale(plane, like.index, least)) return {like.index, like.count};
    const Line line = plane.lines[like.index / kCellsInLine];
    if (line.form != Line::run) return run_in_row(line, like, least);
    return {like.index, like.count, cell_in(line, like.index % kCellsInLine), line.place};
  }

  /// If each lane's granule holds that lane's cell of one access, the cell of its lane 0; else, or
  /// if that is stale, 0. The lanes have one granule each.
  [[nodiscard]] Cell common_to(const Plane& plane, const AccessPattern& pattern, Cell least) const;

  void set(Plane& plane, std::uint64_t index, Cell cell) {
    if (narrow_ && set_narrowly(plane, index, cell)) return;
    ++written_;
    writable(plane, index / kCellsInLine, cell)[index % kCellsInLine] = cell;
  }
  /// Gives each of the lanes' granules `cell` plus the lane, unless it holds a cell that matters.
  /// Returns the lanes that it has left alone. The pattern's lanes have one granule each.
  [[nodiscard]] LaneMask set_where_stale(Plane& plane, const AccessPattern& pattern, LaneMask lanes,
                                         Cell cell, Cell least);
  /// The run lies in one line.
  [[gnu::always_inline]] void fill(Plane& plane, const Run& run) {
    if (run.count != kCellsInLine) return fill_part(plane, run);
    plane.newest = std::max(plane.newest, run.first);
    vacate(plane, run.index / kCellsInLine) = {run.first, Line::run, run.spread};
  }

  /// Fetches a track's cells for lanes that are far apart, so that their cache misses overlap.
  void prefetch(const Track& track, const AccessPattern& pattern, LaneMask lanes) const;

  /// Lets the rows that are being written be shared.
  void close_rows();
  /// The cells in narrow rows that still name a thread.
  [[nodiscard]] std::size_t waiting() const { return narrow_ ? narrow_->waiting() : 0; }
  void settle(const StandIn& stand_in) {
    if (narrow_) narrow_->settle(rows_, stand_in);
  }
  void mark_held(Renumbering& renumbering);
  /// `narrows` says that few different cells are left, so that a byte can stand for each.
  void renumber(const Renumbering& renumbering, bool narrows);

  [[nodiscard]] std::uint64_t row_bytes() const { return rows_.bytes_in_use(); }
  /// Rows that have been freed keep their memory.
  [[nodiscard]] std::uint64_t peak_row_bytes() const { return rows_.peak_bytes(); }
  /// At least so many lines of the region have been touched.
  [[nodiscard]] std::uint64_t lines_touched() const;

  Track reads;
  Track writes;
  Track strong_reads;
  Track strong_writes;

 private:
  static constexpr unsigned kLargestShift = 4;

  [[nodiscard, gnu::always_inline]] Cell cell_in(Line line, unsigned column) const {
    if (line.form == Line::open) return rows_[line.place][column];
    if (line.form == Line::run) return line.base + (std::uint64_t{column} >> line.place);
    if (line.form == Line::narrow) return narrow_->at(rows_, line.place, column);
    return from_difference(rows_[line.place][column], line.base);
  }
  // An empty cell stays 0, whatever the base.
  static Cell to_difference(Cell cell, Cell base) { return cell == 0 ? 0 : cell - base - 1; }
  static Cell from_difference(Cell stored, Cell base) {
    return stored == 0 ? 0 : stored + base + 1;
  }

  Row& writable(Plane& plane, std::uint64_t number, Cell newest) {
    if (plane.lines.empty() || plane.lines[number].form != Line::open) open(plane, number);
    Line& line = plane.lines[number];
    line.base = std::max(line.base, newest);
    plane.newest = std::max(plane.newest, newest);
    return rows_[line.place];
  }
  /// For a caller who gives the line new contents.
  [[gnu::always_inline]] Line& vacate(Plane& plane, std::uint64_t number) {
    if (plane.lines.empty()) allocate(plane);
    Line& line = plane.lines[number];
    if (line.form != Line::run) {
      release(line);
    } else if (line.base == 0) {
      begin_use(plane, number);
    }
    return line;
  }

  [[nodiscard]] std::array<Track*, 4> tracks() {
    return {&reads, &writes, &strong_reads, &strong_writes};
  }
  [[nodiscard]] std::array<Plane*, 7> planes() {
    return {&reads.first,         &reads.second,        &writes.first,        &strong_reads.first,
            &strong_reads.second, &strong_writes.first, &strong_writes.second};
  }
  [[nodiscard]] Run run_in_row(Line line, const Run& like, Cell least) const;
  void fill_part(Plane& plane, const Run& run);
  void allocate(Plane& plane) const;
  static void begin_use(Plane& plane, std::uint64_t number);
  void release(Line line);
  void open(Plane& plane, std::uint64_t number);
  void expand(Line line, Row& row) const;
  /// Takes over a row from RowPool::take.
  [[nodiscard]] Line closed(RowPool::Place place);
  /// The smallest line that holds these cells.
  [[nodiscard]] Line packed(const Row& row);
  /// False if the line must be opened for it.
  [[nodiscard]] bool set_narrowly(Plane& plane, std::uint64_t index, Cell cell);
  void renumber(Line& line, const Renumbering& renumbering);
  void refine(std::uint64_t bits);

  std::uint64_t bytes_;
  unsigned shift_ = kLargestShift;
  Cell oldest_ = first_cell(1);
  Cell newest_other_ = 0;
  RowPool rows_;
  /// Every open line, and some that no longer are.
  std::vector<Line*> opened_;
  std::size_t most_open_;
  /// How many of those had been closed before, and how many cells all have been given since.
  std::size_t reopened_ = 0;
  std::uint64_t written_ = 0;
  /// Null until rows are narrowed.
  std::unique_ptr<NarrowRows> narrow_;
};

}  // namespace warpstep::checks
