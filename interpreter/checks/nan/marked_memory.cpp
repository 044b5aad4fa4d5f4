#include "interpreter/checks/nan/marked_memory.hpp"

namespace warpstep::checks {
namespace {

using ptx::Space;

Address key_of(const Piece& piece) {
  return piece.space == Space::local ? local_key(piece.lane, piece.address) : piece.address;
}

}  // namespace

Doer MarkedMemory::doer(std::uint32_t site, unsigned lane) const {
  const Block& block = device_.blocks()[ref_.block];
  const Dim3 shape = device_.grids().at(block.grid).launch().block;
  return {site, block.index, shape.index_at(ref_.warp * kWarpSize + lane)};
}

std::uint64_t MarkedMemory::bits(const Piece& piece, unsigned offset) const {
  const Address address = piece.address + offset;
  const std::size_t size = std::min<std::size_t>(piece.size - offset, sizeof(std::uint64_t));
  const auto within = [&](std::span<const std::byte> bytes) {
    return address < bytes.size() && size <= bytes.size() - address ? &bytes[address] : nullptr;
  };
  const std::byte* bytes = nullptr;
  if (piece.space == Space::global) bytes = device_.memory().bytes_at(address, size);
  if (piece.space == Space::shared) bytes = within(device_.blocks()[piece.block].shared);
  if (piece.space == Space::local) {
    const std::size_t stride = warp().local_stride;
    bytes = within(std::span(warp().local).subspan(piece.lane * stride, stride));
  }
  std::uint64_t bits = 0;
  if (bytes != nullptr) std::memcpy(&bits, bytes, size);
  return bits;
}

MemoryMarks* MarkedMemory::marks_of(const Piece& piece) const {
  if (piece.space == Space::shared) return &blocks_[piece.block].shared;
  return piece.space == Space::local ? &warp_marks().local : nullptr;
}

const Mark* MarkedMemory::mark(const Piece& piece, unsigned offset) const {
  const MemoryMarks* marks = marks_of(piece);
  if (marks == nullptr) return nullptr;
  const auto found = marks->find(key_of(piece) + offset);
  return found != marks->end() ? &found->second : nullptr;
}

void MarkedMemory::gather(const Piece& piece, LaneMarks& marks) const {
  const MemoryMarks* all = marks_of(piece);
  if (all == nullptr) return;
  const Address first = key_of(piece);
  for (auto each = all->lower_bound(first); each != all->end() && each->first < first + piece.size;
       ++each) {
    marks.push_back({piece.lane, static_cast<unsigned>(each->first - first), each->second});
  }
}

void MarkedMemory::clear(const Piece& piece) const {
  MemoryMarks* marks = marks_of(piece);
  if (marks == nullptr) return;
  marks->erase(marks->lower_bound(key_of(piece)), marks->lower_bound(key_of(piece) + piece.size));
}

void MarkedMemory::set(const Piece& piece, unsigned offset, Mark mark) const {
  if (MemoryMarks* marks = marks_of(piece)) (*marks)[key_of(piece) + offset] = std::move(mark);
}

}  // namespace warpstep::checks
