#include "interpreter/checks/history/row_pool.hpp"

#include <cstring>
#include <new>

#include "interpreter/base/random.hpp"

namespace warpstep::checks {
namespace {

constexpr unsigned kNarrowRowsInRow = sizeof(Cell);
constexpr std::size_t kMostKnownRows = 4096;

std::uint64_t hash_of(const Row& row) {
  std::uint64_t hash = 0;
#pragma GCC unroll 16
  for (unsigned column = 0; column < kCellsInLine; column += 2) {
    std::uint64_t pair = 0;
    std::memcpy(&pair, &row[column], sizeof pair);
    hash = std::rotl(hash, 7) + pair * 0x9e3779b97f4a7c15;
  }
  return mix_bits(hash);
}

}  // namespace

RowPool::Place RowPool::take() {
  ++in_use_;
  if (free_ != 0) return std::exchange(free_, rows_[free_][0]);
  if (++last_ >= (1U << kPlaceBits) / kNarrowRowsInRow) throw std::bad_alloc();
  rows_.reach(last_);
  users_.reach(last_);
  return last_;
}

RowPool::Place RowPool::share(Place place) {
  if (known_.size() < std::min<std::size_t>(kMostKnownRows, 4 * last_)) {
    known_.assign(std::min(kMostKnownRows, std::bit_ceil(std::size_t{4} * last_)), {});
  }
  const std::uint64_t hash = hash_of(rows_[place]);
  Known& known = known_[hash & (known_.size() - 1)];
  const auto tag = static_cast<std::uint32_t>(hash >> 32);
  if (known.hash == tag && users_[known.place] != 0 && rows_[known.place] == rows_[place]) {
    release(place);
  } else {
    known = {tag, place};
  }
  ++users_[known.place];
  return known.place;
}

void RowPool::release(Place place) {
  if (users_[place] != 0 && --users_[place] != 0) return;
  --in_use_;
  rows_[place][0] = std::exchange(free_, place);
}

RowPool::Place RowPool::take_narrow() {
  if (free_narrow_ == 0) {
    const Place first = take() * kNarrowRowsInRow;
    for (unsigned part = 0; part < kNarrowRowsInRow; ++part) release_narrow(first + part);
  }
  const Place place = free_narrow_;
  std::memcpy(&free_narrow_, narrow(place), sizeof(Place));
  return place;
}

void RowPool::release_narrow(Place place) {
  std::memcpy(narrow(place), &free_narrow_, sizeof(Place));
  free_narrow_ = place;
}

}  // namespace warpstep::checks
