// What the commands' handlers share.
#pragma once

#include <functional>
#include <map>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "gdbstub/target/controller.hpp"

namespace warpstep::gdb {

/// `what()` is for the user.
class CommandError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The arguments do not fit the command's usage.
struct BadUsage {};

class Call {
 public:
  Call(std::string_view arguments, Settings& session_settings, Controller* controller);

  /// These throw CommandError when there is no such thing.
  [[nodiscard]] Controller& controller() const;
  [[nodiscard]] Target& target() const { return controller().target(); }
  [[nodiscard]] LaneId focus() const;
  [[nodiscard]] WarpView focused_warp() const;

  /// The arguments as they were typed, and cut at spaces.
  std::string_view text;
  std::vector<std::string_view> words;
  Settings& settings;
  /// For a command: from the host's stand-in for a device variable to the variable itself.
  std::function<Address(Address)> behind_shadow;

 private:
  Controller* controller_;
};

/// Throws BadUsage.
[[nodiscard]] std::uint64_t read_number(std::string_view word);

/// By their place in the grid.
[[nodiscard]] std::map<std::uint64_t, Block*> resident_blocks(Device& device, const Grid& grid);
/// Empty if no resident block has a live mbarrier.
[[nodiscard]] std::string mbarrier_table(const Call& call);

std::string focus_command(const Call& call);
std::string kernels_command(const Call& call);
std::string blocks_command(const Call& call);
std::string warps_command(const Call& call);
std::string lanes_command(const Call& call);
std::string threads_command(const Call& call);
std::string barriers_command(const Call& call);
std::string async_command(const Call& call);
std::string stack_command(const Call& call);
std::string registers_command(const Call& call);
std::string ptx_command(const Call& call);
std::string dump_command(const Call& call);
std::string find_command(const Call& call);
std::string launches_command(const Call& call);
std::string launch_command(const Call& call);
std::string history_command(const Call& call);
std::string origin_command(const Call& call);

/// A query names a frame by its `rbp`, in its first word. Gives its lane, and how many calls it is
/// from the innermost.
[[nodiscard]] std::pair<Viewer, std::size_t> frame_at(const Call& call);
/// The `rbp` of a frame, then any registers' names: lines for `info registers`.
std::string frame_registers_query(const Call& call);
std::string overview_query(const Call& call);
/// The `rbp` of a frame, then a register's name: its address, size and type.
std::string register_query(const Call& call);

}  // namespace warpstep::gdb
