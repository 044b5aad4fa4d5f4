#include "interpreter/timeline/route.hpp"

#include <algorithm>
#include <utility>

namespace warpstep::timeline {
namespace {

constexpr std::size_t kMostNeededRanges = 4096;
/// In statements: what it takes to begin and end work, and to make and use a checkpoint.
constexpr std::uint64_t kEffortOfWork = 1 << 9;
constexpr std::uint64_t kEffortOfHalt = 1 << 15;

/// Goes backwards in time.
class Planner {
 public:
  Planner(const Log& log, std::uint64_t end, Footprint needed)
      : log_(log), route_{&log.checkpoint_for(end - 1), std::move(needed)}, end_(end) {
    route_.needed.add(log.awaited, kMostNeededRanges);
  }

  Route plan(const std::map<std::uint64_t, PartialCheckpoint>& partials) && {
    const std::size_t first = log_.index.stretch_after(start());
    for (std::size_t index = log_.index.stretch_after(end_ - 1) + 1; index-- > first;) {
      const Stretch& stretch = log_.index.stretches()[index];
      effort_ += kEffortOfWork;
      if (stretch.grid == 0) {
        plan_other(stretch, index);
        continue;
      }
      walk_back(stretch.piece(), {start(), end_},
                [&](const Piece& piece) { return plan_blocks(stretch, piece); });
      if (stretch.begin.position <= start()) break;
      const auto partial = partials.find(stretch.begin.position);
      if (partial != partials.end() && partial->second.bytes.covers(route_.needed)) {
        route_.start = &partial->second.checkpoint;
        break;
      }
      // A trail goes backwards, so halts lie ever further apart.
      if (effort_ < std::max(kEffortOfHalt, 2 * effort_at_halt_)) continue;
      close_halt();
      last_halt_ = route_.legs.size();
      route_.legs.push_back({stretch.begin, stretch.first_entry, Route::Halt{route_.needed}});
    }
    close_halt();
    std::ranges::reverse(route_.legs);
    std::erase_if(route_.legs, [](const Route::Leg& leg) {
      const auto* halt = std::get_if<Route::Halt>(&leg.action);
      return halt != nullptr && halt->effort < kEffortOfHalt / 2;
    });
    return std::move(route_);
  }

 private:
  [[nodiscard]] std::uint64_t start() const { return route_.start->at.position; }

  /// Gives the halt that was planned last what has been planned since, and so runs before it.
  void close_halt() {
    const std::uint64_t effort = effort_ - std::exchange(effort_at_halt_, effort_);
    if (last_halt_) std::get<Route::Halt>(route_.legs[*last_halt_].action).effort = effort;
  }

  /// The survey starts or ends within it.
  [[nodiscard]] bool is_at_edge(const Piece& piece) const {
    return piece.end() >= end_ || piece.begin.position < start() ||
           (piece.begin.position == start() && !route_.start->state->resident.empty());
  }

  void run(const Piece& piece) {
    route_.needed.add(piece.shape->reads, kMostNeededRanges);
    effort_ += piece.shape->length;
  }

  void plan_other(const Stretch& stretch, std::size_t index) {
    if (stretch.has_statements || is_at_edge(stretch.piece()) ||
        stretch.shape->writes.overlaps(route_.needed)) {
      return run(stretch.piece());
    }
    route_.idle_stretches.push_back(index);
  }

  Walk plan_blocks(const Stretch& stretch, const Piece& piece) {
    const Shape& shape = *piece.shape;
    const bool is_inside = !is_at_edge(piece);
    if (is_inside && !shape.writes.overlaps(route_.needed)) {
      leap(stretch, piece);
      return Walk::past;
    }
    if (!shape.parts.empty() && !(is_inside && route_.needed.covers(shape.writes)))
      return Walk::into;
    run(piece);
    if (is_inside && piece.is_repeated && shape.blocks > 1 && shape.parts.empty()) {
      route_.legs.push_back({piece.begin, stretch.first_entry, Route::Division{piece}});
    }
    return Walk::past;
  }

  void leap(const Stretch& stretch, const Piece& piece) {
    Route::Leg* later = route_.legs.empty() ? nullptr : &route_.legs.back();
    auto* longer = later != nullptr ? std::get_if<Route::Leap>(&later->action) : nullptr;
    if (longer != nullptr && longer->grid == stretch.grid && later->entry == stretch.first_entry &&
        later->at.milestones == piece.after().milestones && later->at.position == piece.end()) {
      later->at = piece.begin;
      longer->blocks += piece.shape->blocks;
      return;
    }
    route_.legs.push_back(
        {piece.begin, stretch.first_entry,
         Route::Leap{stretch.grid, piece.shape->blocks, piece.after(), piece.shape->schedule}});
  }

  const Log& log_;
  Route route_;
  std::uint64_t end_;
  /// From here to the end.
  std::uint64_t effort_ = 0;
  std::uint64_t effort_at_halt_ = 0;
  /// Its place among the legs.
  std::optional<std::size_t> last_halt_;
};

}  // namespace

Route plan_route(const Log& log, std::uint64_t end, Footprint needed,
                 const std::map<std::uint64_t, PartialCheckpoint>& partials) {
  return Planner(log, end, std::move(needed)).plan(partials);
}

}  // namespace warpstep::timeline
