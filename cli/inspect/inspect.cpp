#include "cli/inspect/inspect.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <vector>

#include "cli/inspect/libraries.hpp"
#include "cli/inspect/obstacles.hpp"
#include "cli/system/console.hpp"
#include "ptx/demangle.hpp"
#include "ptx/diagnosis.hpp"
#include "ptx/inventory.hpp"
#include "ptx/mapped_file.hpp"
#include "runtime_shim/entry/replacements.h"

namespace warpstep::cli {
namespace {

using ptx::Problem;

void print_line(std::string_view line) { fmt::print("{}\n", printable(line)); }

std::string describe(const ptx::CodeImage& image) {
  switch (image.kind) {
    case ptx::CodeImage::Kind::ptx:
      return "PTX for " + to_string(image.target);
    case ptx::CodeImage::Kind::cubin:
      return "machine code for " + to_string(image.target);
    case ptx::CodeImage::Kind::lto:
      return "link-time code";
    case ptx::CodeImage::Kind::tile:
      return "Tile IR";
    default:
      return "unknown code";
  }
}

std::string_view describe(const ptx::Inventory& inventory) {
  switch (inventory.runtime) {
    case ptx::Inventory::Runtime::linked_statically:
      return "host code with the static CUDA runtime";
    case ptx::Inventory::Runtime::stripped:
      return "host code with the static CUDA runtime, stripped";
    case ptx::Inventory::Runtime::shared:
      return "host code that uses the shared CUDA runtime";
    case ptx::Inventory::Runtime::driver_only:
      return "host code that uses the driver API";
    default:
      return inventory.is_host_file ? "host code" : "device code";
  }
}

class Inspection {
 public:
  Inspection(const model::DeviceModel& gpu, bool is_gpu_given)
      : gpu_(gpu), is_gpu_given_(is_gpu_given) {}

  void add_file(const std::string& path, bool is_target) {
    const ptx::MappedFile file(path);
    try {
      const ptx::Inventory inventory = ptx::take_inventory(path, file.bytes(), gpu_, is_gpu_given_);
      if (is_target || !inventory.units.empty()) {
        list(path, inventory);
        judge(path, inventory);
      }
      for (const std::string& library : inventory.closed_libraries) {
        const bool has_stand_in = replacement_for(library.c_str()) != nullptr;
        loads_code_itself_ |= has_stand_in;
        if (!has_stand_in) note(obstacles_, ptx::explain(Problem::closed_library, library));
      }
    } catch (const ptx::Error& error) {
      const std::string_view text = error.what();
      note(obstacles_, text.starts_with(path) ? error.what() : fmt::format("{}: {}", path, text));
    }
  }

  bool conclude(const std::string& target) {
    if (units_ == 0 && !loads_code_itself_ && obstacles_.empty()) {
      note(obstacles_, ptx::explain(Problem::no_device_code, target));
    }
    if (units_ != 0) fmt::print("GPU: {} (sm_{})\n", gpu_.name(), gpu_.capability);
    fmt::print("Can run: {}\n", obstacles_.empty() ? "yes" : "no");
    for (const std::string& obstacle : obstacles_) print_line("  " + obstacle);
    fmt::print("Can be source-stepped: {}\n", stepping());
    for (const std::string& advice : stepping_advice_) print_line("  " + advice);
    return obstacles_.empty();
  }

 private:
  static void note(std::vector<std::string>& notes, std::string text) {
    if (std::ranges::find(notes, text) == notes.end()) notes.push_back(std::move(text));
  }

  [[nodiscard]] std::string_view stepping() const {
    if (units_ == 0 && obstacles_.empty()) return "depends on the code that it loads at run time";
    if (units_with_lines_ == 0) return "no";
    if (units_with_lines_ < units_) return "in part";
    return units_with_variables_ < units_ ? "by line, without variables" : "yes";
  }

  static void list(const std::string& path, const ptx::Inventory& inventory) {
    print_line(fmt::format("{}: {}", path, describe(inventory)));
    std::size_t number = 0;
    for (const ptx::Unit& unit : inventory.units) {
      std::string images;
      for (const ptx::CodeImage& image : unit.images) {
        images += (images.empty() ? "" : ", ") + describe(image);
      }
      fmt::print("  unit {}: {}\n", ++number, images);
      if (unit.module) list(*unit.module, unit.from_cubin);
    }
    fmt::print("\n");
  }

  static void list(const ptx::Module& module, bool from_cubin) {
    fmt::print("    uses    PTX {}.{} for {}{}\n", module.version / 10, module.version % 10,
               to_string(module.target), from_cubin ? ", kept inside the machine code" : "");
    if (!module.files.empty()) print_line("    source  " + module.files.begin()->second);
    for (const ptx::Function& function : module.functions) {
      if (function.is_defined && function.is_kernel) {
        print_line("    kernel  " + ptx::demangle(function.name));
      }
    }
  }

  void judge(const std::string& path, const ptx::Inventory& inventory) {
    using Runtime = ptx::Inventory::Runtime;
    if (inventory.runtime == Runtime::stripped && !ptx::is_closed_library(path)) {
      note(obstacles_, ptx::explain(Problem::stripped_runtime, path));
    }
    for (std::string& each : find_obstacles(inventory, gpu_)) note(obstacles_, std::move(each));
    loads_code_itself_ |= inventory.runtime != Runtime::none;
    for (const ptx::Unit& unit : inventory.units) {
      ++units_;
      if (!unit.module) {
        note(obstacles_, ptx::explain(ptx::why_no_ptx(unit.images), path));
        continue;
      }
      const auto problem = ptx::stepping_problem(*unit.module, unit.from_cubin);
      if (problem) note(stepping_advice_, ptx::explain(*problem, path));
      if (!problem || problem == Problem::no_variables) ++units_with_lines_;
      if (!problem) ++units_with_variables_;
      if (!problem && inventory.is_host_file && !inventory.has_host_debug_information) {
        note(stepping_advice_, ptx::explain(Problem::no_host_debug_information, path));
      }
    }
  }

  model::DeviceModel gpu_;
  bool is_gpu_given_;
  std::vector<std::string> obstacles_;
  std::vector<std::string> stepping_advice_;
  std::size_t units_ = 0;
  std::size_t units_with_lines_ = 0;
  std::size_t units_with_variables_ = 0;
  bool loads_code_itself_ = false;
};

}  // namespace

int inspect(const std::string& path, std::optional<unsigned> architecture) {
  const std::vector<std::string> files = with_its_libraries(path);
  Inspection inspection(
      architecture ? model::device_model(*architecture) : ptx::gpu_for_files(files),
      architecture.has_value());
  for (const std::string& file : files) inspection.add_file(file, file == path);
  return inspection.conclude(path) ? 0 : 1;
}

}  // namespace warpstep::cli
