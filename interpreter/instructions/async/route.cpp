#include "interpreter/instructions/async/route.hpp"

#include <fmt/core.h>

#include "interpreter/instructions/async/traffic.hpp"
#include "interpreter/memory/address_map.hpp"

namespace warpstep::async {

using ptx::Space;

Route take_route(Decoder& decoder) {
  const Route route{.to = decoder.take_space(),
                    .from = decoder.take_space(),
                    .multicast = decoder.take("multicast::cluster"),
                    .has_cache_hint = decoder.take("L2::cache_hint")};
  const bool has_spaces =
      (route.to == Space::shared && route.from == Space::global) ||
      (route.from == Space::shared && (route.signals() || route.to == Space::global));
  if (!has_spaces || (route.multicast && route.from != Space::global)) {
    decoder.reject("it cannot copy between these state spaces");
  }
  if (!decoder.take(route.signals() ? "mbarrier::complete_tx::bytes" : "bulk_group")) {
    decoder.reject("its completion mechanism does not suit its destination");
  }
  return route;
}

void add_completion(Decoder& decoder, Route& route, Values& sources, std::size_t barrier,
                    std::size_t skipped) {
  std::size_t count = barrier + skipped;
  if (route.signals()) {
    route.barrier_operand = static_cast<std::uint8_t>(sources.size());
    sources.push_back(decoder.address(decoder.operand(barrier), Space::shared));
    ++count;
  }
  if (route.multicast) sources.push_back(decoder.source(count++, ptx::Type::b16));
  decoder.expect_operands(count, count + (route.has_cache_hint ? 1 : 0));
  decoder.at_block_exit(land_everything);
}

void send(WarpContext& warp, const Instruction& in, unsigned lane, const Route& route,
          Cargo cargo) {
  cargo.to_space = route.to;
  cargo.from_space = route.from;
  for (Piece& piece : cargo.pieces) {
    piece.lane = static_cast<std::uint8_t>(lane);
    if (route.to == Space::shared) piece.to %= kWindowSize;
    if (route.from == Space::shared) piece.from %= kWindowSize;
  }
  if (!route.signals())
    return issue(warp, in, lane_bit(lane), std::move(cargo), Queue::bulk_copies);

  const SharedPlace barrier =
      SharedPlace::of(warp, warp.get(in, route.barrier_operand, lane) % kWindowSize);
  if (!route.multicast) return issue(warp, in, lane, std::move(cargo), barrier);

  const auto ranks = static_cast<std::uint16_t>(warp.get(in, route.barrier_operand + 1, lane));
  if (ranks >> warp.block->cluster.size() != 0) {
    warp.fault(Fault::Kind::illegal_instruction, lane,
               fmt::format("the multicast mask {:#x} names a block outside the cluster of {}",
                           ranks, warp.block->cluster.size()));
  }
  for (const unsigned rank : EachLane{ranks}) {
    for (Piece& piece : cargo.pieces) {
      piece.to = SharedPlace{rank, SharedPlace::of(warp, piece.to).offset}.address();
    }
    issue(warp, in, lane, cargo, SharedPlace{rank, barrier.offset});
  }
}

}  // namespace warpstep::async
