#include "runtime_shim/client/footprint.hpp"

#include <algorithm>
#include <span>

namespace warpstep::client {
namespace {

__extension__ using Wide = __int128;

bool is_empty(const StandInView& view) {
  return std::any_of(view.sizes, view.sizes + view.rank, [](auto size) { return size <= 0; });
}

bool is_listed(const StandInView& view, std::uint64_t dimension) {
  return dimension == 0 && view.offsets != nullptr;
}

class Cutter {
 public:
  explicit Cutter(const StandInView& view) : view_(view), outer_rank_(view.rank) {
    for (; outer_rank_ != 0 && !is_listed(view, outer_rank_ - 1); --outer_rank_) {
      const std::int64_t size = view.sizes[outer_rank_ - 1];
      if (size != 1 && view.strides[outer_rank_ - 1] != dense_elements_) break;
      dense_elements_ *= size;
    }
  }

  std::vector<Piece> cut() {
    walk(0, view_.address);
    return std::move(pieces_);
  }

 private:
  static constexpr std::uint64_t kMostBytes = std::uint64_t{256} << 10;
  static constexpr std::size_t kMostRuns = 16384;

  void walk(std::uint64_t dimension, Address address) {
    if (dimension == outer_rank_) {
      return add({address, static_cast<std::uint64_t>(dense_elements_) * view_.element_size});
    }
    for (std::int64_t index = 0; index < view_.sizes[dimension]; ++index) {
      const std::int64_t offset =
          is_listed(view_, dimension) ? view_.offsets[index] : index * view_.strides[dimension];
      walk(dimension + 1, address + static_cast<std::uint64_t>(offset) * view_.element_size);
    }
  }

  void add(wire::Range run) {
    while (run.size != 0) {
      if (pieces_.empty() || pieces_.back().bytes >= most_bytes_ ||
          pieces_.back().runs.size() == kMostRuns) {
        pieces_.emplace_back();
      }
      Piece& piece = pieces_.back();
      const std::uint64_t size = std::min(run.size, most_bytes_ - piece.bytes);
      if (piece.runs.empty() || piece.runs.back().end() != run.address) {
        piece.runs.push_back({run.address, 0});
      }
      piece.runs.back().size += size;
      piece.bytes += size;
      run = {run.address + size, run.size - size};
    }
  }

  const StandInView& view_;
  std::uint64_t most_bytes_ = round_up(kMostBytes, view_.element_size);
  /// The dimensions from here on lie without gaps.
  std::uint64_t outer_rank_;
  std::int64_t dense_elements_ = 1;
  std::vector<Piece> pieces_;
};

}  // namespace

wire::Range hull_of(const StandInView& view) {
  if (is_empty(view)) return {};
  // No allocation is this large, so a wild stride is out of bounds without overflowing.
  constexpr Wide kFarthest = Wide{1} << 46;
  Wide lowest = 0;
  Wide highest = 0;
  for (std::uint64_t dimension = 0; dimension < view.rank; ++dimension) {
    const std::int64_t size = view.sizes[dimension];
    if (is_listed(view, dimension)) {
      const auto [first, last] = std::minmax_element(view.offsets, view.offsets + size);
      lowest += *first;
      highest += *last;
    } else {
      const Wide last = std::clamp(Wide{size - 1} * view.strides[dimension], -kFarthest, kFarthest);
      (last < 0 ? lowest : highest) += last;
    }
  }
  return {static_cast<Address>(view.address + lowest * view.element_size),
          static_cast<std::uint64_t>((highest - lowest + 1) * view.element_size)};
}

std::vector<Piece> pieces_of(const StandInView& view) {
  return is_empty(view) ? std::vector<Piece>{} : Cutter(view).cut();
}

}  // namespace warpstep::client
