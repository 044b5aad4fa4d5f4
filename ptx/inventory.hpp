// What a program, library, fat binary, cubin or PTX file holds for the GPU.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "ptx/device_code.hpp"
#include "ptx/module.hpp"

namespace warpstep::ptx {

/// The device code of one source file.
struct Unit {
  std::vector<CodeImage> images;
  /// Null where no PTX was found.
  std::shared_ptr<const Module> module;
  bool from_cubin = false;
  /// Built with -rdc, so it is linked with the file's other such units.
  bool is_relocatable = false;
};

struct Inventory {
  enum class Runtime : std::uint8_t { none, linked_statically, stripped, shared, driver_only };

  /// An ELF file for the host, rather than bare device code.
  bool is_host_file = false;
  bool has_host_debug_information = false;
  /// Its relocatable units may call what other files define.
  bool awaits_device_link = false;
  Runtime runtime = Runtime::none;
  /// Without those that the toolkit adds, or that hold no code.
  std::vector<Unit> units;
  /// Those that it needs, and ones linked in statically.
  std::vector<std::string> closed_libraries;
};

/// The images point into `file`. `gpu` and `strict` are as for `choose_ptx`. Throws Error.
[[nodiscard]] Inventory take_inventory(const std::string& name, Bytes file,
                                       const model::DeviceModel& gpu, bool strict);

/// The GPU for a program that consists of these files. It reads only the headers of their code,
/// unless that is for a newer GPU, and passes over what it cannot read.
[[nodiscard]] model::DeviceModel gpu_for_files(const std::vector<std::string>& paths);

}  // namespace warpstep::ptx
