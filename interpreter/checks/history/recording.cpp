#include "interpreter/checks/history/recording.hpp"

namespace warpstep::checks {
namespace {

/// How much it takes to synchronise two accesses of one grid: 0 in a warp, then a block and a grid.
unsigned distance(const Access& a, const Access& b) {
  if (a.block != b.block) return 2;
  return a.warp != b.warp ? 1 : 0;
}

/// Whether the two conflict with the same accesses, and are ordered by the same means.
bool are_alike(const Access& a, const Access& b) {
  return a.work == b.work && a.kind == b.kind && a.strength == b.strength && a.actor == b.actor &&
         a.via == b.via && a.width == b.width && a.is_uncertain == b.is_uncertain;
}

/// A volatile access races within its own warp, and a strong read excuses the writes that it saw
/// for its own thread. So no other thread's can stand for these.
bool is_personal(const Access& access) {
  return access.strength == Strength::is_volatile || (access.is_strong() && !access.writes());
}

}  // namespace

/// Whatever races with a lane of `earlier` races with one of `access` too.
[[gnu::always_inline]] inline bool Recording::supersedes(const Access& access,
                                                         const Access& earlier,
                                                         bool is_same_lane) const {
  if (access.is_strong() && (earlier.strength < access.strength || earlier.width != access.width ||
                             (earlier.kind != access.kind && access.kind == AccessKind::atomic))) {
    return false;
  }
  if (earlier.work != access.work)
    return entry_.works != nullptr && entry_.works->precedes(earlier.work, access.work);
  if (earlier.actor != access.actor || earlier.via != access.via) return false;
  const bool is_later_in_warp = earlier.in_warp_of(access) && earlier.time <= access.time;
  if (access.actor != Actor::thread) return is_later_in_warp && access.via == Via::product;
  return (is_later_in_warp && is_same_lane) ||
         (access.via != Via::read_only && entry_.syncs.hides(earlier, access));
}

[[gnu::always_inline]] inline bool Recording::matters(const Access& dropped, const Access& kept,
                                                      const Access& access) const {
  if (is_personal(access) && !is_retired(dropped, access)) return true;
  // Otherwise what comes after two threads comes after all of the least group that holds both.
  const bool is_coarse = entry_.grain != Grain::threads && access.strength != Strength::cluster;
  if (!is_coarse) return !is_retired(kept, access);
  return entry_.grain == Grain::lanes && distance(kept, access) == 0;
}

Recording::Choice Recording::weigh(Cell cell, Cell latest, Cell other) const {
  const Access access = table_.at(cell);
  const Access first = table_.at(latest >= least_ ? latest : cell);
  const Access second = table_.at(other >= least_ ? other : cell);
  const bool has_latest =
      latest >= least_ && !supersedes(access, first, lane_of(latest) == lane_of(cell));
  const bool has_other =
      other >= least_ && !supersedes(access, second, lane_of(other) == lane_of(cell));
  if (!has_latest && !has_other) return {};
  const bool is_fine = entry_.grain == Grain::threads;
  const auto worth = [&](const Access& earlier) __attribute__((always_inline)) {
    if (!are_alike(earlier, access)) return 0U;
    return 1 + distance(earlier, access) + (is_fine && is_retired(earlier, access) ? 1 : 0);
  };
  bool keeps_latest = has_latest;
  bool spills = false;
  unsigned most = has_latest ? worth(first) : worth(second);
  if (has_latest && has_other) {
    unsigned least = worth(second);
    keeps_latest = least <= most;
    if (!keeps_latest) std::swap(most, least);
    spills = least == 0 ||
             (keeps_latest ? matters(second, first, access) : matters(first, second, access));
  }
  const Choice::Which loser = keeps_latest ? Choice::other : Choice::latest;
  return {.kept = keeps_latest ? Choice::latest : Choice::other,
          .spilt = spills ? loser : Choice::neither,
          // It is in another block, which in a fine-grained kernel is retired.
          .saturates = entry_.may_saturate && most == (is_fine ? 4 : 3)};
}

inline Recording::Choice Recording::choose(Cell cell, Cell latest, Cell other) {
  // Of a rival's lane, it matters only whether it is this one.
  const auto key_of = [&](Cell rival) -> std::uint64_t {
    return rival < least_ ? 0 : without_lane(rival) + (lane_of(rival) == lane_of(cell) ? 1 : 0);
  };
  const std::uint64_t rivals = key_of(latest) << 32 | key_of(other);
  if (std::exchange(last_rivals_, rivals) != rivals) last_choice_ = weigh(cell, latest, other);
  return last_choice_;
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
    spill({index, 1, choice.spilt == Choice::latest ? latest : other});
}

void Recording::record_one_by_one(const Run& run) {
  for (std::uint64_t index = run.index; index < run.end(); ++index) {
    record(index, lane_of(run.cell_at(index)));
  }
}

void Recording::spill(const Run& run) {
  cells_.note_other(run.first);
  track_.more.add(run, table_.at(run.first));
}

void Recording::spill_repeats(const AccessPattern& pattern, LaneMask lanes) {
  const Access access = table_.at(entry_.cell);
  if (entry_.grain == Grain::groups && !is_personal(access)) return;
  if (entry_.may_saturate) lanes = track_.saturated.lanes_outside(pattern, lanes, cells_.shift());
  while (lanes != 0) {
    // Neighbours among these lanes share their granule.
    const LaneMask group = lanes & ~(lanes + lane_bit(lowest_lane(lanes)));
    cells_.note_other(entry_.cell);
    track_.more.add(pattern.offset(lowest_lane(group)) >> cells_.shift(), entry_.cell, group,
                    access);
    lanes &= ~group;
  }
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
    if (is_out_of_step(latest) || is_out_of_step(other)) {
      record_one_by_one(run);
      return run.count;
    }
    mark(run, choice);
    if (choice.spilt != Choice::neither)
      spill(choice.spilt == Choice::latest ? latest : other.head(run.count));
    if (choice.kept == Choice::latest) cells_.fill(track_.second, latest);
  }
  cells_.fill(track_.first, run);
  return run.count;
}

