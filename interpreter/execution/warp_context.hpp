// What a handler or an observer sees of the running warp.
#pragma once

#include <algorithm>
#include <span>
#include <string>
#include <vector>

#include "interpreter/base/random.hpp"
#include "interpreter/execution/foresight.hpp"
#include "interpreter/execution/observer.hpp"
#include "interpreter/memory/global_memory.hpp"
#include "interpreter/state/block.hpp"
#include "interpreter/state/fault.hpp"

namespace warpstep {

class DeviceServices;
struct Environment;

/// Why a warp's run came to a halt.
enum class Pause : std::uint8_t {
  none,
  /// The divergence stack changed, and its top entry says where to go on.
  switch_path,
  /// Other warps have woken, and may come first.
  reschedule,
  /// It is polling: others should run.
  poll,
  /// The block's quantum is used up.
  quantum,
  /// An observer asked for it.
  stop,
};

class WarpContext {
 public:
  explicit WarpContext(Environment& shared_environment) : environment(&shared_environment) {}

  template <class T>
  [[nodiscard]] T* row(Slot slot) const {
    return reinterpret_cast<T*>(registers + slot);
  }
  [[nodiscard]] LaneMask& predicate(Slot slot) const { return *row<LaneMask>(slot); }
  /// One lane of operand `operand`, whatever its width.
  [[nodiscard]] std::uint64_t get(const Instruction& in, std::size_t operand, unsigned lane) const {
    return warp->get(in.info->operands[operand], lane);
  }
  void set(const Instruction& in, std::size_t operand, unsigned lane, std::uint64_t value) const {
    warp->set(in.info->operands[operand], lane, value);
  }

  /// Makes this the context of a warp.
  void enter(const Grid& of_grid, Block& of_block, Warp& to_warp) {
    grid = &of_grid;
    block = &of_block;
    ranges[kSharedCacheSlot] = {0, of_block.shared.size(), of_block.shared.data()};
    switch_to(to_warp);
  }
  /// The same for another warp of this block.
  void switch_to(Warp& to_warp) {
    warp = &to_warp;
    registers = to_warp.row<std::byte>(0);
  }

  [[nodiscard]] WarpRef ref() const { return {block->slot, warp->index}; }
  [[nodiscard]] const Launch& launch() const { return grid->launch(); }
  [[nodiscard]] Dim3 thread_index(unsigned lane) const {
    return launch().block.index_at(warp->index * kWarpSize + lane);
  }
  /// The block of this rank in the cluster.
  [[nodiscard]] Block& cluster_block(std::uint32_t rank) const;

  [[nodiscard]] bool reports(AccessKind kind) const {
    return kind == AccessKind::load ? reports_loads : reports_writes;
  }

  [[nodiscard]] bool makes(const Foreseen& access, const Instruction& in) const {
    return access.instruction == &in && access.registers == registers && access.lanes == active &&
           *access.doubts == 0;
  }
  /// Whether so many instructions from this one on make accesses that need no report.
  template <unsigned Count = 1>
  [[nodiscard]] bool take_foreseen(const Instruction& in) const {
    if (!may_run_on || foresight == nullptr) return false;
    const Foreseen* link = foresight->next;
#pragma GCC unroll 2
    for (unsigned index = 0; index < Count; ++index, link = link->next) {
      if (!makes(*link, (&in)[index])) return false;
    }
    foresight->next = link;
    return true;
  }

  /// Ends the kernel. It throws, and leaves the warp in front of the instruction.
  [[noreturn]] void fault(Fault::Kind kind, unsigned lane, std::string reason,
                          Address address = 0) const;

  /// Notes a read that a loop may be waiting on, by a digest of its addresses and values. When one
  /// repeats, the warp gives way at its next backward branch.
  void note_poll(const Instruction& in, std::uint64_t digest) const;
  /// A point where a seeded schedule may switch warps, once this instruction is done.
  void allow_switch();
  /// The schedule's source of choices; null under seed 0.
  [[nodiscard]] Random* random() const;

  void notify(const SyncEvent& event);
  void notify(const AsyncEvent& event);
  void notify(const MaskProblem& problem);

  /// A handler returns this to make the warp halt, having set the top path's `next`.
  [[nodiscard]] const Instruction* leave(Pause reason) {
    pause = reason;
    return limit;
  }

  std::byte* registers = nullptr;
  /// The lanes that run the instruction.
  LaneMask active = 0;
  /// The top path's reconvergence point, where the inner loop ends.
  const Instruction* limit = nullptr;
  Pause pause = Pause::none;
  /// Observers want on_sync.
  bool reports_sync = false;
  /// Loads, or stores and atomics, must be reported.
  bool reports_loads = false;
  bool reports_writes = false;
  /// The warp gives way after this instruction.
  bool switch_wanted = false;
  /// An observer asked for a stop.
  bool stop_wanted = false;
  /// A warp-wide instruction goes on without the lanes that it still waits for.
  bool giving_up = false;
  /// There is no debugger and the seed is 0, so a handler may go straight on with the block's next
  /// warp.
  bool may_hand_over = false;
  /// Nobody hears of each instruction and no seed can switch warps, so a handler may run the next
  /// instructions too, and accesses may be foreseen.
  bool may_run_on = false;
  /// An observer may set it. It lasts for one block's turn.
  Foresight* foresight = nullptr;

  Warp* warp = nullptr;
  Block* block = nullptr;
  const Grid* grid = nullptr;
  /// The running instruction, whenever an observer is called.
  const Instruction* current = nullptr;
  Environment* environment;

  /// Room for results before they are merged into the active lanes.
  alignas(64) std::array<Lanes<std::uint64_t>, 4> scratch{};
  /// By Instruction::cache_slot: memory that the instruction may touch directly, as it last did.
  std::array<MappedRange, kCacheSlotCount> ranges{};
  /// By cache slot: where the last access lay in the host's memory. It only steers prefetches.
  std::array<std::uintptr_t, kCacheSlotCount> trails{};
  void forget_global_ranges() {
    std::fill(ranges.begin() + kGeneralCacheSlot, ranges.end(), MappedRange{});
  }
};

/// Makes a handler of a function after which the next instruction follows.
template <void (*Run)(WarpContext&, const Instruction&)>
const Instruction* straight(WarpContext& warp, const Instruction& in) {
  Run(warp, in);
  return &in + 1;
}

}  // namespace warpstep
