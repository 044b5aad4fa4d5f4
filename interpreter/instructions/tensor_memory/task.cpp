#include "interpreter/instructions/tensor_memory/task.hpp"

namespace warpstep::tmem {
namespace {

using Spread = Copy::Spread;

constexpr unsigned kLineWords = kLineBytes / sizeof(std::uint32_t);

unsigned row_for(Spread spread, unsigned lane) {
  const unsigned quarter = lane / kWarpSize;
  switch (spread) {
    case Spread::each_lane:
      return lane;
    case Spread::each_quarter:
      return quarter;
    case Spread::halves:
      return lane % (kLanes / 2);
    case Spread::pairs:
      return quarter / 2 * kWarpSize + lane % kWarpSize;
    case Spread::every_quarter:
      break;
  }
  return lane % kWarpSize;
}

void copy_rows(const Copy& copy, const Member& block) {
  std::vector<Row> rows;
  copy.rows.read(block.lines, rows);
  Area{.lanes = copy.lanes()}.for_each_lane([&](unsigned lane) {
    std::memcpy(&block.cells->at(lane, copy.to.column), rows[row_for(copy.spread, lane)].data(),
                std::size_t{copy.rows.depth} * kLineBytes);
  });
}

void shift_rows(Cells& cells, std::uint32_t column) {
  for (unsigned lane = 0; lane < kLanes; ++lane) {
    if ((lane + 1) % kWarpSize != 0)
      std::copy_n(&cells.at(lane + 1, column), Shift::kWidth, &cells.at(lane, column));
  }
}

/// The column from which it shifts rows, once all else is done.
std::optional<std::uint32_t> shifted_column(const Task& task) {
  if (const auto* shift = std::get_if<Shift>(&task.action)) return shift->column;
  const auto* product = std::get_if<Product>(&task.action);
  if (product == nullptr || !product->form.shifts_a) return std::nullopt;
  return std::get<Place>(product->a).column;
}

/// Copies and shifts do the same to any bits.
void move_bits(const Task& task, std::span<const Member> blocks) {
  for (const Member& block : blocks) {
    if (const auto* copy = std::get_if<Copy>(&task.action)) copy_rows(*copy, block);
    if (const auto column = shifted_column(task)) shift_rows(*block.cells, *column);
  }
}

}  // namespace

LaneSet Copy::lanes() const {
  const LaneMask one = lane_bit(to.lane % kWarpSize);
  return spread == Spread::each_quarter ? LaneSet{one, one, one, one} : kEveryLane;
}

std::vector<Area> Task::areas() const {
  constexpr LaneMask kAllButLast = kAllLanes >> 1;
  std::vector<Area> all;
  for (std::uint32_t member = 0; member < members; ++member) {
    const std::uint32_t rank = first_rank + member;
    if (const auto* product = std::get_if<Product>(&action)) product->add_areas(rank, member, all);
    if (const auto* copy = std::get_if<Copy>(&action)) {
      all.push_back({rank, copy->lanes(), copy->to.column, copy->rows.depth * kLineWords, true});
    }
    if (const auto column = shifted_column(*this)) {
      all.push_back({rank, kEveryLane, *column, Shift::kWidth, false});
      all.push_back({rank,
                     {kAllButLast, kAllButLast, kAllButLast, kAllButLast},
                     *column,
                     Shift::kWidth,
                     true});
    }
  }
  return all;
}

void Task::perform(std::span<const Member> blocks) const {
  if (const auto* product = std::get_if<Product>(&action)) product->multiply(blocks);
  move_bits(*this, blocks);
}

void Task::spread_undefined(std::span<const Member> blocks) const {
  if (const auto* product = std::get_if<Product>(&action)) product->spread_undefined(blocks);
  move_bits(*this, blocks);
}

}  // namespace warpstep::tmem
