#include "ptx/inventory.hpp"

#include <elf.h>

#include <algorithm>
#include <array>
#include <set>

#include "ptx/bytes.hpp"
#include "ptx/diagnosis.hpp"
#include "ptx/elf.hpp"
#include "ptx/fat_binary.hpp"
#include "ptx/mapped_file.hpp"

namespace warpstep::ptx {
namespace {

using Names = std::set<std::string>;

/// A symbol that each closed library's static build defines.
constexpr auto kClosedArchives = std::to_array<std::pair<std::string_view, std::string_view>>(
    {{"cublasCreate_v2", "libcublas_static.a"},
     {"cublasLtCreate", "libcublasLt_static.a"},
     {"cufftCreate", "libcufft_static.a"},
     {"curandCreateGenerator", "libcurand_static.a"},
     {"cusolverDnCreate", "libcusolver_static.a"},
     {"cusparseCreate", "libcusparse_static.a"}});

Names defined_functions(const Unit& unit) {
  Names names;
  if (unit.module) {
    for (const Function& function : unit.module->functions) {
      if (function.is_defined) names.emplace(function.name);
    }
    return names;
  }
  for (const CodeImage& image : unit.images) {
    if (image.kind == CodeImage::Kind::tile) {
      // nvcc gives a file that has no tile kernels this one.
      if (decompress(image).find("__$dummy_kernel") != std::string::npos) return {};
      names.emplace("a tile kernel");
    }
    if (image.kind != CodeImage::Kind::cubin) continue;
    const std::string bytes = decompress(image);
    const ElfFile cubin(std::as_bytes(std::span(bytes)));
    for (const ElfFile::Section& section : cubin.sections()) {
      if (section.name.starts_with(".text.")) names.emplace(section.name.substr(6));
    }
  }
  return names;
}

bool is_device_runtime(const Names& functions) {
  return functions.contains("__cudaCDP2LaunchDeviceV2") || functions.contains("cudaLaunchDeviceV2");
}

void refuse_other_formats(std::string_view file) {
  if (file.starts_with("MZ")) {
    throw Error("this is a Windows file; build it for Linux, for example in WSL 2");
  }
  if (file.starts_with("#!")) throw Error("this is a script; inspect the program that it starts");
  if (file.starts_with("!<arch>")) {
    throw Error("this is a static library; inspect a program that links it, or one of its objects");
  }
}

class InventoryTaker {
 public:
  InventoryTaker(const std::string& name, const model::DeviceModel& gpu, bool strict)
      : name_(name), gpu_(gpu), strict_(strict) {}

  Inventory take(Bytes file) {
    refuse_other_formats(as_text(file));
    if (ElfFile::is_elf(file) && ElfFile(file).cuda_architecture() == 0) {
      read_host_file(ElfFile(file));
    } else {
      inventory_.units.push_back(read_unit(file));
    }
    return std::move(inventory_);
  }

 private:
  [[nodiscard]] Unit read_unit(Bytes container) const {
    Unit unit{code_images(container)};
    if (auto chosen = choose_ptx(unit.images, gpu_, strict_)) {
      unit.from_cubin = chosen->from_cubin;
      unit.module = Module::parse(name_, std::move(chosen->text));
    }
    return unit;
  }

  void read_host_file(const ElfFile& elf) {
    inventory_.is_host_file = true;
    inventory_.has_host_debug_information =
        elf.find_section(".debug_info") != nullptr || elf.find_section(".gnu_debuglink") != nullptr;
    for (const std::string_view library : elf.dynamic_strings(DT_NEEDED)) {
      if (is_closed_library(library)) inventory_.closed_libraries.emplace_back(library);
    }
    find_runtime(elf);
    // A closed library brings hundreds of units, and none of them is the user's to mend.
    if (is_closed_library(name_)) {
      inventory_.closed_libraries = {name_};
      return;
    }
    read_units(elf.find_section("__nv_relfatbin"), true);
    read_units(elf.find_section(".nv_fatbin"), false);
    inventory_.awaits_device_link = elf.find_section(".nv_fatbin") == nullptr;
  }

