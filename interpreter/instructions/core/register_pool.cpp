#include "interpreter/instructions/core/register_pool.hpp"

#include <numeric>

#include "interpreter/execution/convoy.hpp"
#include "interpreter/instructions/decoder.hpp"

namespace warpstep {
namespace {

constexpr std::uint64_t kRegisterUnit = 8;
constexpr std::uint64_t kMostRegisters = 256;

/// The most that ptxas can have given each thread; 0 if the kernel's directives leave that open,
/// and then ptxas drops the instruction.
std::uint64_t registers_at_entry(const ptx::LaunchBounds& bounds) {
  constexpr std::uint64_t kPartitions = 4;
  constexpr std::uint64_t kRegistersOfPartition = 16384;
  if (bounds.max_registers) return round_up(*bounds.max_registers, kRegisterUnit);
  const auto& threads = bounds.required_threads ? bounds.required_threads : bounds.max_threads;
  if (!threads || !bounds.min_blocks) return 0;
  const std::uint64_t warps =
      round_up(model::volume(*threads), kWarpSize) / kWarpSize * *bounds.min_blocks;
  const std::uint64_t in_partition = round_up(warps, kPartitions) / kPartitions;
  if (in_partition == 0) return 0;
  return kRegistersOfPartition / kWarpSize / in_partition / kRegisterUnit * kRegisterUnit;
}

struct Request {
  std::int32_t count = 0;
  bool increases = false;
};

/// An increase runs again until the pool can serve it.
const Instruction* set_register_count(WarpContext& warp, const Instruction& in) {
  const auto request = in.mode<Request>();
  const std::uint64_t initial = registers_at_entry(warp.launch().kernel.entry.function().bounds);
  if (initial == 0) return &in + 1;
  auto& pool = warp.block->attachments.get<RegisterPool>();
  pool.initial = static_cast<std::int32_t>(std::min(initial, kMostRegisters));
  const std::uint32_t index = warp.warp->index;
  const std::int32_t change = request.count - pool.initial - pool.gained[index];
  if (request.increases && change > pool.spare()) {
    disband_convoy(warp);
    pool.wanted[index] = request.count;
    warp.note_poll(in, pool.spare());
    warp.warp->paths.back().next = &in;
    return warp.leave(Pause::poll);
  }
  pool.wanted[index] = 0;
  if (request.increases == (change > 0)) pool.gained[index] += change;
  return &in + 1;
}

}  // namespace

std::int32_t RegisterPool::spare() const {
  return -std::accumulate(gained.begin(), gained.end(), 0);
}

void decode_setmaxnreg(Decoder& decoder) {
  for (const char* modifier : {"sync", "aligned", "u32"}) decoder.take(modifier);
  const auto increases = decoder.take<bool>({{"inc", true}, {"dec", false}});
  decoder.expect_operands(1);
  const std::uint64_t count = decoder.integer(decoder.operand(0));
  if (!increases || count < 24 || count > kMostRegisters || count % kRegisterUnit != 0) {
    decoder.reject("it needs .inc or .dec, and a multiple of 8 from 24 to 256");
  }
  // ptxas drops it from debug code.
  if (decoder.module().is_debug) return;
  decoder.emit(set_register_count, Effects::action(UndefinedBits::none), {}, {})
      .with_mode(Request{static_cast<std::int32_t>(count), *increases})
      .may_wait = true;
}

}  // namespace warpstep
