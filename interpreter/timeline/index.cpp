#include "interpreter/timeline/index.hpp"

#include <algorithm>
#include <utility>

namespace warpstep::timeline {
namespace {

std::uint64_t bytes_of_shape(const Shape& shape) {
  // Its count of owners, its node in the map, and the heap's headers.
  constexpr std::uint64_t kOverhead = 128;
  return sizeof shape + kOverhead + shape.parts.size() * sizeof(std::shared_ptr<Shape>) +
         (shape.reads.ranges().size() + shape.writes.ranges().size()) * sizeof(Range);
}

bool can_leap_on(const Stretch& first, const Stretch& second) {
  return first.grid != 0 && first.grid == second.grid && first.first_entry == second.first_entry &&
         first.piece().after().milestones == second.begin.milestones;
}

Shape sum_of(std::span<const std::shared_ptr<Shape>> parts) {
  Shape sum{.schedule = parts.back()->schedule, .digest = 1};
  std::vector<Range> reads;
  std::vector<Range> writes;
  for (const auto& part : parts) {
    sum.length += part->length;
    sum.milestones += part->milestones;
    sum.blocks += part->blocks;
    sum.digest = sum.digest != 0 && part->digest != 0 ? mix_bits(sum.digest + part->digest) : 0;
    std::ranges::copy(part->reads.ranges(), std::back_inserter(reads));
    std::ranges::copy(part->writes.ranges(), std::back_inserter(writes));
  }
  sum.reads = {std::move(reads), FootprintBuilder::kMostRanges};
  sum.writes = {std::move(writes), FootprintBuilder::kMostRanges};
  return sum;
}

}  // namespace

std::size_t Index::stretch_after(std::uint64_t position) const {
  return std::ranges::upper_bound(stretches_, position, {}, &Stretch::end) - stretches_.begin();
}

std::shared_ptr<Shape> Index::keep(Shape shape) {
  if (const auto found = by_digest_.find(shape.digest); found != by_digest_.end()) {
    std::shared_ptr<Shape> known = found->second.lock();
    // The same addresses may have had other aliases.
    if (known->reads == shape.reads && known->writes == shape.writes) return known;
    shape.digest = 0;
  }
  bytes_ += bytes_of_shape(shape);
  std::shared_ptr<Shape> kept(new Shape(std::move(shape)), [this](Shape* old) {
    bytes_ -= bytes_of_shape(*old);
    by_digest_.erase(old->digest);
    delete old;
  });
  if (kept->digest != 0) by_digest_.emplace(kept->digest, kept);
  return kept;
}

void Index::set_parts(Shape& whole, std::vector<std::shared_ptr<Shape>> parts) {
  bytes_ -= bytes_of_shape(whole);
  whole.parts = std::move(parts);
  bytes_ += bytes_of_shape(whole);
}

void Index::append(Stretch stretch, Shape shape) {
  if (!stretches_.empty() && !can_leap_on(stretches_.back(), stretch)) gather();
  stretch.shape = keep(std::move(shape));
  stretches_.push_back(std::move(stretch));
}

void Index::gather() {
  auto first = std::prev(stretches_.end());
  while (first != stretches_.begin() && can_leap_on(*std::prev(first), *first)) --first;
  if (std::next(first) == stretches_.end()) return;
  std::vector<std::shared_ptr<Shape>> parts;
  parts.reserve(stretches_.end() - first);
  for (auto each = first; each != stretches_.end(); ++each) parts.push_back(each->shape);
  first->shape = keep(sum_of(parts));
  // A launch that has come again gets back the detail that it may have lost.
  if (first->shape->parts.size() < parts.size()) set_parts(*first->shape, std::move(parts));
  stretches_.erase(std::next(first), stretches_.end());
}

void Index::divide(Shape& whole, std::vector<Shape> parts) {
  std::vector<std::shared_ptr<Shape>> kept;
  kept.reserve(parts.size());
  for (Shape& part : parts) kept.push_back(keep(std::move(part)));
  set_parts(whole, std::move(kept));
}

void Index::coarsen(Shape& shape) {
  std::vector<std::shared_ptr<Shape>> joined;
  for (std::span rest = shape.parts; !rest.empty();) {
    const std::size_t count = std::min<std::size_t>(2, rest.size());
    joined.push_back(count == 1 ? rest.front() : keep(sum_of(rest.first(count))));
    rest = rest.subspan(count);
  }
  set_parts(shape, std::move(joined));
}

void Index::fit_in(std::uint64_t room) {
  constexpr std::size_t kFewestParts = 2;
  if (bytes() <= std::max(room, next_coarsening_)) return;
  // Old and new launches get the same detail, since a search may cross all of them.
  for (;; most_parts_ /= 2) {
    for (const Stretch& stretch : stretches_) {
      const auto uses = static_cast<std::size_t>(stretch.shape.use_count());
      while (stretch.shape->parts.size() > most_parts_ * uses) coarsen(*stretch.shape);
    }
    if (bytes() <= room / 8 * 7 || most_parts_ == kFewestParts) break;
  }
  next_coarsening_ = bytes() + bytes() / 8;
}

void Index::forget_until(std::uint64_t position) {
  while (!stretches_.empty() && stretches_.front().end() <= position) stretches_.pop_front();
}

void Index::forget_after(std::uint64_t position) {
  while (!stretches_.empty() && stretches_.back().end() > position) {
    Stretch last = std::move(stretches_.back());
    stretches_.pop_back();
    if (last.begin.position >= position) continue;
    const std::shared_ptr<Shape> whole = last.shape;
    for (const auto& part : whole->parts) {
      last.shape = part;
      last.begin = stretches_.emplace_back(last).piece().after();
    }
    if (!whole->parts.empty()) continue;
    last.shape = keep(
        {.length = position - last.begin.position, .reads = whole->reads, .writes = whole->writes});
    last.grid = 0;
    stretches_.push_back(std::move(last));
  }
}

}  // namespace warpstep::timeline
