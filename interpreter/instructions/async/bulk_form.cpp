#include "interpreter/instructions/async/bulk_form.hpp"

#include <fmt/core.h>

#include "interpreter/instructions/async/pending_copies.hpp"
#include "interpreter/instructions/core/memory_operands.hpp"
#include "interpreter/memory/address_map.hpp"

namespace warpstep::async {

using ptx::Space;

BulkForm take_bulk_form(Decoder& decoder) {
  decoder.take("mbarrier::report::disabled");
  const BulkForm form{
      .to = decoder.take_space(),
      .from = decoder.take_space(),
      .multicast = decoder.take<ptx::Type>({{"multicast::cluster", ptx::Type::b16},
                                            {"multicast::cluster::16b", ptx::Type::b16},
                                            {"multicast::cluster::32b", ptx::Type::b32}}),
      .has_cache_hint = decoder.take("L2::cache_hint")};
  const bool has_spaces =
      (form.to == Space::shared && form.from == Space::global) ||
      (form.from == Space::shared && (form.signals() || form.to == Space::global));
  if (!has_spaces || (form.multicast && form.from != Space::global)) {
    decoder.reject("it cannot copy between these state spaces");
  }
  if (!decoder.take(form.signals() ? "mbarrier::complete_tx::bytes" : "bulk_group")) {
    decoder.reject("its completion mechanism does not suit its destination");
  }
  return form;
}

void take_prefetch_hints(Decoder& decoder) {
  for (const char* modifier : {"L2", "global"}) decoder.take(modifier);
  take_cache_hints(decoder);
}

void add_completion(Decoder& decoder, BulkForm& form, Values& sources, std::size_t barrier,
                    std::size_t skipped) {
  std::size_t count = barrier + skipped;
  if (form.signals()) {
    form.barrier_operand = static_cast<std::uint8_t>(sources.size());
    sources.push_back(decoder.address(decoder.operand(barrier), Space::shared));
    ++count;
  }
  if (form.multicast) sources.push_back(decoder.source(count++, *form.multicast));
  decoder.expect_operands(count, count + (form.has_cache_hint ? 1 : 0));
  decoder.at_block_exit(land_everything);
}

LaneMask issuing_lanes(const WarpContext& warp, const Instruction& in, const BulkForm& form,
                       bool reduces) {
  if (form.signals() || reduces) return warp.active;
  unsigned last = lowest_lane(warp.active);
  LaneMask lanes = lane_bit(last);
  for (const unsigned lane : EachLane{warp.active}) {
    const auto differs = [&](Register source) {
      return warp.warp->get(source, lane) != warp.warp->get(source, last);
    };
    if (std::ranges::any_of(in.info->sources(), differs)) lanes |= lane_bit(last = lane);
  }
  return lanes;
}

void send(WarpContext& warp, const Instruction& in, unsigned lane, const BulkForm& form,
          Payload payload) {
  payload.agent = Agent::bulk_copy;
  payload.to_space = form.to;
  payload.from_space = form.from;
  for (Piece& piece : payload.pieces) {
    piece.lane = static_cast<std::uint8_t>(lane);
    if (form.to == Space::shared) piece.to %= kWindowSize;
    if (form.from == Space::shared) piece.from %= kWindowSize;
  }
  if (!form.signals())
    return issue(warp, in, lane_bit(lane), std::move(payload), Queue::bulk_copies);

  const SharedPlace barrier =
      SharedPlace::of(warp, warp.get(in, form.barrier_operand, lane) % kWindowSize);
  if (!form.multicast) return issue(warp, in, lane, std::move(payload), barrier);

  const auto ranks = static_cast<std::uint32_t>(warp.get(in, form.barrier_operand + 1, lane)) &
                     first_lanes(8 * ptx::size_of(*form.multicast));
  if (ranks >> warp.block->cluster.size() != 0) {
    warp.fault(Fault::Kind::illegal_instruction, lane,
               fmt::format("the multicast mask {:#x} names a block outside the cluster of {}",
                           ranks, warp.block->cluster.size()));
  }
  for (const unsigned rank : EachLane{ranks}) {
    for (Piece& piece : payload.pieces) {
      piece.to = SharedPlace{rank, SharedPlace::of(warp, piece.to).offset}.address();
    }
    const std::uint32_t signalled = form.is_paired ? (rank & ~1U) | (barrier.rank & 1) : rank;
    issue(warp, in, lane, payload, SharedPlace{signalled, barrier.offset});
  }
}

}  // namespace warpstep::async
