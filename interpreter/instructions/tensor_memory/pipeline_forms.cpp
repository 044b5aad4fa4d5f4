// tcgen05.cp, shift, commit and fence.
#include <fmt/core.h>

#include "interpreter/instructions/tensor_memory/event.hpp"
#include "interpreter/instructions/tensor_memory/forms.hpp"
#include "interpreter/instructions/tensor_memory/pipeline.hpp"

namespace warpstep::tmem {
namespace {

using ptx::Type;
using Spread = Copy::Spread;

struct CopyForm {
  std::uint8_t members = 1;
  Copy copy;
};

void start_copy(WarpContext& warp, const Instruction& in) {
  const auto& form = in.detail<CopyForm>();
  for (const unsigned lane : EachLane{warp.active}) {
    Task task{form.copy, first_rank(warp, lane, form.members), form.members};
    Copy& copy = std::get<Copy>(task.action);
    copy.to = Place::of(warp.get(in, 0, lane));
    if (copy.to.lane >= (copy.spread == Spread::each_quarter ? kWarpSize : 1)) {
      warp.fault(Fault::Kind::illegal_address, lane,
                 fmt::format("a copy to all four quarters of tensor memory starts at lane {}",
                             copy.to.lane));
    }
    locate_rows(warp, lane, warp.get(in, 1, lane), copy.rows, task);
    issue(warp, in, lane, std::move(task));
  }
}

void start_shift(WarpContext& warp, const Instruction& in) {
  const auto members = in.mode<std::uint8_t>();
  for (const unsigned lane : EachLane{warp.active}) {
    const Place place = Place::of(warp.get(in, 0, lane));
    if (place.lane % kWarpSize != 0) {
      warp.fault(
          Fault::Kind::misaligned_address, lane,
          fmt::format("a shift of tensor memory starts at lane {}, which is no multiple of 32",
                      place.lane));
    }
    issue(warp, in, lane, {Shift{place.column}, first_rank(warp, lane, members), members});
  }
}

struct CommitMode {
  std::uint8_t members = 1;
  ptx::Space space = ptx::Space::generic;
  bool multicasts = false;
};

void start_commit(WarpContext& warp, const Instruction& in) {
  const auto mode = in.mode<CommitMode>();
  for (const unsigned lane : EachLane{warp.active}) {
    // Triton gives the generic form a shared address, of which a GPU takes the low bits.
    const Address address = warp.get(in, 0, lane);
    const ptx::Space space = address <= UINT32_MAX ? ptx::Space::shared : mode.space;
    const auto named =
        async::SharedPlace::of(warp, async::shared_address(warp, lane, space, address));
    std::vector<async::SharedPlace> barriers;
    if (!mode.multicasts) barriers.push_back(named);
    const auto ranks = static_cast<LaneMask>(mode.multicasts ? warp.get(in, 1, lane) & 0xffff : 0);
    for (const unsigned rank : EachLane{ranks}) {
      if (rank >= warp.block->cluster.size()) {
        warp.fault(
            Fault::Kind::illegal_instruction, lane,
            fmt::format("the mask {:#x} of tcgen05.commit names a block outside a cluster of {}",
                        ranks, warp.block->cluster.size()));
      }
      barriers.push_back({rank, named.offset});
    }
    commit(warp, in, lane, mode.members, std::move(barriers));
  }
}

void fence(WarpContext& warp, const Instruction& in) {
  if (warp.active != 0) notify(warp, {.kind = in.mode<TensorEvent::Kind>()});
}

Copy take_copy(Decoder& decoder) {
  const auto shape = [](Spread spread, unsigned rows, unsigned depth) {
    return Copy{spread, {.count = rows, .depth = depth}};
  };
  if (decoder.take("128x256b")) return shape(Spread::each_lane, kLanes, 2);
  if (decoder.take("128x128b")) return shape(Spread::each_lane, kLanes, 1);
  if (decoder.take("4x256b")) return shape(Spread::each_quarter, kQuarters, 2);
  if (decoder.take("64x128b")) {
    if (decoder.take("warpx2::02_13")) return shape(Spread::halves, kLanes / 2, 1);
    if (decoder.take("warpx2::01_23")) return shape(Spread::pairs, kLanes / 2, 1);
  } else if (decoder.take("32x128b") && decoder.take("warpx4")) {
    return shape(Spread::every_quarter, kWarpSize, 1);
  }
  decoder.reject("it needs a shape, with the multicast that the shape takes");
}

void decode_copy(Decoder& decoder) {
  CopyForm form{take_members(decoder), take_copy(decoder)};
  if (decoder.take("b8x16")) {
    const auto bits = decoder.take<unsigned>({{"b6x16_p32", 6}, {"b4x16_p64", 4}});
    if (!bits) decoder.reject("it needs a source format");
    form.copy.rows.element_bits = *bits;
  }
  decoder.expect_operands(2);
  decoder.at_block_exit(finish_all_tasks);
  Values sources = {tensor_address(decoder, 0), decoder.source(1, Type::b64)};
  decoder
      .emit(straight<start_copy>, kAction.touching(MemoryUse::load, Proxy::async).with_roles(2), {},
            std::move(sources))
      .with_detail(form);
}

void decode_shift(Decoder& decoder) {
  const std::uint8_t members = take_members(decoder);
  if (!decoder.take("down")) decoder.reject("it needs .down");
  decoder.expect_operands(1);
  decoder.at_block_exit(finish_all_tasks);
  Values sources = {tensor_address(decoder, 0)};
  decoder.emit(straight<start_shift>, kAction.with_roles(1), {}, std::move(sources))
      .with_mode(members);
}

void decode_commit(Decoder& decoder) {
  const CommitMode mode{take_members(decoder), decoder.take_space(),
                        decoder.take("multicast::cluster")};
  if (!decoder.take("mbarrier::arrive::one")) decoder.reject("it needs .mbarrier::arrive::one");
  decoder.take("b64");
  decoder.expect_operands(mode.multicasts ? 2 : 1);
  decoder.at_block_exit(finish_all_tasks);
  Values sources = {decoder.address(decoder.operand(0), mode.space)};
  if (mode.multicasts) sources.push_back(decoder.source(1, Type::b16));
  const Effects effects = kAction.touching(MemoryUse::reduce).with_roles(1, sources.size() - 1);
  decoder.emit(straight<start_commit>, effects, {}, std::move(sources)).with_mode(mode);
}

template <TensorEvent::Kind Which>
void decode_fence(Decoder& decoder) {
  decoder.expect_operands(0);
  decoder.emit(straight<fence>, kAction, {}, {}).with_mode(Which);
}

constexpr auto kInstructions = std::to_array<InstructionSpec>({
    {"tcgen05.cp", decode_copy, "every shape, multicast and decompression"},
    {"tcgen05.shift", decode_shift, "all forms"},
    {"tcgen05.commit", decode_commit, ".multicast::cluster"},
    {"tcgen05.fence::before_thread_sync", decode_fence<TensorEvent::Kind::fence_before>,
     "all forms"},
    {"tcgen05.fence::after_thread_sync", decode_fence<TensorEvent::Kind::fence_after>, "all forms"},
});

}  // namespace

std::span<const InstructionSpec> pipeline_instructions() { return kInstructions; }

}  // namespace warpstep::tmem
