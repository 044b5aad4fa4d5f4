// Cells in all their compact forms, against a plain array.
#include "interpreter/checks/history/cells.hpp"

#include <random>

#include "tests/support/catch.hpp"

namespace warpstep::checks {
namespace {

constexpr std::uint64_t kBytes = 40000;
constexpr AccessId kIds = 400;
constexpr Cell kLeast = first_cell(1);

class RandomCells {
 public:
  explicit RandomCells(unsigned seed) : random_(seed) {}

  void step() {
    const unsigned choice = below(100);
    if (choice < 45) {
      fill();
    } else if (choice < 90) {
      scatter();
    } else if (choice < 92) {
      cells_.settle([](Cell cell) { return cell % 3 == 0 ? cell : 0; });
    } else if (choice < 94) {
      cells_.close_rows();
    } else if (choice < 98) {
      renumber();
    } else if (cells_.shift() != 0) {
      cells_.fit(1U << below(cells_.shift()));
    }
  }

  void compare() {
    const Plane& plane = cells_.reads.first;
    for (std::uint64_t index = 0; index < granules(); ++index) {
      if (cells_.at(plane, index, kLeast) != expected(index)) FAIL("cell " << index);
    }
    for (Run rest{0, granules()}; rest.count != 0;) {
      const Run run = cells_.run_at(plane, rest.head_in_line(), kLeast);
      for (std::uint64_t index = run.index; index < run.end(); ++index) {
        if ((run.first == 0 ? 0 : run.cell_at(index)) != expected(index)) FAIL("run " << index);
      }
      rest.drop(run.count);
    }
  }

 private:
  unsigned below(std::uint64_t limit) { return static_cast<unsigned>(random_() % limit); }
  [[nodiscard]] std::uint64_t granules() const { return kBytes >> cells_.shift(); }
  [[nodiscard]] Cell expected(std::uint64_t index) const { return bytes_[index << cells_.shift()]; }
  void expect(std::uint64_t index, Cell cell) {
    std::fill_n(&bytes_[index << cells_.shift()], 1U << cells_.shift(), cell);
  }
  Cell any_warp() { return first_cell(1 + below(kIds)) + below(kWarpsInAccess) * kWarpSize; }

  void fill() {
    const std::uint64_t index = below(granules() - 128) & (below(2) == 0 ? ~31U : ~3U);
    const unsigned spread = std::array{0U, 0U, 2U, Run::kOneLane}[below(4)];
    for (Run run{index, spread == 0 ? 32U : 128U, any_warp(), spread}; run.count != 0;) {
      const Run head = run.head_in_line();
      cells_.fill(cells_.reads.first, head);
      for (std::uint64_t at = head.index; at < head.end(); ++at) expect(at, head.cell_at(at));
      run.drop(head.count);
    }
  }

  void scatter() {
    const Cell cell = any_warp();
    for (unsigned lane = 0; lane < kWarpSize; ++lane) {
      const std::uint64_t index = below(granules());
      cells_.set(cells_.reads.first, index, cell + lane);
      expect(index, cell + lane);
    }
  }

  /// Sometimes into more classes than a palette holds.
  void renumber() {
    Renumbering renumbering(1, kIds);
    cells_.mark_held(renumbering);
    const unsigned classes = std::array{0U, 3U, 300U}[below(3)];
    AccessId next = 1;
    for (AccessId index = 0; index < kIds; ++index) {
      if (!renumbering.is_held(index)) {
        renumbering.drop(index, next);
      } else if (classes != 0 && below(50) != 0) {
        renumbering.merge(index, 1 + below(classes), next);
      } else {
        renumbering.move(index, next++);
      }
    }
    cells_.renumber(renumbering, classes != 0);
    for (Cell& cell : bytes_) {
      if (cell != 0 && renumbering(cell) == 0) FAIL("a cell's access was not held");
      cell = renumbering(cell);
    }
  }

  std::mt19937 random_;
  Cells cells_{kBytes};
  std::vector<Cell> bytes_ = std::vector<Cell>(kBytes);
};

TEST_CASE("cells read back as they were written") {
  for (unsigned seed = 0; seed < 12; ++seed) {
    CAPTURE(seed);
    RandomCells cells(seed);
    for (int step = 1; step <= 400; ++step) {
      cells.step();
      if (step % 50 == 0) cells.compare();
    }
  }
  SUCCEED();
}

TEST_CASE("a pattern that repeats from warp to warp is stored once") {
  constexpr unsigned kLines = 4096;
  Cells cells(kLines * kCellsInLine);
  cells.fit(1);
  for (unsigned index = 0; index < kLines * kCellsInLine; ++index) {
    cells.set(cells.reads.first, index ^ 5, kLeast + index);
  }
  cells.close_rows();
  CHECK(cells.row_bytes() < 8 * sizeof(Row));
  CHECK(cells.at(cells.reads.first, 100000, kLeast) == kLeast + (100000 ^ 5));
}

}  // namespace
}  // namespace warpstep::checks
