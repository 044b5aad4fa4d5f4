#include "runtime_shim/client/transfer.hpp"

#include <algorithm>
#include <cstring>

#include "runtime_shim/client/session.hpp"

namespace warpstep::client {
namespace {

/// Small enough to stay in cache on its way, and to fit a mailbox.
constexpr std::uint64_t kPiece = std::uint64_t{256} << 10;

wire::Place packed(const wire::Bytes& bytes, const wire::Extent& extent) {
  return {address_of(bytes.data()), extent.width, extent.width * extent.height};
}

void copy_on_host(const wire::Place& to, const wire::Place& from, const wire::Extent& extent) {
  for (std::uint64_t z = 0; z < extent.depth; ++z) {
    for (std::uint64_t y = 0; y < extent.height; ++y) {
      std::memmove(pointer_to(to.moved(0, y, z).address), pointer_to(from.moved(0, y, z).address),
                   extent.width);
    }
  }
}

void transfer_piece(Queue& queue, const CopyOp& piece) {
  if (piece.from.is_pageable) {
    wire::Bytes bytes(piece.extent.bytes());
    copy_on_host(packed(bytes, piece.extent), piece.from.place, piece.extent);
    queue.submit(wire::Upload{piece.to.place, piece.extent, std::move(bytes)});
  } else {
    const WorkId download = queue.submit(wire::Download{piece.from.place, piece.extent});
    const wire::Bytes bytes = wait_for({download}).downloaded;
    require(bytes.size() == piece.extent.bytes(), Status::context_destroyed);
    copy_on_host(piece.to.place, packed(bytes, piece.extent), piece.extent);
  }
}

}  // namespace

std::uint64_t span_of(const wire::Place& place, const wire::Extent& extent) {
  std::uint64_t rows = 0;
  std::uint64_t slices = 0;
  std::uint64_t span = 0;
  require(!__builtin_mul_overflow(extent.height - 1, place.row_pitch, &rows) &&
          !__builtin_mul_overflow(extent.depth - 1, place.slice_pitch, &slices) &&
          !__builtin_add_overflow(rows, slices, &span) &&
          !__builtin_add_overflow(span, extent.width, &span));
  return span;
}

bool overlaps_itself(const CopyOp& copy) {
  const wire::Extent& extent = copy.extent;
  const auto hull = [&](const wire::Place& place) {
    return wire::Range{place.address, span_of(place, extent)};
  };
  if (intersection(hull(copy.to.place), hull(copy.from.place)).size == 0) return false;
  const auto row = [&](const CopySide& side, std::uint64_t index) {
    return side.place.moved(0, index % extent.height, index / extent.height).address;
  };
  // Both sides' rows ascend, so they can be merged.
  const std::uint64_t rows = extent.height * extent.depth;
  for (std::uint64_t written = 0, read = 0; written < rows && read < rows;) {
    const Address to = row(copy.to, written);
    const Address from = row(copy.from, read);
    const bool is_in_place = to == from && written == read;
    if (!is_in_place && std::max(to, from) - std::min(to, from) < extent.width) return true;
    ++(to < from ? written : read);
  }
  return false;
}

void transfer(Queue& queue, const CopyOp& copy) {
  const wire::Extent& all = copy.extent;
  if (all.bytes() == 0) return;
  if (!copy.to.is_pageable && !copy.from.is_pageable) {
    queue.submit(wire::Copy{copy.to.place, copy.from.place, all});
    return;
  }
  if (copy.to.is_pageable && copy.from.is_pageable) {
    queue.finish();
    return copy_on_host(copy.to.place, copy.from.place, all);
  }
  const wire::Extent step{std::min(all.width, kPiece),
                          std::max<std::uint64_t>(kPiece / all.width, 1),
                          std::max<std::uint64_t>(kPiece / all.width / all.height, 1)};
  for (std::uint64_t z = 0; z < all.depth; z += step.depth) {
    for (std::uint64_t y = 0; y < all.height; y += step.height) {
      for (std::uint64_t x = 0; x < all.width; x += step.width) {
        transfer_piece(queue,
                       {{copy.to.place.moved(x, y, z), copy.to.is_pageable},
                        {copy.from.place.moved(x, y, z), copy.from.is_pageable},
                        {std::min(step.width, all.width - x), std::min(step.height, all.height - y),
                         std::min(step.depth, all.depth - z)}});
      }
    }
  }
}

}  // namespace warpstep::client
