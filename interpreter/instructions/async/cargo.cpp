#include "interpreter/instructions/async/cargo.hpp"

#include <algorithm>
#include <cstring>

#include "interpreter/execution/environment.hpp"
#include "interpreter/instructions/async/barrier_object.hpp"
#include "interpreter/memory/address_map.hpp"
#include "interpreter/numeric/narrow_float.hpp"

namespace warpstep::async {
namespace {

using ptx::Space;

/// One end of a copy.
class End {
 public:
  End(const WarpContext& warp, Space space, unsigned alignment)
      : warp_(warp), space_(space), alignment_(alignment) {}

  bool holds(Address address, unsigned size) {
    if ((address & (alignment_ - 1)) != 0) return false;
    if (space_ == Space::shared) return SharedPlace::of(warp_, address).holds(warp_, size);
    if (address - range_.address >= range_.size) {
      range_ = warp_.environment->memory->mapped_range(address);
    }
    const std::uint64_t skip = address - range_.address;
    return skip < range_.size && size <= range_.size - skip;
  }

 private:
  const WarpContext& warp_;
  Space space_;
  unsigned alignment_;
  MappedRange range_;
};

void round_to_tf32(std::byte* bytes, unsigned size) {
  for (unsigned at = 0; at < size; at += sizeof(float)) {
    float value = 0;
    std::memcpy(&value, bytes + at, sizeof value);
    value = numeric::widen(numeric::kTf32, numeric::narrow(numeric::kTf32, value));
    std::memcpy(bytes + at, &value, sizeof value);
  }
}

void reduce(Reduction reduction, std::byte* to, const std::byte* from, unsigned size) {
  for (unsigned at = 0; at < size; at += reduction.element_size) {
    std::uint64_t old = 0;
    std::uint64_t operand = 0;
    std::memcpy(&old, to + at, reduction.element_size);
    std::memcpy(&operand, from + at, reduction.element_size);
    const std::uint64_t result = reduction.combine(old, operand, reduction.as_global);
    std::memcpy(to + at, &result, reduction.element_size);
  }
}

void move_piece(const Cargo& cargo, const Piece& piece, std::byte* to, const std::byte* from) {
  if (cargo.reduction) return reduce(*cargo.reduction, to, from, piece.size);
  if (piece.source_size != 0) std::memmove(to, from, piece.source_size);
  if (cargo.rounds_to_tf32) round_to_tf32(to, piece.source_size);
  for (unsigned at = piece.source_size; at < piece.size; ++at) {
    to[at] = static_cast<std::byte>(cargo.filler >> (at % 2 * 8));
  }
}

/// Gathers pieces of one size from different lanes, so that they make one access as a warp's do.
class Shipment {
 public:
  Shipment(WarpContext& warp, const Cargo& cargo, std::uint32_t issuer)
      : warp_(warp),
        cargo_(cargo),
        tag_(issuer == warp.block->cluster_rank ? 0 : SharedPlace{issuer, 0}.address()) {}

  void add(const Piece& piece) {
    if (lanes_ != 0) {
      const Piece& first = *pieces_[lowest_lane(lanes_)];
      const bool is_alike = piece.size == first.size && piece.source_size == first.source_size;
      if (!is_alike || has_lane(lanes_, piece.lane)) flush();
    }
    lanes_ |= lane_bit(piece.lane);
    pieces_[piece.lane] = &piece;
    to_[piece.lane] = placed(cargo_.to_space, piece.to);
    from_[piece.lane] = placed(cargo_.from_space, piece.from);
  }

  void flush() {
    if (lanes_ == 0) return;
    const Piece& first = *pieces_[lowest_lane(lanes_)];
    const bool reads = cargo_.values.empty() && first.source_size != 0;
    const LanePointers from =
        warp_.access(mode(cargo_.from_space, AccessKind::load, first.source_size),
                     reads ? lanes_ : 0, from_.data());
    const AccessKind kind = cargo_.reduction ? AccessKind::atomic : AccessKind::store;
    const LanePointers to =
        warp_.access(mode(cargo_.to_space, kind, first.size), lanes_, to_.data());
    for (const unsigned lane : EachLane{std::exchange(lanes_, 0)}) {
      const Piece& piece = *pieces_[lane];
      const std::byte* given = cargo_.values.empty() ? nullptr : &cargo_.values[piece.from];
      move_piece(cargo_, piece, to[lane], reads ? from[lane] : given);
    }
  }

 private:
  [[nodiscard]] Address placed(Space space, Address address) const {
    return space == Space::shared && address >> kClusterRankShift == 0 ? address | tag_ : address;
  }

  [[nodiscard]] AccessMode mode(Space space, AccessKind kind, std::uint16_t size) const {
    return {.space = space,
            .kind = kind,
            .order = kind == AccessKind::atomic ? Order::relaxed : Order::weak,
            .agent = Agent::async_copy,
            .alignment = cargo_.alignment,
            .size = size};
  }

  WarpContext& warp_;
  const Cargo& cargo_;
  Address tag_;
  LaneMask lanes_ = 0;
  Lanes<const Piece*> pieces_{};
  Lanes<Address> to_{};
  Lanes<Address> from_{};
};

}  // namespace

std::uint64_t Cargo::bytes() const {
  std::uint64_t total = 0;
  for (const Piece& piece : pieces) total += piece.size;
  return total;
}

bool is_deliverable(const WarpContext& warp, const Cargo& cargo) {
  End to(warp, cargo.to_space, cargo.alignment);
  End from(warp, cargo.from_space, cargo.alignment);
  return std::all_of(cargo.pieces.begin(), cargo.pieces.end(), [&](const Piece& piece) {
    const bool reads = cargo.values.empty() && piece.source_size != 0;
    return to.holds(piece.to, piece.size) && (!reads || from.holds(piece.from, piece.source_size));
  });
}

void deliver(WarpContext& warp, const Cargo& cargo, LaneMask lanes, std::uint32_t issuer) {
  Shipment batch(warp, cargo, issuer);
  for (const Piece& piece : cargo.pieces) {
    if (has_lane(lanes, piece.lane)) batch.add(piece);
  }
  batch.flush();
}

}  // namespace warpstep::async
