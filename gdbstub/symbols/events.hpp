// The moments at which a source variable gets a new value, or loses the one it had.
//
// A compiler's location list follows the order of the text, so an `else` inherits the register of
// the `then`, and it says nothing of assignments that were optimised away. So a list is read only
// for its events, and the source supplies those that it lacks.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "gdbstub/symbols/assignments.hpp"
#include "gdbstub/symbols/register_flow.hpp"
#include "ptx/debug_info.hpp"

namespace warpstep::gdb {

/// Where a variable's value can be.
struct Home {
  enum class Kind : std::uint8_t { reg, parameter, constant, expression };
  Kind kind = Kind::reg;
  /// In Body::registers or Function::parameters.
  std::uint32_t index = 0;
  /// The constant, or the offset in the parameter.
  std::uint64_t value = 0;
  const ptx::dwarf::Expression* expression = nullptr;

  friend bool operator==(const Home&, const Home&) = default;
};

/// An entry of a location list, in terms of the body.
struct Claim {
  StatementRange span;
  Home home;
  /// Those that the home is made of.
  std::vector<std::uint32_t> registers;
  /// The compiler gave one location for all time, and so did not say when it begins.
  bool is_sole = false;
};

struct LocationEvent {
  /// Events at one place take effect in this order.
  enum class Kind : std::uint8_t {
    /// The value is lost.
    loss,
    /// It is lost if it was in the register `home.index`, which is being written.
    overwrite,
    /// An assignment may have been optimised away here. A value that is still to be read rules that
    /// out.
    doubt,
    move,
  };
  std::uint32_t statement = 0;
  /// It comes when the statement has run, and not on arriving at it.
  bool is_after = false;
  Kind kind = Kind::loss;
  Home home;
};

/// What is known of a variable before its events are.
struct Evidence {
  const RegisterFlow& flow;
  /// For each register, the number of variables whose claims name it.
  const std::vector<std::uint16_t>& claimants;
  std::vector<Claim> claims;
  StatementRange scope;
  bool is_argument = false;
  /// For an argument of the function itself: where the caller put it, and what it is loaded into.
  std::optional<Home> argument;
  std::optional<std::uint32_t> argument_register;
  bool is_const = false;
  bool is_bool = false;
  /// The key in Module::files of the file that declares it.
  std::uint64_t file = 0;
  /// Nothing if the source cannot be read.
  std::optional<SourceScope> source;
};

/// Sorted.
[[nodiscard]] std::vector<LocationEvent> find_events(const Evidence& evidence);

}  // namespace warpstep::gdb
