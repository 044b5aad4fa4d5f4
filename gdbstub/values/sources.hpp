// Which of an instruction's inputs an output is a copy of.
//
// Where the effects do not say, the instruction runs aside with one input changed. So there is no
// second account of what shuffles, permutations and matrix moves mean.
#pragma once

#include "gdbstub/values/arithmetic.hpp"
#include "interpreter/device/device.hpp"

namespace warpstep::gdb {

/// What an instruction needs around it to run aside. The device must have the memory that it read.
struct Surroundings {
  Device& device;
  const Grid& grid;
  std::uint32_t warp = 0;
};

/// Nothing if the output was computed.
[[nodiscard]] std::optional<Spot> source_of(const Surroundings& around, const Step& step,
                                            const Spot& output);
/// The same for a NaN or an infinity, which keeps its kind when its sign or width is changed.
[[nodiscard]] std::optional<Spot> source_of_odd(const Surroundings& around, const Step& step,
                                                const Spot& output);
/// Of odd_inputs(), one that is enough to spoil the result.
[[nodiscard]] Float culprit_among(const Surroundings& around, const Step& statement,
                                  const std::vector<Float>& inputs, const Float& result);

/// Those whose values a store, an exchange or a compare-and-swap puts in memory; else none.
[[nodiscard]] std::span<const Register> stored_registers(const Step& step);

}  // namespace warpstep::gdb
