#include "cli/inspect/inspect.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <set>
#include <vector>

#include "cli/system/console.hpp"
#include "interpreter/instructions/instruction_set.hpp"
#include "ptx/demangle.hpp"
#include "ptx/diagnosis.hpp"
#include "ptx/inventory.hpp"
#include "ptx/mapped_file.hpp"
#include "text/text.hpp"

namespace warpstep::cli {
namespace {

namespace fs = std::filesystem;
using ptx::Problem;

constexpr unsigned kDefaultArchitecture = 90;

void print_line(std::string_view line) { fmt::print("{}\n", printable(line)); }

std::string describe(const ptx::CodeImage& image) {
  switch (image.kind) {
    case ptx::CodeImage::Kind::ptx:
      return fmt::format("PTX for sm_{}{}", image.architecture,
                         image.architecture_specific ? "a" : "");
    case ptx::CodeImage::Kind::cubin:
      return fmt::format("machine code for sm_{}", image.architecture);
    case ptx::CodeImage::Kind::lto:
      return "link-time code";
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

/// Looks only where a project keeps its own libraries: the system's hold none of the user's code.
std::optional<fs::path> find_library(const std::string& name, const fs::path& user,
                                     const std::string& library_path) {
  std::error_code ignored;
  if (name.find('/') != std::string::npos) {
    return fs::is_regular_file(name, ignored) ? std::optional(name) : std::nullopt;
  }
  const char* from_environment = std::getenv("LD_LIBRARY_PATH");
  const std::string folders =
      fmt::format("{}:{}", from_environment != nullptr ? from_environment : "", library_path);
  for (const std::string_view entry : split(folders, ':')) {
    std::string folder(entry);
    for (const std::string_view origin : {"$ORIGIN", "${ORIGIN}"}) {
      if (!folder.starts_with(origin)) continue;
      folder.replace(0, origin.size(), fs::canonical(user, ignored).parent_path().string());
    }
    fs::path candidate = fs::path(folder) / name;
    if (!folder.empty() && fs::is_regular_file(candidate, ignored)) return candidate;
  }
  return std::nullopt;
}

class Inspection {
 public:
  explicit Inspection(std::optional<unsigned> architecture) : architecture_(architecture) {}

  void add_file(const std::string& path, bool is_target) {
    std::error_code ignored;
    const ptx::MappedFile file(path);
    if (!seen_.insert(fs::canonical(path, ignored)).second) return;
    try {
      const ptx::Inventory inventory =
          ptx::take_inventory(path, file.bytes(), architecture_.value_or(kDefaultArchitecture),
                              architecture_.has_value());
      if (is_target || !inventory.units.empty()) {
        list(path, inventory);
        judge(path, inventory);
      }
      for (const std::string& library : inventory.closed_libraries) {
        note(obstacles_, ptx::explain(Problem::closed_library, library));
      }
      for (const std::string& name : inventory.needed_libraries) {
        const auto library = find_library(name, path, inventory.library_path);
        if (library && !ptx::is_closed_library(name)) add_file(*library, false);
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

  void list(const std::string& path, const ptx::Inventory& inventory) {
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

  void list(const ptx::Module& module, bool from_cubin) {
    fmt::print("    uses    PTX {}.{} for sm_{}{}\n", module.version / 10, module.version % 10,
               module.target, from_cubin ? ", kept inside the machine code" : "");
    if (!module.files.empty()) print_line("    source  " + module.files.begin()->second);
    for (std::uint32_t index = 0; index < module.functions.size(); ++index) {
      const ptx::Function& function = module.functions[index];
      if (!function.is_defined) continue;
      if (function.is_kernel) print_line("    kernel  " + ptx::demangle(function.name));
      try {
        find_unknown_instructions(module, index);
      } catch (const ptx::Error& error) {
        note(obstacles_, error.what());
      }
    }
  }

  void find_unknown_instructions(const ptx::Module& module, std::uint32_t function) {
    for (const ptx::Instruction& instruction : module.body(function).instructions) {
      if (find_instruction(instruction.name) != nullptr) continue;
      if (!unknown_opcodes_.emplace(instruction.opcode()).second) continue;
      note(obstacles_,
           fmt::format("{}:{}: {} uses `{}`, which is not an instruction of sm_50 to sm_90, and a "
                       "launch ends where it reaches one. nvcc: -arch=sm_90. CMake: set "
                       "CUDA_ARCHITECTURES to 90.",
                       module.name, instruction.position.line,
                       ptx::short_name(module.functions[function].name), instruction.name));
    }
  }

  void judge(const std::string& path, const ptx::Inventory& inventory) {
    using Runtime = ptx::Inventory::Runtime;
    if (inventory.runtime == Runtime::stripped && !ptx::is_closed_library(path)) {
      note(obstacles_, ptx::explain(Problem::stripped_runtime, path));
    }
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

  std::optional<unsigned> architecture_;
  std::set<fs::path> seen_;
  std::set<std::string> unknown_opcodes_;
  std::vector<std::string> obstacles_;
  std::vector<std::string> stepping_advice_;
  std::size_t units_ = 0;
  std::size_t units_with_lines_ = 0;
  std::size_t units_with_variables_ = 0;
  bool loads_code_itself_ = false;
};

}  // namespace

int inspect(const std::string& path, std::optional<unsigned> architecture) {
  Inspection inspection(architecture);
  inspection.add_file(path, true);
  return inspection.conclude(path) ? 0 : 1;
}

}  // namespace warpstep::cli
