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

/// What an instruction does with its operands, for optimisers and checkers that know no opcodes.
enum class Flow : std::uint8_t {
  copy,        // the result is the source, unchanged
  move,        // the results hold the sources' bits: packed, unpacked, extended or cut
  compute,     // each lane's results are a function of that lane's sources alone
  load,        // results come from memory; the sources form the address
  store,       // the first `address_count` sources form the address, the rest are stored
  atomic,      // like a store, and the results are the old contents
  collective,  // results depend on other lanes' sources
  branch,      // the sources choose among `targets`
  call,        // sources, if any, choose the callee
  ret,         // lanes leave the function
  exit,        // lanes end
  other,       // any other effect, or a result from outside the registers
};

constexpr bool is_pure(Flow flow) { return flow <= Flow::compute; }

/// A statement in a function. `caller` leads outwards through the calls that were inlined at load.
struct Origin {
  const FunctionInfo* function = nullptr;
  const ptx::Instruction* statement = nullptr;
  const Origin* caller = nullptr;
};

/// The parts of an instruction that the common handlers do not read.
struct InstructionInfo {
  Origin origin;
  Flow flow = Flow::other;
  /// The results, then the sources.
  std::vector<Register> operands;
  std::uint16_t result_count = 0;
  std::uint16_t address_count = 0;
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
};

/// Instruction::site for shared memory; for local memory and parameters; for what has no site of
/// its own. The rest are for global memory, where loads never have the site of a store or an
/// atomic.
inline constexpr std::uint16_t kSharedSite = 0;
inline constexpr std::uint16_t kPrivateSite = 1;
inline constexpr std::uint16_t kGeneralSite = 2;
inline constexpr std::uint16_t kSiteCount = 256;

struct alignas(64) Instruction {
  Handler run = nullptr;
  /// The first of `info->operands`.
  std::array<Slot, 6> slots{};
  /// Inactive lanes whose results may be overwritten, because nothing reads them.
  LaneMask spare_lanes = 0;
  /// A small number that tells memory instructions apart, for caches.
  std::uint16_t site = 0;
  /// The first instruction of a PTX statement: the only place where a debugger stops.
  bool starts_statement = false;
  /// Observers hear of this instruction before it runs.
  bool watched = false;
  std::uint64_t immediate = 0;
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
