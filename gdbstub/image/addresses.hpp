// The addresses that exist only in gdb. It has no PTX architecture, so each lane is shown as an
// x86-64 thread whose code, registers and private memory all have an address.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "interpreter/memory/address_map.hpp"

namespace warpstep::gdb {

/// Device code. Each statement takes two bytes: a lane stands on the second while it waits inside
/// the statement, where no breakpoint can be.
inline constexpr Address kCodeBase = 0x2f80'0000'0000;
inline constexpr Address kCodeEnd = 0x3000'0000'0000;
inline constexpr std::uint64_t kStatementSize = 2;

struct CodeRange {
  Address begin = 0;
  Address end = 0;
};

constexpr bool is_code(Address address) { return address >= kCodeBase && address < kCodeEnd; }

/// A page whose contents depend on the thread that reads it. A variable that gdb finds through it
/// needs no frame, so a watchpoint on that variable is not tied to one thread.
namespace context {
inline constexpr Address kBase = 0x2f7f'0000'0000;
/// It starts with these, then warpSize.
inline constexpr std::array<std::string_view, 4> kBuiltins{"threadIdx", "blockIdx", "blockDim",
                                                           "gridDim"};
inline constexpr std::uint64_t kBuiltinSize = 16;
/// From here, a pointer for each shared variable.
inline constexpr std::uint64_t kSharedTable = 0x1000;
}  // namespace context

/// Every lane that gdb has met has a number, and with it addresses of its own for what is private
/// to it or to its block. That gives each watchpoint one owner.
struct PrivateAddress {
  enum class Kind : std::uint8_t { param = 4, shared, local, frames };
  static constexpr unsigned kOffsetBits = 38;
  static constexpr unsigned kNumberBits = 22;

  Kind kind = Kind::frames;
  /// For shared memory, the block's first thread. 0 is whichever lane is looking.
  std::uint32_t number = 0;
  std::uint64_t offset = 0;

  static constexpr bool holds(Address address) { return address >> 62 == 1; }
  static constexpr PrivateAddress of(Address address) {
    return {static_cast<Kind>(address >> (kOffsetBits + kNumberBits)),
            static_cast<std::uint32_t>(address >> kOffsetBits) & ((1U << kNumberBits) - 1),
            address & ((std::uint64_t{1} << kOffsetBits) - 1)};
  }
  [[nodiscard]] constexpr Address address() const {
    return (static_cast<Address>(kind) << kNumberBits | number) << kOffsetBits | offset;
  }
};

/// A call frame, by offset from its `rbp`. It starts with the caller's `rbp` and the return
/// address.
namespace frame_layout {
inline constexpr std::uint64_t kSize = 1U << 25;
inline constexpr std::uint64_t kMaxDepth =
    (std::uint64_t{1} << PrivateAddress::kOffsetBits) / kSize;
inline constexpr std::uint64_t kLinkSize = 16;
/// A pointer for each of the function's parameters, then for each variable of its body.
inline constexpr std::uint64_t kSymbols = 0x1000;
/// The bytes of parameters that live in registers. The last is what a call has just returned.
inline constexpr std::uint64_t kParameters = 1U << 22;
inline constexpr std::uint64_t kParameterSize = 0x1000;
inline constexpr std::uint64_t kResult = 2 * kParameters - kParameterSize;
/// A slot for each PTX register, then two for each source variable that lives in registers.
inline constexpr std::uint64_t kSlots = 1U << 23;
inline constexpr std::uint64_t kSlotSize = 16;

/// Inner frames lie lower, as gdb expects of a stack.
constexpr std::uint64_t base_at(std::uint64_t depth) { return (kMaxDepth - 1 - depth) * kSize; }
constexpr std::uint64_t depth_of(std::uint64_t offset) { return kMaxDepth - 1 - offset / kSize; }
}  // namespace frame_layout

/// Whether the device answers for an address, and not the host process.
constexpr bool is_device_address(Address address) {
  return PrivateAddress::holds(address) || (address >= kDeviceArena && address < kCodeEnd);
}

}  // namespace warpstep::gdb
