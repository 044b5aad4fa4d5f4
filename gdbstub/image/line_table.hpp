#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "gdbstub/image/code_map.hpp"

namespace warpstep::gdb {

/// The files that one unit's code is shown in: its sources, or its own PTX text.
class UnitFiles {
 public:
  /// The unit's source files, where they are now.
  UnitFiles(const ptx::Module& module, const std::map<std::string, std::string>& moved_files);
  explicit UnitFiles(std::string ptx_path) : paths_{std::move(ptx_path)}, shows_ptx_(true) {}

  [[nodiscard]] bool shows_ptx() const { return shows_ptx_; }
  [[nodiscard]] const std::vector<std::string>& paths() const { return paths_; }
  /// DWARF's number for a key of Module::files; 0 for none.
  [[nodiscard]] std::uint32_t number_of(std::uint64_t key) const;

 private:
  std::vector<std::string> paths_;
  std::map<std::uint64_t, std::uint32_t> numbers_;
  bool shows_ptx_ = false;
};

/// The first statement of a function that belongs to its text, and not to fetching its arguments.
[[nodiscard]] std::size_t first_source_statement(const ptx::Body& body);

/// The unit's part of .debug_line.
[[nodiscard]] std::string line_table(const UnitCode& unit, const UnitFiles& files);

/// .debug_frame: every frame starts with its caller's `rbp` and return address, and a kernel has no
/// caller.
[[nodiscard]] std::string frame_table(const std::vector<UnitCode*>& units);

}  // namespace warpstep::gdb