void Recording::record_among_others(Run run) {
  const std::uint64_t saturated = entry_.may_saturate ? track_.saturated.columns_in(run) : 0;
  while (run.count != 0) {
    const std::uint64_t ahead = saturated >> run.index % kCellsInLine;
    const std::uint64_t length =
        (ahead & 1) != 0 ? std::countr_one(ahead) : std::countr_zero(ahead);
    run.drop((ahead & 1) != 0 ? length : record_head(run.head(std::min(length, run.count))));
  }
}

void Recording::replace_scattered(const AccessPattern& pattern) {
  const LaneMask left =
      cells_.set_where_stale(track_.first, pattern, pattern.lanes, entry_.cell, ~Cell{0});
  for (const unsigned lane : EachLane{left}) record(pattern.offset(lane) >> cells_.shift(), lane);
}

void Recording::record_scattered(const AccessPattern& pattern) {
  const unsigned shift = cells_.shift();
  // Of neighbours that touch the same bytes, only the last two would stay.
  const LaneMask repeats = pattern.offsets[0] == pattern.offsets[1] ? pattern.lanes_after(0) : 0;
  const LaneMask surplus = repeats >> 1 & repeats >> 2;
  if (surplus != 0) spill_repeats(pattern, surplus);
  LaneMask lanes = pattern.lanes & ~surplus;
  if (entry_.may_saturate) lanes = track_.saturated.lanes_outside(pattern, lanes, shift);
  if (lanes == 0) return;
  cells_.prefetch(track_, pattern, lanes);
  lanes = cells_.set_where_stale(track_.first, pattern, lanes, entry_.cell, least_);
  for (const unsigned lane : EachLane{lanes}) record(pattern.offset(lane) >> shift, lane);
}

}  // namespace warpstep::checks