  void find_runtime(const ElfFile& elf) {
    using enum Inventory::Runtime;
    Inventory::Runtime& runtime = inventory_.runtime;
    for (const ElfFile::Symbol& symbol : elf.symbols()) {
      if (symbol.name.starts_with("__cudaRegisterFatBinary") || symbol.name == "cudaMalloc") {
        runtime = symbol.section != 0 ? linked_statically : shared;
      }
      for (const auto& [marker, library] : kClosedArchives) {
        if (symbol.section != 0 && symbol.name == marker) {
          inventory_.closed_libraries.emplace_back(library);
        }
      }
    }
    if (runtime != none) return;
    const ElfFile::Section* constants = elf.find_section(".rodata");
    const std::string_view strings = constants != nullptr ? as_text(constants->data) : "";
    const auto mentions = [&](std::string_view text) { return strings.find(text) != strings.npos; };
    if (mentions("cuGetExportTable") && mentions("cudaErrorInsufficientDriver")) {
      runtime = stripped;
    } else if (mentions("libcuda.so") ||
               std::ranges::count(elf.dynamic_strings(DT_NEEDED), "libcuda.so.1") != 0) {
      runtime = driver_only;
    }
  }

  void read_units(const ElfFile::Section* section, bool relocatable) {
    if (section == nullptr) return;
    for (const Bytes container : split_fat_binaries(section->data)) {
      Unit unit = read_unit(container);
      unit.is_relocatable = relocatable;
      const Names functions = defined_functions(unit);
      const bool has_own_ptx = unit.module && !unit.from_cubin;
      // A device link adds one more image, of the relocatable units' machine code.
      const bool repeats = !relocatable && !has_own_ptx &&
                           std::ranges::any_of(functions, [&](const std::string& function) {
                             return relocatable_functions_.contains(function);
                           });
      const Problem problem = why_no_ptx(unit.images);
      const bool is_unread = problem == Problem::lto_only || problem == Problem::other_architecture;
      const bool is_empty = functions.empty() && (unit.module || !is_unread);
      if (relocatable) relocatable_functions_.insert(functions.begin(), functions.end());
      if (repeats || is_empty || is_device_runtime(functions)) continue;
      inventory_.units.push_back(std::move(unit));
    }
  }

  const std::string& name_;
  const model::DeviceModel& gpu_;
  bool strict_;
  Inventory inventory_;
  Names relocatable_functions_;
};

/// Those of its PTX or, where it has none, of the machine code that may keep some.
std::vector<model::Target> targets_of(std::span<const CodeImage> images) {
  std::vector<model::Target> targets;
  for (const CodeImage::Kind kind : {CodeImage::Kind::ptx, CodeImage::Kind::cubin}) {
    for (const CodeImage& image : images) {
      if (image.kind == kind) targets.push_back(image.target);
    }
    if (!targets.empty()) break;
  }
  return targets;
}

using UnitTargets = std::vector<std::vector<model::Target>>;

UnitTargets targets_in_headers(Bytes file) {
  if (!ElfFile::is_elf(file)) return {targets_of(code_images(file))};
  const ElfFile elf(file);
  if (elf.cuda_architecture() != 0) return {targets_of(code_images(file))};
  UnitTargets units;
  for (const char* name : {"__nv_relfatbin", ".nv_fatbin"}) {
    const ElfFile::Section* section = elf.find_section(name);
    for (const Bytes container : split_fat_binaries(section != nullptr ? section->data : Bytes())) {
      units.push_back(targets_of(code_images(container)));
    }
  }
  return units;
}

UnitTargets targets_in_file(const std::string& path) {
  const MappedFile file(path);
  const model::DeviceModel usual = model::device_model();
  UnitTargets units = targets_in_headers(file.bytes());
  const bool has_newer = std::ranges::any_of(units, [&](const auto& targets) {
    return std::ranges::none_of(targets, [&](model::Target each) { return usual.runs(each); });
  });
  if (!has_newer) return units;
  // The units that the toolkit adds hold PTX for its newest GPU alone, and do not count.
  units.clear();
  for (const Unit& unit : take_inventory(path, file.bytes(), usual, false).units) {
    units.push_back(targets_of(unit.images));
  }
  return units;
}

}  // namespace

Inventory take_inventory(const std::string& name, Bytes file, const model::DeviceModel& gpu,
                         bool strict) {
  return InventoryTaker(name, gpu, strict).take(file);
}

model::DeviceModel gpu_for_files(const std::vector<std::string>& paths) {
  UnitTargets units;
  for (const std::string& path : paths) {
    if (is_closed_library(path)) continue;
    try {
      for (auto& targets : targets_in_file(path)) {
        if (!targets.empty()) units.push_back(std::move(targets));
      }
    } catch (const std::runtime_error&) {
      continue;  // loading it will say what is wrong
    }
  }
  return model::device_model_for(units);
}

}  // namespace warpstep::ptx
