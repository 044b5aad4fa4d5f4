// Runs a device function for one lane without leaving a trace.
#pragma once

#include <stdexcept>
#include <string>
#include <vector>

#include "gdbstub/target/cell.hpp"

namespace warpstep::gdb {

/// `what()` is for the user.
class CallError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

struct IsolatedCall {
  FunctionRef function;
  /// The bytes of each of its parameters.
  std::vector<std::string> arguments;
  /// Put into local memory at extra_address(), for arguments to point to.
  std::string extra;
};

struct CallResult {
  std::string value;
  /// What it printed.
  std::string output;
};

/// Just past the lane's own local memory.
[[nodiscard]] std::uint64_t extra_address(const Viewer& viewer);

/// The lane runs alone, in a copy of its block, and what it writes to global memory is put back.
/// Throws CallError.
[[nodiscard]] CallResult run_isolated(Device& device, const Viewer& viewer,
                                      const IsolatedCall& call);

}  // namespace warpstep::gdb
