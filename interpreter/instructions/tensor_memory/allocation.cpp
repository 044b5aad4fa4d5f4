// tcgen05.alloc, dealloc and relinquish_alloc_permit. Each block has all 512 columns to itself.
#include <fmt/core.h>

#include "interpreter/access/general.hpp"
#include "interpreter/execution/convoy.hpp"
#include "interpreter/execution/inspection.hpp"
#include "interpreter/execution/misuse.hpp"
#include "interpreter/instructions/async/barrier_object.hpp"
#include "interpreter/instructions/tensor_memory/event.hpp"
#include "interpreter/instructions/tensor_memory/forms.hpp"

namespace warpstep::tmem {
namespace {

using ptx::Type;
using Status = TensorMemory::Unit::Status;
using Units = std::span<TensorMemory::Unit>;

struct Mode {
  std::uint8_t members = 1;
  ptx::Space space = ptx::Space::generic;
  /// It is the block's only allocation, and may have any number of units.
  bool is_exclusive = false;
};

std::uint32_t column_count(WarpContext& warp, const Instruction& in) {
  const std::uint32_t count = uniform_source(warp, in, 1);
  const bool is_exclusive = in.mode<Mode>().is_exclusive;
  if (count == 0 || count % kUnitColumns != 0 || count > kColumns ||
      !(is_exclusive || std::has_single_bit(count))) {
    warp.fault(Fault::Kind::illegal_instruction, lowest_lane(warp.active),
               fmt::format("tensor memory comes in {} 32 to 512 columns, not in {}",
                           is_exclusive ? "multiples of 32 from" : "powers of two from", count));
  }
  return count;
}

Units units_of(TensorMemory& memory, std::uint32_t column, std::uint32_t count) {
  return Units(memory.units).subspan(column / kUnitColumns, count / kUnitColumns);
}

bool is_allocated(const TensorMemory::Unit& unit) { return unit.status == Status::allocated; }

const Instruction* try_again(WarpContext& warp, const Instruction& in, std::uint64_t obstacle) {
  disband_convoy(warp);
  warp.note_poll(in, obstacle);
  warp.warp->paths.back().next = &in;
  return warp.leave(Pause::poll);
}

/// All the warp's lanes may read the address as soon as the instruction is done.
void give_address(WarpContext& warp, const Instruction& in, std::uint32_t address) {
  constexpr AccessMode kStore{
      .space = ptx::Space::shared, .kind = AccessKind::store, .alignment = 4, .size = 4};
  const unsigned lane = lowest_lane(warp.active);
  const Address to =
      async::shared_address(warp, lane, in.mode<Mode>().space, warp.get(in, 0, lane));
  const SyncEvent meeting{.kind = SyncEvent::Kind::warp_sync, .lanes = warp.active};
  if (warp.reports_sync) warp.notify(meeting);
  std::memcpy(access_lane(warp, kStore, lane, to), &address, sizeof address);
  if (warp.reports_sync) warp.notify(meeting);
}

/// False while too few columns are free.
bool allocate(WarpContext& warp, const Instruction& in, TensorMemory& memory) {
  const unsigned lane = lowest_lane(warp.active);
  const std::uint32_t count = column_count(warp, in);
  if (!memory.may_allocate) {
    warp.fault(Fault::Kind::illegal_instruction, lane,
               "tcgen05.alloc follows the block's tcgen05.relinquish_alloc_permit");
  }
  const bool is_exclusive = in.mode<Mode>().is_exclusive;
  const bool is_barred = memory.allocated_columns() != 0 && (is_exclusive || memory.is_exclusive);
  for (std::uint32_t column = 0; !is_barred && column + count <= kColumns; column += count) {
    const Units units = units_of(memory, column, count);
    if (std::ranges::any_of(units, is_allocated)) continue;
    give_address(warp, in, column);
    std::ranges::fill(units,
                      TensorMemory::Unit{Status::allocated, Party::at(warp, in, lane), column});
    memory.is_exclusive = is_exclusive;
    memory.waits[warp.warp->index].columns = 0;
    return true;
  }
  memory.waits[warp.warp->index].columns = count;
  return false;
}

bool deallocate(WarpContext& warp, const Instruction& in, TensorMemory& memory) {
  const Party party = Party::at(warp, in, lowest_lane(warp.active));
  const std::uint32_t count = column_count(warp, in);
  const std::uint32_t column = uniform_source(warp, in, 0);
  if (column % kUnitColumns != 0 || column > kColumns - count) {
    report(warp, {Misuse::Kind::tensor_free_of_unallocated, party, {}, column});
    return true;
  }
  const Units units = units_of(memory, column, count);
  if (const auto odd = std::ranges::find_if_not(units, is_allocated); odd != units.end()) {
    const auto number = static_cast<std::uint32_t>(column + (odd - units.begin()) * kUnitColumns);
    report(warp, odd->status == Status::freed
                     ? Misuse{Misuse::Kind::tensor_freed_twice, party, odd->setter, number}
                     : Misuse{Misuse::Kind::tensor_free_of_unallocated, party, {}, number});
  }
  finish_all_stores(*warp.block);
  const std::array areas = {Area{warp.block->cluster_rank, kEveryLane, column, count, true}};
  notify(warp, {.kind = TensorEvent::Kind::free, .areas = areas});
  for (TensorMemory::Unit& unit : units) {
    if (is_allocated(unit)) unit = {Status::freed, party, column};
  }
  return true;
}

/// In a pair, each block does its own part and then waits for the other, as a GPU may.
template <bool (*Step)(WarpContext&, const Instruction&, TensorMemory&)>
const Instruction* manage(WarpContext& warp, const Instruction& in) {
  if (warp.active == 0) return &in + 1;
  const unsigned members = in.mode<Mode>().members;
  const std::uint32_t first = first_rank(warp, lowest_lane(warp.active), members);
  TensorMemory& memory = memory_of(*warp.block);
  TensorMemory::Wait& wait = memory.waits[warp.warp->index];
  if (wait.pair_step == 0) {
    if (wait.columns == 0) check_is_whole_warp(warp, in);
    if (!Step(warp, in, memory)) return try_again(warp, in, memory.allocated_columns());
    if (members == 1) return &in + 1;
    wait.pair_step = ++memory.pair_steps;
  }
  const std::uint32_t peer = first == warp.block->cluster_rank ? first + 1 : first;
  const std::uint32_t steps = memory_of(warp.cluster_block(peer)).pair_steps;
  if (steps < wait.pair_step) return try_again(warp, in, steps);
  wait.pair_step = 0;
  return &in + 1;
}

void relinquish(WarpContext& warp, const Instruction& in) {
  if (warp.active == 0) return;
  check_is_whole_warp(warp, in);
  memory_of(*warp.block).may_allocate = false;
}

/// A GPU ends the kernel with an error of its own.
void check_for_leak(WarpContext& warp) {
  const TensorMemory* memory = warp.block->attachments.find<TensorMemory>();
  const std::uint32_t count = memory != nullptr ? memory->allocated_columns() : 0;
  if (count == 0) return;
  require_direct_memory(warp);
  const Party& owner = std::ranges::find_if(memory->units, is_allocated)->setter;
  report(warp, {Misuse::Kind::tensor_leaked, owner, {}, count});
  const std::vector<SourcePlace> frames = source_places(owner.stack());
  const SourcePlace& place = frames[user_frame(frames)];
  warp.fault(Fault::Kind::tensor_memory_leak, 0,
             fmt::format("block {} ends without tcgen05.dealloc of the {} columns of tensor memory "
                         "that it allocated at {}:{}",
                         to_string(owner.block), count, place.file, place.line));
}

Mode take_mode(Decoder& decoder, std::size_t operands) {
  const Mode mode{take_members(decoder), decoder.take_space(), decoder.take("exclusive")};
  if (operands != 0) decoder.take_type({Type::b32});
  decoder.expect_operands(operands);
  matrix::take_sync(decoder);
  return mode;
}

void decode_alloc(Decoder& decoder) {
  const Mode mode = take_mode(decoder, 2);
  decoder.at_block_exit(check_for_leak);
  Values sources = {decoder.address(decoder.operand(0), mode.space), decoder.source(1, Type::u32)};
  decoder
      .emit(manage<allocate>, kAction.touching(MemoryUse::store).with_roles(1, 1), {},
            std::move(sources))
      .with_mode(mode)
      .may_wait = true;
}

void decode_dealloc(Decoder& decoder) {
  const Mode mode = take_mode(decoder, 2);
  Values sources = {decoder.source(0, Type::u32), decoder.source(1, Type::u32)};
  decoder.emit(manage<deallocate>, kAction.with_roles(1, 1), {}, std::move(sources))
      .with_mode(mode)
      .may_wait = true;
}

void decode_relinquish(Decoder& decoder) {
  take_mode(decoder, 0);
  decoder.emit(straight<relinquish>, kAction, {}, {});
}

constexpr auto kInstructions = std::to_array<InstructionSpec>({
    {"tcgen05.alloc", decode_alloc,
     ".exclusive; waits for free columns, and in a pair for the other block"},
    {"tcgen05.dealloc", decode_dealloc, ".exclusive; in a pair, waits for the other block"},
    {"tcgen05.relinquish_alloc_permit", decode_relinquish, "all forms"},
});

}  // namespace

std::span<const InstructionSpec> allocation_instructions() { return kInstructions; }

}  // namespace warpstep::tmem
