// A warp as plain data: it can stop after any instruction, and be copied.
#pragma once

#include <cstddef>
#include <vector>

#include "interpreter/base/attachments.hpp"
#include "interpreter/code/instruction.hpp"

namespace warpstep {

enum class Wait : std::uint8_t {
  none,
  barrier,          // at the block's barrier `Path::barrier`
  cluster_barrier,  // for the other blocks of the cluster
  lanes,            // in a warp-wide instruction, for the other lanes in its mask
  prerequisites,    // in griddepcontrol.wait
};

/// One entry of the divergence stack. An entry can run once no later entry shares a lane with it;
/// until then it is where those lanes will meet again, or return to.
struct Path {
  /// The next instruction. While the path waits, the instruction that it waits in.
  const Instruction* next = nullptr;
  /// Reaching this removes the entry. Null if only `ret` or `exit` does.
  const Instruction* reconvergence = nullptr;
  LaneMask lanes = 0;
  /// The number of calls in progress.
  std::uint16_t depth = 0;
  Wait wait = Wait::none;
  std::uint8_t barrier = 0;
};

/// Notices that a loop reads the same values from the same addresses again and again.
struct PollHistory {
  struct Read {
    const ptx::Instruction* statement = nullptr;
    std::uint64_t digest = 0;
    std::uint32_t repeats = 0;
  };
  std::array<Read, 8> reads{};
  std::uint8_t oldest = 0;
  std::uint32_t count = 0;
  /// The most repeats of any read since the last backward branch.
  std::uint32_t repeats = 0;
};

struct alignas(64) CacheLine {
  std::array<std::byte, 64> bytes;
};

struct Warp {
  /// The last entry runs. Empty once every lane has ended.
  std::vector<Path> paths;
  std::vector<CacheLine> registers;
  /// Lanes that exist and have not ended.
  LaneMask live = 0;
  /// Lanes that have arrived at the cluster's barrier since it last opened.
  LaneMask cluster_arrived = 0;
  /// In its block.
  std::uint32_t index = 0;
  /// The TraceBit of each observer that hears all of its instructions. Cleared when a block starts.
  std::uint32_t traced = 0;
  /// Observers have already heard of the next instruction.
  bool announced = false;
  /// Its last turn ended because it was polling.
  bool polling = false;
  /// Under a seed, the warp of highest priority runs.
  std::uint64_t priority = 0;

  /// Lane n's local memory starts at n * local_stride.
  std::vector<std::byte> local;
  std::uint32_t local_stride = 0;
  /// By the caller's depth, the registers that recursive calls have put aside, in rows of 32 cells.
  /// Empty without recursion.
  std::vector<std::vector<std::uint64_t>> saved;
  PollHistory polls;
  Attachments attachments;

  /// The cells of a register: std::uint32_t or float for a word, 64-bit types for a wide one.
  template <class T>
  [[nodiscard]] T* row(Slot slot) {
    return reinterpret_cast<T*>(registers.data()->bytes.data() + slot);
  }
  template <class T>
  [[nodiscard]] const T* row(Slot slot) const {
    return reinterpret_cast<const T*>(registers.data()->bytes.data() + slot);
  }
  /// One lane of any register, zero-extended.
  [[nodiscard]] std::uint64_t get(Register reg, unsigned lane) const {
    if (reg.width == Width::wide) return row<std::uint64_t>(reg.slot)[lane];
    if (reg.width == Width::word) return row<std::uint32_t>(reg.slot)[lane];
    return (*row<LaneMask>(reg.slot) >> lane) & 1;
  }
  void set(Register reg, unsigned lane, std::uint64_t value) {
    if (reg.width == Width::wide) {
      row<std::uint64_t>(reg.slot)[lane] = value;
    } else if (reg.width == Width::word) {
      row<std::uint32_t>(reg.slot)[lane] = static_cast<std::uint32_t>(value);
    } else {
      LaneMask& mask = *row<LaneMask>(reg.slot);
      mask = value != 0 ? mask | lane_bit(lane) : mask & ~lane_bit(lane);
    }
  }
};

}  // namespace warpstep
