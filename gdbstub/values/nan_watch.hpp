// Finds the statements that make a NaN or an infinity out of other values.
#pragma once

#include "gdbstub/values/step.hpp"
#include "interpreter/device/device.hpp"

namespace warpstep::gdb {

class NanWatch {
 public:
  struct Made {
    WarpRef warp;
    unsigned lane = 0;
    const Instruction* in = nullptr;
    /// Device::position() while the statement ran.
    std::uint64_t position = 0;
    std::string message;
  };

  /// For every instruction of every warp. Returns what the statement before has made.
  std::optional<Made> before_instruction(const Device& device, const WarpContext& warp,
                                         const Instruction& in);
  void on_access(const WarpContext& warp, const MemoryAccess& access);
  /// The last statement has ended.
  std::optional<Made> conclude(const Device& device);
  void forget() { *this = {}; }

 private:
  void end_step(const Device& device);

  WarpRef warp_;
  WorkId grid_ = 0;
  /// The statement so far, and its instruction that is running.
  std::optional<Step> statement_;
  std::optional<Step> step_;
};

}  // namespace warpstep::gdb
