// What lies behind each address that gdb can name.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "gdbstub/image/code_map.hpp"
#include "gdbstub/target/lane.hpp"

namespace warpstep::gdb {

/// A live lane, looking at its own registers and memory.
struct Viewer {
  WarpView view;
  unsigned lane = 0;
  /// Its LaneNumbers number, or 0 while a condition is tested for a whole warp.
  std::uint32_t number = 0;
  /// Where it stands. While the warp runs, its divergence stack does not say.
  const Instruction* at = nullptr;
  unsigned depth = 0;

  /// `running` is the instruction that the warp's top path has reached, if it is running.
  [[nodiscard]] static std::optional<Viewer> of(const WarpView& view, unsigned lane,
                                                std::uint32_t number,
                                                const Instruction* running = nullptr);

  /// The value of `rbp` in the frame at this call depth.
  [[nodiscard]] Address frame_address(unsigned frame_depth) const {
    return PrivateAddress{PrivateAddress::Kind::frames, number, frame_layout::base_at(frame_depth)}
        .address();
  }
  /// A generic pointer to shared, local or parameter memory as gdb sees it, and back. Others are
  /// unchanged.
  [[nodiscard]] Address shown_pointer(Address generic) const;
  [[nodiscard]] static Address device_pointer(Address shown);
};

/// A run of bytes that are all stored in the same way. It describes the viewer's companions too.
struct Cell {
  enum class Kind : std::uint8_t { memory, reg, constant, thread_index };
  Kind kind = Kind::constant;
  /// From the address that was asked for to the end of the run.
  std::uint64_t size = 0;
  /// Unless it is memory, it is part of one 64-bit word, and starts at this byte of it.
  unsigned skip = 0;
  /// By its type it starts with a pointer, which gdb sees as shown_pointer() makes it.
  bool is_pointer = false;
  /// The viewer's companions may have it elsewhere.
  bool varies = false;
  bool is_read_only = false;

  /// memory: lane n's bytes start at `bytes + n * lane_stride`.
  std::byte* bytes = nullptr;
  std::size_t lane_stride = 0;
  /// reg: in the call `frame` calls outwards from the innermost.
  Register reg;
  std::size_t frame = 0;
  /// reg: the source variable whose value this is, and the function whose registers it is in.
  const RovingVariable* variable = nullptr;
  const FunctionInfo* function = nullptr;
  /// constant: the word. thread_index: the axis.
  std::uint64_t value = 0;

  [[nodiscard]] std::uint64_t word(const WarpView& view, unsigned lane) const;
  /// Whether it is all of a variable, which later code may read from any register with a copy.
  [[nodiscard]] bool is_scalar_variable() const;
  /// For such a variable: those registers, by their index in its function.
  [[nodiscard]] std::vector<std::uint32_t> copies(const Viewer& owner) const;
};

/// For a private address, the context page or a window of the generic address space.
[[nodiscard]] std::optional<Cell> lane_cell(Device& device, const CodeMap& code,
                                            const Viewer& viewer, Address address);

/// A source variable's or PTX register's slot, a parameter, or the frame's bookkeeping.
[[nodiscard]] std::optional<Cell> frame_cell(const CodeMap& code, const Viewer& viewer,
                                             std::uint64_t offset);

/// The first word at or after a local address that a variable's type says is a pointer.
[[nodiscard]] std::optional<std::uint64_t> next_local_pointer(const CodeMap& code,
                                                              const Viewer& viewer,
                                                              std::uint64_t address);

/// Part of the launch's arguments.
[[nodiscard]] std::optional<Cell> argument_cell(const Grid& grid, std::uint64_t offset);
[[nodiscard]] Cell constant_cell(std::uint64_t value, std::uint64_t offset);

}  // namespace warpstep::gdb
