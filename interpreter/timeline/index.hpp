// What each part of a run has read and written, so that searches can avoid most of it.
#pragma once

#include <deque>
#include <memory>
#include <unordered_map>

#include "interpreter/device/machine.hpp"
#include "interpreter/timeline/footprint.hpp"

namespace warpstep::timeline {

/// What a piece of the run did, whenever that was. A loop of launches repeats a few of them.
struct Shape {
  /// By how much it advanced the position, and the milestones.
  std::uint64_t length = 0;
  std::uint64_t milestones = 0;
  /// Whole blocks of one grid, with no other resident before or after them; else 0. A replay that
  /// does not need what they write can leap over them.
  std::uint64_t blocks = 0;
  /// As it was afterwards.
  RandomSchedule schedule{Random(0)};
  Footprint reads;
  Footprint writes;
  /// Of all its accesses, and of where its blocks end. With 0 it is like no other.
  std::uint64_t digest = 0;
  /// The same in finer detail, in order, if that is known.
  std::vector<std::shared_ptr<Shape>> parts;
  /// Its blocks overlap, so it can have no parts.
  bool is_indivisible = false;
};

/// It has what ran after position `begin.position`, up to position `end()`.
struct Piece {
  Instant begin;
  Shape* shape = nullptr;
  /// Other pieces have this shape too.
  bool is_repeated = false;

  [[nodiscard]] std::uint64_t end() const { return begin.position + shape->length; }
  [[nodiscard]] Instant after() const { return {end(), begin.milestones + shape->milestones}; }
  [[nodiscard]] Range positions() const { return {begin.position, end()}; }
};

/// A piece that is part of no other. Work begins and ends only between two of them.
struct Stretch {
  Instant begin;
  std::shared_ptr<Shape> shape;
  /// The number of the first entry that came after its beginning.
  std::uint64_t first_entry = 0;
  /// That of the shape's blocks.
  WorkId grid = 0;
  bool has_statements = false;

  [[nodiscard]] Piece piece() const { return {begin, shape.get(), shape.use_count() > 1}; }
  [[nodiscard]] std::uint64_t end() const { return begin.position + shape->length; }
};

/// How a walk goes on from a piece.
enum class Walk : std::uint8_t { past, into, stop };

/// Visits the piece, and then its parts that overlap `positions`, latest first. False on a stop.
template <class Visit>
bool walk_back(const Piece& piece, Range positions, Visit&& visit) {
  if (const Walk walk = visit(piece); walk != Walk::into) return walk == Walk::past;
  Instant at = piece.after();
  const auto& parts = piece.shape->parts;
  for (auto part = parts.rbegin(); part != parts.rend() && at.position > positions.begin; ++part) {
    at = {at.position - (*part)->length, at.milestones - (*part)->milestones};
    if (at.position >= positions.end) continue;
    if (!walk_back({at, part->get(), piece.is_repeated || part->use_count() > 1}, positions, visit))
      return false;
  }
  return true;
}

class Index {
 public:
  /// A search replays a few parts of each launch, so it takes about this small a share of it.
  static constexpr std::size_t kPartsInLaunch = 256;

  Index() = default;
  Index(const Index&) = delete;
  Index& operator=(const Index&) = delete;

  [[nodiscard]] const std::deque<Stretch>& stretches() const { return stretches_; }
  /// The index of the first stretch that ends after `position`.
  [[nodiscard]] std::size_t stretch_after(std::uint64_t position) const;
  [[nodiscard]] std::uint64_t bytes() const { return bytes_ + stretches_.size() * sizeof(Stretch); }

  template <class Visit>
  void walk_back(Range positions, Visit visit) const {
    if (positions.is_empty()) return;
    std::size_t index = std::min(stretch_after(positions.end - 1) + 1, stretches_.size());
    while (index-- > 0 && stretches_[index].end() > positions.begin) {
      if (!timeline::walk_back(stretches_[index].piece(), positions, visit)) return;
    }
  }
  /// Calls `visit(range)` for all that may have been written between those positions.
  template <class Visit>
  void each_write(Range positions, Visit visit) const {
    walk_back(positions, [&](const Piece& piece) {
      const bool is_inside =
          positions.begin <= piece.begin.position && piece.end() <= positions.end;
      if (!is_inside && !piece.shape->parts.empty()) return Walk::into;
      for (const Range range : piece.shape->writes.ranges()) visit(range);
      return Walk::past;
    });
  }

  /// Gives the stretch that shape.
  void append(Stretch stretch, Shape shape);
  /// For a shape that has had no parts.
  void divide(Shape& whole, std::vector<Shape> parts);
  /// Joins the parts of launches that seldom recur, if it takes more than that.
  void fit_in(std::uint64_t bytes);
  void forget_until(std::uint64_t position);
  void forget_after(std::uint64_t position);

 private:
  /// Returns an earlier one that is the same, if there is one.
  [[nodiscard]] std::shared_ptr<Shape> keep(Shape shape);
  void set_parts(Shape& whole, std::vector<std::shared_ptr<Shape>> parts);
  /// Makes the last stretches one, as far as a single leap could take them.
  void gather();
  void coarsen(Shape& shape);

  std::uint64_t bytes_ = 0;
  std::unordered_map<std::uint64_t, std::weak_ptr<Shape>> by_digest_;
  std::deque<Stretch> stretches_;
  /// For a launch that does not recur.
  std::size_t most_parts_ = kPartsInLaunch;
  /// What it must have grown to before another coarsening is tried.
  std::uint64_t next_coarsening_ = 0;
};

}  // namespace warpstep::timeline
