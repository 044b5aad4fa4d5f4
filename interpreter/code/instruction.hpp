// A decoded instruction. One PTX statement becomes one or more of them.
#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "interpreter/base/lanes.hpp"
#include "interpreter/code/effects.hpp"

namespace warpstep {

namespace ptx {
struct Instruction;
}
class WarpContext;
struct FunctionInfo;
struct Instruction;

/// Runs `in` for the active lanes and returns the instruction to run next.
using Handler = const Instruction* (*)(WarpContext& warp, const Instruction& in);

/// How a warp holds a value: one LaneMask, 32 32-bit cells or 32 64-bit cells. Narrower values take
/// the low bits of a word, and a .b128 takes two wide registers.
enum class Width : std::uint8_t { predicate, word, wide };

/// A byte offset into a warp's register file. Constants and special registers have one too.
using Slot = std::uint32_t;

struct Register {
  Slot slot = 0;
  Width width = Width::word;

  friend bool operator==(const Register&, const Register&) = default;
};

/// A statement in a function. `caller` leads outwards through the calls that were inlined at load.
struct Origin {
  const FunctionInfo* function = nullptr;
  const ptx::Instruction* statement = nullptr;
  const Origin* caller = nullptr;
};

/// The parts of an instruction that the common handlers do not read.
struct InstructionInfo {
  Origin origin;
  Effects effects;
  /// The results, then the sources.
  std::vector<Register> operands;
  std::uint16_t result_count = 0;
  /// Only lanes where the guard differs from `guard_negated` take part.
  std::optional<Register> guard;
  bool guard_negated = false;
  Handler unguarded = nullptr;
  /// Where a branch can go, besides the next instruction.
  std::vector<const Instruction*> targets;
  /// Where lanes that part here meet again; null for the function's end.
  const Instruction* reconvergence = nullptr;
  std::shared_ptr<const void> detail;

  [[nodiscard]] std::span<const Register> results() const {
    return {operands.data(), result_count};
  }
  [[nodiscard]] std::span<const Register> sources() const {
    return std::span(operands).subspan(result_count);
  }
  [[nodiscard]] std::span<const Register> sources(Role role) const {
    if (role == Role::address) return sources().first(effects.address_count);
    if (role == Role::control) return sources().last(effects.control_count);
    return sources().first(sources().size() - effects.control_count).subspan(effects.address_count);
  }
};

/// The cache slots of shared memory, of local memory and parameters, and of the general route. The
/// rest are for global memory, where a load never shares a slot with a store or an atomic.
inline constexpr std::uint16_t kSharedCacheSlot = 0;
inline constexpr std::uint16_t kPrivateCacheSlot = 1;
inline constexpr std::uint16_t kGeneralCacheSlot = 2;
inline constexpr std::uint16_t kCacheSlotCount = 256;

struct alignas(64) Instruction {
  Handler run = nullptr;
  /// The first of `info->operands`.
  std::array<Slot, 6> slots{};
  /// Lanes whose results may be overwritten even while they are inactive, as nothing reads those.
  LaneMask spare_lanes = 0;
  /// For ld, st and atom: where the warp's context remembers the memory that it last touched.
  std::uint16_t cache_slot = 0;
  /// The first instruction of a PTX statement: the only place where a debugger stops.
  bool starts_statement = false;
  /// Observers hear of this instruction before it runs.
  bool watched = false;
  std::uint64_t immediate = 0;
  /// The first of `info->targets`. For a test that only leads to a branch: what follows that
  /// branch.
  const Instruction* target = nullptr;
  const InstructionInfo* info = nullptr;

  [[nodiscard]] Slot slot(std::size_t operand) const { return info->operands[operand].slot; }

  /// The value given to Operation::with_mode.
  template <class Mode>
  [[nodiscard]] Mode mode() const {
    Mode value;
    std::memcpy(static_cast<void*>(&value), &immediate, sizeof(Mode));
    return value;
  }

  /// The value given to Operation::with_detail.
  template <class Detail>
  [[nodiscard]] const Detail& detail() const {
    return *static_cast<const Detail*>(info->detail.get());
  }
};

}  // namespace warpstep
