#include "interpreter/checks/history/narrow_rows.hpp"

namespace warpstep::checks {
namespace {

std::uint8_t hash_of(Cell cell) { return (cell * 0x9e3779b1) >> 24; }

}  // namespace

std::optional<std::uint8_t> NarrowRows::index_of(Cell cell) {
  std::uint8_t& hint = hints_[hash_of(cell)];
  if (palette_[hint] == cell) return hint;
  auto* found = std::find(palette_.begin(), palette_.end(), cell);
  if (found == palette_.end()) found = std::find(palette_.begin() + 1, palette_.end(), 0);
  if (found == palette_.end()) return std::nullopt;
  *found = cell;
  return hint = static_cast<std::uint8_t>(found - palette_.begin());
}

std::optional<NarrowRows::Place> NarrowRows::make(RowPool& pool, const Row& row) {
  Cell bits = 0;
  for (const Cell cell : row) bits |= cell;
  if (bits % kThreadsInAccess != 0) return std::nullopt;
  std::array<std::uint8_t, kCellsInLine> indices{};
  for (unsigned column = 0; bits != 0 && column < kCellsInLine; ++column) {
    const std::optional<std::uint8_t> index = index_of(row[column]);
    if (!index) return std::nullopt;
    indices[column] = *index;
  }
  const Place place = pool.take_narrow();
  std::copy(indices.begin(), indices.end(), pool.narrow(place));
  return place;
}

void NarrowRows::set(RowPool& pool, Place place, unsigned column, Cell cell) {
  std::uint8_t& index = pool.narrow(place)[column];
  const std::uint8_t hint = hints_[hash_of(cell)];
  if (index != kWaiting && palette_[hint] == cell) {
    index = hint;
  } else {
    index = kWaiting;
    waiting_.set(key_of(place, column), cell);
  }
}

void NarrowRows::release(RowPool& pool, Place place) {
  for (unsigned column = 0; column < kCellsInLine; ++column) {
    if (pool.narrow(place)[column] == kWaiting) waiting_.erase(key_of(place, column));
  }
  pool.release_narrow(place);
}

void NarrowRows::settle(RowPool& pool, const StandIn& stand_in) {
  waiting_.erase_if([&](std::uint64_t key, Cell cell) {
    const Cell other = cell != 0 ? stand_in(cell) : 0;
    const std::optional<std::uint8_t> index =
        other != 0 || cell == 0 ? index_of(other) : std::nullopt;
    if (index) pool.narrow(static_cast<Place>(key / kCellsInLine))[key % kCellsInLine] = *index;
    return index.has_value();
  });
}

bool NarrowRows::has_crowded_palette() const {
  return std::count(palette_.begin(), palette_.end(), 0) < kWaiting / 2;
}

void NarrowRows::weed(const RowPool& pool, const std::vector<Place>& places) {
  std::array<bool, kWaiting + 1> is_used{};
  for (const Place place : places) {
    for (unsigned column = 0; column < kCellsInLine; ++column)
      is_used[pool.narrow(place)[column]] = true;
  }
  for (unsigned index = 0; index < palette_.size(); ++index) {
    if (!is_used[index]) palette_[index] = 0;
  }
}

void NarrowRows::mark_held(Renumbering& renumbering) {
  for (const Cell cell : palette_) renumbering.hold(cell);
  waiting_.for_each([&](Cell cell) { renumbering.hold(cell); });
}

Cell NarrowRows::renumber(const Renumbering& renumbering) {
  Cell newest = 0;
  for (Cell& cell : palette_) newest = std::max(newest, cell = renumbering(cell));
  waiting_.for_each([&](Cell& cell) { newest = std::max(newest, cell = renumbering(cell)); });
  return newest;
}

}  // namespace warpstep::checks
