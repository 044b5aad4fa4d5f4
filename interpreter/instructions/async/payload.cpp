#include "interpreter/instructions/async/payload.hpp"

#include <algorithm>
#include <cstring>

#include "interpreter/access/general.hpp"
#include "interpreter/instructions/async/barrier_object.hpp"
#include "interpreter/memory/address_map.hpp"
#include "interpreter/numeric/narrow_float.hpp"

namespace warpstep::async {
namespace {

using ptx::Space;

AccessMode mode_of(const Payload& payload, Space space, AccessKind kind, std::uint16_t size) {
  return {.space = space,
          .kind = kind,
          .order = kind == AccessKind::atomic ? Order::relaxed : payload.order,
          .scope = payload.scope,
          .agent = payload.agent,
          .alignment = payload.alignment,
          .size = size};
}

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

void pack_six_bits(std::byte* to, const std::byte* from, unsigned count) {
  for (unsigned at = 0; at < count; at += 4, to += 3) {
    std::uint32_t bits = 0;
    for (unsigned i = 0; i < 4; ++i)
      bits |= (std::to_integer<std::uint32_t>(from[at + i]) & 63) << 6 * i;
    std::memcpy(to, &bits, 3);
  }
}

void move_piece(const Payload& payload, const Piece& piece, std::byte* to, const std::byte* from) {
  if (payload.reduction) return reduce(*payload.reduction, to, from, piece.size);
  if (payload.packs_six_bits) return pack_six_bits(to, from, piece.source_size);
  if (piece.source_size != 0) std::memmove(to, from, piece.source_size);
  if (payload.rounds_to_tf32) round_to_tf32(to, piece.source_size);
  for (unsigned at = piece.source_size; at < piece.size; ++at) {
    to[at] = static_cast<std::byte>(payload.filler >> (at % 2 * 8));
  }
}

/// Gathers pieces of one size from different lanes, so that they make one access as a warp's do.
class PieceGatherer {
 public:
  PieceGatherer(WarpContext& warp, const Payload& payload, std::uint32_t issuer)
      : warp_(warp),
        payload_(payload),
        tag_(issuer == warp.block->cluster_rank ? 0 : SharedPlace{issuer, 0}.address()) {}

  void add(const Piece& piece) {
    if (lanes_ != 0) {
      const Piece& first = *pieces_[lowest_lane(lanes_)];
      const bool is_alike = piece.size == first.size && piece.source_size == first.source_size;
      if (!is_alike || has_lane(lanes_, piece.lane)) flush();
    }
    lanes_ |= lane_bit(piece.lane);
    pieces_[piece.lane] = &piece;
    to_[piece.lane] = placed(payload_.to_space, piece.to);
    from_[piece.lane] = placed(payload_.from_space, piece.from);
  }

  void flush() {
    if (lanes_ == 0) return;
    const Piece& first = *pieces_[lowest_lane(lanes_)];
    const bool reads = payload_.values.empty() && first.source_size != 0;
    const LanePointers from = access_lanes(
        warp_, mode_of(payload_, payload_.from_space, AccessKind::load, first.source_size),
        reads ? lanes_ : 0, from_.data());
    const AccessKind kind = payload_.reduction ? AccessKind::atomic : AccessKind::store;
    const LanePointers to = access_lanes(
        warp_, mode_of(payload_, payload_.to_space, kind, first.size), lanes_, to_.data());
    for (const unsigned lane : EachLane{std::exchange(lanes_, 0)}) {
      const Piece& piece = *pieces_[lane];
      const std::byte* given = payload_.values.empty() ? nullptr : &payload_.values[piece.from];
      move_piece(payload_, piece, to[lane], reads ? from[lane] : given);
    }
  }

 private:
  [[nodiscard]] Address placed(Space space, Address address) const {
    return space == Space::shared && address >> kClusterRankShift == 0 ? address | tag_ : address;
  }

  WarpContext& warp_;
  const Payload& payload_;
  Address tag_;
  LaneMask lanes_ = 0;
  Lanes<const Piece*> pieces_{};
  Lanes<Address> to_{};
  Lanes<Address> from_{};
};

}  // namespace

std::uint64_t Payload::bytes() const {
  std::uint64_t total = ignored_bytes;
  for (const Piece& piece : pieces) total += piece.size;
  return total;
}

bool is_deliverable(WarpContext& warp, const Payload& payload) {
  const auto holds = [&](Space space, Address address, std::uint16_t size) {
    return can_access(warp, {.space = space, .alignment = payload.alignment, .size = size},
                      address);
  };
  return std::all_of(payload.pieces.begin(), payload.pieces.end(), [&](const Piece& piece) {
    const bool reads = payload.values.empty() && piece.source_size != 0;
    return holds(payload.to_space, piece.to, piece.size) &&
           (!reads || holds(payload.from_space, piece.from, piece.source_size));
  });
}

void deliver(WarpContext& warp, const Payload& payload, LaneMask lanes, std::uint32_t issuer) {
  PieceGatherer batch(warp, payload, issuer);
  for (const Piece& piece : payload.pieces) {
    if (has_lane(lanes, piece.lane)) batch.add(piece);
  }
  batch.flush();
}

}  // namespace warpstep::async
