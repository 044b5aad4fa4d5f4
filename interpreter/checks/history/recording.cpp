#include "interpreter/checks/history/recording.hpp"

namespace warpstep::checks {
namespace {

/// Bounds on Track::more.
constexpr std::size_t kMostGranulesWithMore = std::size_t{1} << 16;
constexpr std::size_t kMostMoreCells = 30;

/// How much it takes to synchronise the two: 0 in a warp, then a block, a grid, and two streams.
unsigned distance(const Access& a, const Access& b) {
  if (a.work != b.work) return 3;
  if (a.block != b.block) return 2;
  return a.warp != b.warp || a.actor != b.actor ? 1 : 0;
}

}  // namespace

/// Whatever races with `old` races with this lane of `access` too.
inline bool Recording::supersedes(const Access& access, unsigned lane, Cell old) const {
  if (old < least_) return true;
  const Access earlier = table_.at(old);
  if (earlier.strength < access.strength) return false;
  if (earlier.actor != Actor::thread || access.actor != Actor::thread) return false;
  return entry_.syncs.hides(earlier, access) ||
         (earlier.in_warp_of(access) && lane_of(old) == lane && earlier.time <= access.time);
}

Recording::Choice Recording::choose(Cell cell, Cell latest, Cell other) const {
  const Access access = table_.at(cell);
  const bool has_latest = !supersedes(access, lane_of(cell), latest);
  const bool has_other = !supersedes(access, lane_of(cell), other);
  if (!has_latest && !has_other) return {};
  Choice choice{has_latest ? Choice::latest : Choice::other};
  Access kept = table_.at(has_latest ? latest : other);
  if (has_latest && has_other) {
    const auto worth = [&](const Access& earlier) {
      // The narrower an access's scope, the more it can race with.
      const int narrowness = -static_cast<int>(std::min(earlier.strength, access.strength));
      return std::pair(narrowness, distance(earlier, access));
    };
    Access dropped = table_.at(other);
    choice.spilt = Choice::other;
    if (worth(dropped) > worth(kept)) {
      std::swap(kept, dropped);
      std::swap(choice.kept, choice.spilt);
    }
    const unsigned apart = std::min(distance(dropped, access), distance(dropped, kept));
    // Two lanes stand for a warp's plain reads, but each instruction of a protocol counts.
    const bool is_own_step =
        dropped.strength != Strength::weak && dropped != kept && dropped != access;
    const bool matters = apart == 3 || ((apart > 0 || is_own_step) && entry_.keeps_more) ||
                         distance(dropped, access) > distance(kept, access) ||
                         dropped.strength < std::max(kept.strength, access.strength);
    if (!matters) choice.spilt = Choice::neither;
  }
  choice.saturates =
      entry_.may_saturate && distance(kept, access) == 2 && kept.strength == access.strength;
  return choice;
}

void Recording::mark(const Run& run, const Choice& choice) {
  if (choice.saturates) {
    track_.saturated.add(run, cells_.line_count());
  } else {
    track_.saturated.remove(run);
  }
}

void Recording::displace(std::uint64_t index, Cell cell, Cell latest) {
  const Cell other = cells_.at(track_.second, index, least_);
  const Choice choice = choose(cell, latest, other);
  mark({index, 1}, choice);
  if (choice.kept == Choice::latest) cells_.set(track_.second, index, latest);
  if (choice.spilt != Choice::neither)
    spill(index, choice.spilt == Choice::latest ? latest : other);
}

void Recording::record_one_by_one(const Run& run) {
  for (std::uint64_t index = run.index; index < run.end(); ++index) {
    record(index, lane_of(run.cell_at(index)));
  }
}

void Recording::spill(std::uint64_t index, Cell cell) {
  if (track_.more.size() >= kMostGranulesWithMore && !track_.more.contains(index)) return;
  std::vector<Cell>& cells = track_.more[index];
  const Access access = table_.at(cell);
  std::erase_if(cells, [&](Cell old) {
    if (old < least_) return true;
    const Access earlier = table_.at(old);
    if (distance(earlier, access) != 0 || earlier.strength < access.strength) return false;
    return access.strength == Strength::weak || earlier == access ||
           (lane_of(old) == lane_of(cell) && earlier.time <= access.time);
  });
  if (cells.size() == kMostMoreCells) cells.erase(cells.begin());
  cells.push_back(cell);
}

std::uint64_t Recording::record_head(Run run) {
  const Run other = cells_.run_at(track_.second, run, least_);
  const Run latest = cells_.run_at(track_.first, run.head(other.count), least_);
  run.count = latest.count;
  if (latest.first != 0) {
    // One choice serves the run unless only some of its lanes meet their own earlier accesses.
    const auto is_out_of_step = [&](const Run& earlier) {
      return earlier.first != 0 && earlier.spread != run.spread &&
             table_.at(earlier.first).in_warp_of(table_.at(run.first));
    };
    const Choice choice = choose(run.first, latest.first, other.first);
    if (choice.spilt != Choice::neither || is_out_of_step(latest) || is_out_of_step(other)) {
      record_one_by_one(run);
      return run.count;
    }
    mark(run, choice);
    if (choice.kept == Choice::latest) cells_.fill(track_.second, latest);
  }
  cells_.fill(track_.first, run);
  return run.count;
}

void Recording::record_among_others(Run run) {
  if (entry_.may_saturate && track_.saturated.has_any(run)) return record_one_by_one(run);
  while (run.count != 0) run.drop(record_head(run));
}

void Recording::record_scattered(const AccessPattern& pattern) {
  const unsigned shift = cells_.shift();
  // Of neighbours that touch the same bytes, only the last two would stay.
  const LaneMask repeats = pattern.offsets[0] == pattern.offsets[1] ? pattern.lanes_after(0) : 0;
  LaneMask lanes = pattern.lanes & ~(repeats >> 1 & repeats >> 2);
  if (entry_.may_saturate) lanes = track_.saturated.lanes_outside(pattern, lanes, shift);
  if (lanes == 0) return;
  cells_.prefetch(track_, pattern, lanes);
  lanes = cells_.set_where_stale(track_.first, pattern, lanes, entry_.cell, least_);
  for (const unsigned lane : EachLane{lanes}) record(pattern.offset(lane) >> shift, lane);
}

}  // namespace warpstep::checks
