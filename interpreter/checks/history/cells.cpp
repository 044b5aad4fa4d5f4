#include "interpreter/checks/history/cells.hpp"

#include <bit>

namespace warpstep::checks {
namespace {

constexpr std::uint64_t kLinesInPage = 512;
constexpr std::uint64_t kLeastWaitingRoom = std::uint64_t{1} << 15;
constexpr std::uint64_t kUsualOpenRows = 512;
/// So many cells make up for opening a row and closing it again.
constexpr std::uint64_t kCellsThatPay = 7;

bool is_empty(Line line) { return line.form == Line::run && line.base == 0; }

/// Calls `visit(line, number)` for each line that is not empty.
template <class Visit>
void for_each_line(Plane& plane, std::uint64_t line_count, Visit visit) {
  for (const std::uint64_t page : plane.pages) {
    const std::uint64_t end = std::min(line_count, (page + 1) * kLinesInPage);
    for (std::uint64_t number = page * kLinesInPage; number < end; ++number) {
      if (!is_empty(plane.lines[number])) visit(plane.lines[number], number);
    }
  }
}

}  // namespace

void Cells::forget_below(Cell least) {
  oldest_ = least;
  if (std::exchange(newest_other_, 0) == 0) return;
  for (Track* track : tracks()) {
    if (track->more.newest() != 0) track->more = {};
  }
}

bool Cells::is_plain_at(std::uint64_t index, Cell least) const {
  const auto overflows = [&](const Track& track) {
    return track.more.newest() >= least &&
           (track.more.list_of(index / kCellsInLine) != nullptr || !track.more.summaries().empty());
  };
  const auto is_unused = [&](const Track& track) {
    return is_stale(track.first, index, least) && is_stale(track.second, index, least) &&
           !overflows(track);
  };
  return is_unused(strong_writes) && is_unused(strong_reads) && !overflows(reads);
}

void Cells::supplant(const Run& run, Cell least) {
  for (Track* track : tracks()) {
    if (track->more.newest() != 0) track->more.erase(run);
  }
  strong_writes.saturated.remove(run);
  for (Plane* plane : {&strong_writes.first, &strong_writes.second}) {
    if (is_stale(*plane, run.index, least)) continue;
    for (std::uint64_t index = run.index; index < run.end(); ++index) {
      if (at(*plane, index, least) >= least) set(*plane, index, 0);
    }
  }
}

std::uint64_t Cells::lines_touched() const {
  return std::max({reads.first.lines_in_use, writes.first.lines_in_use,
                   strong_reads.first.lines_in_use, strong_writes.first.lines_in_use});
}

Run Cells::run_in_row(Line line, const Run& like, Cell least) const {
  const unsigned begin = like.index % kCellsInLine;
  Row expanded;
  if (line.form != Line::open) expand(line, expanded);
  const Cell* cells = &(line.form == Line::open ? rows_[line.place] : expanded)[begin];
  Run run{like.index, 1, cells[0], like.spread};
  if (run.first < least) {
    run.first = 0;
    while (run.count < like.count && cells[run.count] < least) ++run.count;
    return run;
  }
  while (run.count < like.count && cells[run.count] == run.cell_at(run.end()) &&
         lane_of(cells[run.count]) >= lane_of(run.first)) {
    ++run.count;
  }
  return run;
}

void Cells::prefetch(const Track& track, const AccessPattern& pattern, LaneMask lanes) const {
  const auto line_of = [&](unsigned lane) {
    return (pattern.offset(lane) >> shift_) / kCellsInLine;
  };
  const std::uint64_t low = line_of(lowest_lane(lanes));
  const std::uint64_t high = line_of(highest_lane(lanes));
  if (std::max(low, high) - std::min(low, high) < kLinesInPage) return;
  for (const Plane* plane : {&track.first, &track.second}) {
    if (plane->lines.empty()) continue;
    for (const unsigned lane : EachLane{lanes}) __builtin_prefetch(&plane->lines[line_of(lane)]);
    for (const unsigned lane : EachLane{lanes}) {
      const Line line = plane->lines[line_of(lane)];
      if (line.form == Line::narrow) {
        __builtin_prefetch(rows_.narrow(line.place));
      } else if (line.form != Line::run) {
        __builtin_prefetch(&rows_[line.place][(pattern.offset(lane) >> shift_) % kCellsInLine]);
      }
    }
  }
}

Cell Cells::common_to(const Plane& plane, const AccessPattern& pattern, Cell least) const {
  if (is_stale(plane, pattern.first_offset() >> shift_, least)) return 0;
  const auto base_at = [&](unsigned lane) {
    const std::uint64_t index = pattern.offset(lane) >> shift_;
    return cell_in(plane.lines[index / kCellsInLine], index % kCellsInLine) - lane;
  };
  const Cell base = base_at(highest_lane(pattern.lanes));
  if (base < least || lane_of(base) != 0) return 0;
  for (const unsigned lane : EachLane{pattern.lanes}) {
    if (base_at(lane) != base) return 0;
  }
  return base;
}

LaneMask Cells::set_where_stale(Plane& plane, const AccessPattern& pattern, LaneMask lanes,
                                Cell cell, Cell least) {
  if (narrow_) return lanes;
  if (plane.lines.empty()) allocate(plane);
  plane.newest = std::max(plane.newest, cell);
  // Copies, which the stores below cannot be taken to change.
  const AccessPattern place = pattern;
  const unsigned shift = shift_;
  Line* const lines = &plane.lines[0];
  LaneMask taken = 0;
  for (const unsigned lane : EachLane{lanes}) {
    const std::uint64_t index = place.offset(lane) >> shift;
    Line& line = lines[index / kCellsInLine];
    if (line.form != Line::open) [[unlikely]] {
      open(plane, index / kCellsInLine);
    }
    Cell& old = rows_[line.place][index % kCellsInLine];
    if (old >= least) {
      taken |= lane_bit(lane);
      continue;
    }
    old = cell + lane;
    ++written_;
    line.base = std::max(line.base, cell);
  }
  return taken;
}

void Cells::fill_part(Plane& plane, const Run& run) {
  written_ += run.count;
  Row& row = writable(plane, run.index / kCellsInLine, run.first);
  const unsigned begin = run.index % kCellsInLine;
  const auto end = static_cast<unsigned>(begin + run.count);
  const unsigned spread = std::min(run.spread, 31U);
  const Cell origin = run.first - (begin >> spread);
  for (std::size_t column = begin; column < end; ++column) {
    row[column] = origin + (static_cast<Cell>(column) >> spread);
  }
}

void Cells::allocate(Plane& plane) const {
  plane.lines.resize(line_count());
  plane.is_listed.resize(line_count() / kLinesInPage + 1);
}

void Cells::begin_use(Plane& plane, std::uint64_t number) {
  ++plane.lines_in_use;
  const std::uint64_t page = number / kLinesInPage;
  if (!std::exchange(plane.is_listed[page], true)) plane.pages.push_back(page);
}

void Cells::release(Line line) {
  if (line.form == Line::narrow) {
    narrow_->release(rows_, line.place);
  } else {
    rows_.release(line.place);
  }
}

void Cells::expand(Line line, Row& __restrict row) const {
  if (line.base < oldest_) {
    row = {};
  } else if (line.form == Line::shared) {
    const Row& stored = rows_[line.place];
    for (unsigned column = 0; column < kCellsInLine; ++column) {
      row[column] = from_difference(stored[column], line.base);
    }
  } else if (line.form == Line::run) {
    const unsigned spread = std::min<unsigned>(line.place, 31);
    for (unsigned column = 0; column < kCellsInLine; ++column) {
      row[column] = line.base + (column >> spread);
    }
  } else {
    for (unsigned column = 0; column < kCellsInLine; ++column) row[column] = cell_in(line, column);
  }
}

void Cells::open(Plane& plane, std::uint64_t number) {
  if (opened_.size() >= std::max(most_open_, std::min(plane.lines_in_use / 4, kUsualOpenRows))) {
    const bool thrashes =
        reopened_ > opened_.size() / 4 && written_ < kCellsThatPay * opened_.size();
    if (thrashes) most_open_ = 2 * opened_.size();
    close_rows();
  }
  const Line old = plane.lines.empty() ? Line{} : plane.lines[number];
  if (old.form != Line::run && old.base >= oldest_) ++reopened_;
  const RowPool::Place place = rows_.take();
  expand(old, rows_[place]);
  Line& line = vacate(plane, number);
  line = {old.base, Line::open, place};
  opened_.push_back(&line);
}

Line Cells::closed(RowPool::Place place) {
  Row& row = rows_[place];
  const auto oldest = static_cast<std::int32_t>(oldest_);
  std::int32_t newest = 0;
  for (Cell& cell : row) {
    const auto plain = static_cast<std::int32_t>(cell);
    cell = plain < oldest ? 0 : cell;
    newest = std::max(newest, plain);
  }
  const auto base = static_cast<Cell>(newest);
  for (Cell& cell : row) cell = to_difference(cell, base);
  return {base, Line::shared, rows_.share(place)};
}

void Cells::close_rows() {
  for (Line* line : opened_) {
    if (line->form == Line::open) *line = closed(line->place);
  }
  opened_.clear();
  reopened_ = written_ = 0;
}

bool Cells::set_narrowly(Plane& plane, std::uint64_t index, Cell cell) {
  if (narrow_->waiting() >= std::max(kLeastWaitingRoom, lines_touched() / 16)) return false;
  if (plane.lines.empty()) allocate(plane);
  Line& line = plane.lines[index / kCellsInLine];
  if (line.form == Line::run) {
    Row row;
    expand(line, row);
    const std::optional<RowPool::Place> place = narrow_->make(rows_, row);
    if (!place) return false;
    vacate(plane, index / kCellsInLine) = {line.base, Line::narrow, *place};
  }
  if (line.form != Line::narrow) return false;
  narrow_->set(rows_, line.place, index % kCellsInLine, cell);
  line.base = std::max(line.base, cell);
  plane.newest = std::max(plane.newest, cell);
  return true;
}

Line Cells::packed(const Row& row) {
  Cell differences = 0;
  for (const Cell cell : row) differences |= cell ^ row[0];
  if (differences == 0) return {row[0], Line::run, Run::kOneLane};
  if (const auto place = narrow_ ? narrow_->make(rows_, row) : std::nullopt) {
    return {*std::max_element(row.begin(), row.end()), Line::narrow, *place};
  }
  const RowPool::Place place = rows_.take();
  rows_[place] = row;
  return closed(place);
}

void Cells::mark_held(Renumbering& renumbering) {
  const bool weeds = narrow_ && narrow_->has_crowded_palette();
  std::vector<RowPool::Place> narrow_places;
  for (Plane* plane : planes()) {
    for_each_line(*plane, line_count(), [&](Line line, std::uint64_t /*number*/) {
      if (line.form == Line::run) return renumbering.hold(line.base);
      if (line.form == Line::narrow) {
        if (weeds) narrow_places.push_back(line.place);
        return;
      }
      Row row;
      expand(line, row);
      for (const Cell cell : row) renumbering.hold(cell);
    });
  }
  if (weeds) narrow_->weed(rows_, narrow_places);
  if (narrow_) narrow_->mark_held(renumbering);
  for (const Track* track : tracks()) track->more.mark_held(renumbering);
}

void Cells::renumber(Line& line, const Renumbering& renumbering) {
  if (line.form == Line::run) {
    const Cell last = renumbering(cell_in(line, kCellsInLine - 1));
    line.base = renumbering(line.base);
    if (line.base == last) line.place = Run::kOneLane;
    return;
  }
  Row row;
  expand(line, row);
  release(line);
  for (Cell& cell : row) cell = renumbering(cell);
  line = packed(row);
}

void Cells::renumber(const Renumbering& renumbering, bool narrows) {
  oldest_ = first_cell(1);
  opened_.clear();
  if (narrows && !narrow_) narrow_ = std::make_unique<NarrowRows>();
  const Cell newest_narrow = narrow_ ? narrow_->renumber(renumbering) : 0;
  for (Plane* plane : planes()) {
    plane->newest = 0;
    for_each_line(*plane, line_count(), [&](Line& line, std::uint64_t /*number*/) {
      if (line.form == Line::narrow) {
        line.base = newest_narrow;
      } else {
        renumber(line, renumbering);
      }
      plane->newest = std::max(plane->newest, line.base);
      if (is_empty(line)) --plane->lines_in_use;
    });
  }
  newest_other_ = 0;
  for (Track* track : tracks()) {
    track->more.renumber(renumbering);
    newest_other_ = std::max(newest_other_, track->more.newest());
    if (track == &strong_reads || track == &strong_writes)
      newest_other_ = std::max({newest_other_, track->first.newest, track->second.newest});
  }
}

void Cells::refine(std::uint64_t bits) {
  const std::uint64_t old_line_count = line_count();
  const unsigned steps = shift_ - std::countr_zero(bits);
  const unsigned factor = 1U << steps;
  shift_ -= steps;
  opened_.clear();
  for (Plane* plane : planes()) {
    Plane old = std::exchange(*plane, {});
    for_each_line(old, old_line_count, [&](Line line, std::uint64_t number) {
      Row coarse;
      expand(line, coarse);
      if (line.form != Line::run) release(line);
      for (unsigned part = 0; part < factor && number * factor + part < line_count(); ++part) {
        Row fine;
        for (unsigned column = 0; column < kCellsInLine; ++column) {
          fine[column] = coarse[(part * kCellsInLine + column) >> steps];
        }
        const Line finer = packed(fine);
        if (is_empty(finer)) continue;
        vacate(*plane, number * factor + part) = finer;
        plane->newest = old.newest;
      }
    });
  }
  for (Track* track : tracks()) {
    track->saturated = {};
    track->more.refine(steps);
  }
}

}  // namespace warpstep::checks
