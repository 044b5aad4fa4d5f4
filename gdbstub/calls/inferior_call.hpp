// gdb calls a function as it would on x86-64: it puts the arguments in registers and on the stack,
// points `rip` at the function, and continues. This plays that machine for one lane.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "gdbstub/target/frames.hpp"
#include "gdbstub/target/target.hpp"

namespace warpstep::gdb {

class InferiorCall {
 public:
  /// `real` is what the lane's registers show, in the layout of the `g` packet.
  InferiorCall(Target& target, const LaneId& lane, const std::string& real);

  [[nodiscard]] const LaneId& lane() const { return lane_; }
  [[nodiscard]] const std::string& registers() const { return registers_; }
  /// False for what would be a jump or a return.
  bool set_registers(std::string bytes);

  /// Whether the address is in the stack below some frame, which only calls use.
  [[nodiscard]] static bool is_in_stack(Address address);
  /// As many of the bytes as this stack holds.
  [[nodiscard]] std::string read(MemoryRange range) const;
  bool write(Address address, std::string_view bytes);

  /// gdb has set a call up, or the call has returned, and the registers are not yet put back.
  [[nodiscard]] bool is_under_way() const;
  [[nodiscard]] bool has_returned() const { return is_under_way() && is_in_stack(get(kRip)); }
  /// Does the call and returns from it. Gives what it printed. Throws CallError.
  std::string run();

 private:
  class Arguments;

  [[nodiscard]] std::uint64_t get(X86Register name) const;
  void put(std::size_t offset, std::uint64_t value);
  [[nodiscard]] const FunctionCode& callee(const Viewer& viewer) const;

  Target& target_;
  LaneId lane_;
  std::string real_;
  std::string registers_;
  MemoryRange stack_range_;
  std::string stack_;
};

}  // namespace warpstep::gdb
