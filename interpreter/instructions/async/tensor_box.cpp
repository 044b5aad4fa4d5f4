#include "interpreter/instructions/async/tensor_box.hpp"

#include <algorithm>

namespace warpstep::async {
namespace {

using textures::Interleave;
using textures::Swizzle;
using textures::TensorMap;

constexpr std::int64_t kChunk = 16;

/// Lays out a box one row after the other. A row runs along dimension 0.
class RowWriter {
 public:
  RowWriter(const TensorMap& map, const BoxRequest& request)
      : map_(map), is_load_(request.is_load), shared_(request.shared), bits_(inner_bits(map)) {
    const bool is_interleaved = map.interleave != Interleave::none;
    unit_ = std::max(bits_ / 8, kChunk);
    if (is_interleaved) {
      unit_pitch_ = map.steps[0] * unit_;
      row_bytes_ = (map.box[0] + map.steps[0] - 1) / map.steps[0] * unit_;
    } else {
      unit_pitch_ = chunk_ = kChunk * bits_ / shared_bits_in(map.type);
      row_bytes_ = map.box[0] * shared_bits_in(map.type) / 8;
    }
    // A row that is shorter than the swizzle's takes up a whole one all the same.
    pitch_ = map.swizzle != Swizzle::none && !is_interleaved ? row_bytes(map.swizzle) : row_bytes_;
  }

  void add_row(const TensorIndex& index) {
    Address row = map_.address;
    bool is_inside = true;
    for (unsigned axis = 1; axis < map_.rank; ++axis) {
      is_inside &= index[axis] >= 0 && index[axis] <= map_.last_index[axis];
      row += static_cast<std::uint64_t>(index[axis]) * map_.strides[axis - 1];
    }
    const std::int64_t end = is_inside ? (std::int64_t{map_.last_index[0]} + 1) * bits_ / 8 : 0;
    for (std::int64_t at = 0; at < row_bytes_; at += kChunk) {
      const std::int64_t from = index[0] * bits_ / 8 + at / unit_ * unit_pitch_ + at % unit_;
      const std::int64_t present = from < 0 ? 0 : std::clamp<std::int64_t>(end - from, 0, chunk_);
      if (is_load_ || present != 0) add_chunk(row + from, shared_ + at, present);
    }
    shared_ += pitch_;
  }

  std::vector<Piece> take() { return std::move(pieces_); }

 private:
  void add_chunk(Address global, Address shared, std::int64_t present) {
    const std::int64_t size = map_.atom == textures::Atom::bytes32_flipped ? kChunk / 2 : chunk_;
    for (std::int64_t at = 0; at < chunk_; at += size) {
      const Address place =
          swizzled(static_cast<std::uint32_t>(shared + at), map_.swizzle, map_.atom);
      const auto length = static_cast<std::uint16_t>(size);
      if (is_load_) {
        add({place, global + at, length,
             static_cast<std::uint16_t>(std::clamp<std::int64_t>(present - at, 0, size))});
      } else {
        // An H100 writes all 16 bytes even where the tensor ends within them.
        add({global + at, place, length, is_padded(map_.type) ? std::uint16_t{kChunk} : length});
      }
    }
  }

  void add(const Piece& piece) {
    constexpr unsigned kLongest = 256;
    Piece* last = pieces_.empty() ? nullptr : &pieces_.back();
    if (last != nullptr && last->size < kLongest && piece.to == last->to + last->size &&
        piece.from == last->from + last->source_size && last->source_size == last->size) {
      last->size += piece.size;
      last->source_size += piece.source_size;
    } else {
      pieces_.push_back(piece);
    }
  }

  const TensorMap& map_;
  bool is_load_;
  Address shared_;
  std::int64_t bits_;
  /// The bytes of global memory that go with a chunk of shared memory.
  std::int64_t chunk_ = kChunk;
  /// A row is made of units: slices of channels, or else chunks. In global memory they lie
  /// `unit_pitch_` apart.
  std::int64_t unit_ = 0;
  std::int64_t unit_pitch_ = 0;
  std::int64_t row_bytes_ = 0;
  std::int64_t pitch_ = 0;
  std::vector<Piece> pieces_;
};

/// Moves on like an odometer. False once the box is done.
bool next_tiled_row(const TensorMap& map, const TensorIndex& start, TensorIndex& index) {
  for (unsigned axis = 1; axis < map.rank; ++axis) {
    // Of an interleaved tensor, a box has only one slice of channels.
    const bool is_slices = map.interleave != Interleave::none && axis + 2 == map.rank;
    index[axis] += map.steps[axis];
    if (!is_slices && index[axis] < start[axis] + map.box[axis]) return true;
    index[axis] = start[axis];
  }
  return false;
}

/// Pixels run through the bounding box along W, and unless it is wide along H and D, and then on to
/// the next image.
void next_pixel(const TensorMap& map, TensorIndex& index) {
  const unsigned images = map.rank - 1U;
  for (unsigned axis = 1; axis < (map.is_wide() ? 2 : images); ++axis) {
    index[axis] += map.steps[axis];
    if (index[axis] <= std::int64_t{map.last_index[axis]} + map.upper_corner[axis - 1]) return;
    index[axis] = map.lower_corner[axis - 1];
  }
  ++index[images];
}

/// The halos come after all the pixels. With four runs, they take turns pixel by pixel.
void add_pixels(const TensorMap& map, const BoxRequest& request, RowWriter& rows) {
  const auto add_next = [&](TensorIndex& index) {
    TensorIndex shifted{};
    std::transform(index.begin(), index.end(), request.offsets.begin(), shifted.begin(),
                   std::plus());
    rows.add_row(shifted);
    next_pixel(map, index);
  };
  std::vector<TensorIndex> run_ends(map.kind == textures::BoxKind::im2col_wide128 ? 4 : 1);
  TensorIndex index = request.start;
  for (TensorIndex& end : run_ends) {
    for (unsigned pixel = 0; pixel < map.box[1] / run_ends.size(); ++pixel) add_next(index);
    end = index;
  }
  for (unsigned pixel = 0; pixel < request.halo; ++pixel) {
    for (TensorIndex& end : run_ends) add_next(end);
  }
}

}  // namespace

unsigned inner_bits(const TensorMap& map) {
  return map.interleave == Interleave::none ? bits_in(map.type)
                                            : 64U << static_cast<unsigned>(map.interleave);
}

std::vector<Piece> pieces_of(const TensorMap& map, const BoxRequest& request) {
  RowWriter rows(map, request);
  if (map.is_im2col()) {
    add_pixels(map, request, rows);
  } else if (request.rows) {
    for (const std::int64_t row : *request.rows) rows.add_row({request.start[0], row});
  } else {
    TensorIndex index = request.start;
    do {
      rows.add_row(index);
    } while (next_tiled_row(map, request.start, index));
  }
  return rows.take();
}

}  // namespace warpstep::async
