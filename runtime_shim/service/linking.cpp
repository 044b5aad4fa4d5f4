#include "runtime_shim/service/linking.hpp"

#include <algorithm>
#include <cstdlib>

#include "ptx/bytes.hpp"
#include "ptx/elf.hpp"
#include "ptx/fat_binary.hpp"
#include "ptx/machine_code/machine_code.hpp"
#include "ptx/validity.hpp"

namespace warpstep::service {
namespace {

/// A conditional node's handle is the address of its value.
constexpr std::string_view kSetConditional = R"(.version 7.0
.target sm_50
.address_size 64
.visible .func cudaGraphSetConditional(.param .b64 handle, .param .b32 value) {
  .reg .b64 %rd;
  .reg .b32 %r;
  ld.param.b64 %rd, [handle];
  ld.param.b32 %r, [value];
  st.volatile.global.b32 [%rd], %r;
  ret;
}
)";

bool defines(const ptx::Module& module, std::string_view name) {
  const std::optional<std::uint32_t> function = module.find_function(name);
  return function && module.functions[*function].is_defined;
}

bool is_defined(const std::vector<std::shared_ptr<const ptx::Module>>& modules,
                std::string_view name) {
  return std::any_of(modules.begin(), modules.end(),
                     [&](const auto& module) { return defines(*module, name); });
}

/// The linker also takes the host's object files, and archives of them.
void find_containers(ptx::Bytes file, std::vector<ptx::Bytes>& containers) {
  constexpr std::string_view kArchiveMagic = "!<arch>\n";
  constexpr std::size_t kMemberHeader = 60;
  constexpr std::size_t kSizeField = 48;
  if (ptx::as_text(file).starts_with(kArchiveMagic)) {
    for (std::size_t at = kArchiveMagic.size(); at + kMemberHeader <= file.size();) {
      const std::string field(ptx::as_text(file).substr(at + kSizeField, 10));
      at += kMemberHeader;
      const ptx::Bytes member = file.subspan(
          at, std::min<std::size_t>(std::strtoull(field.c_str(), nullptr, 10), file.size() - at));
      if (ptx::ElfFile::is_elf(member)) find_containers(member, containers);
      at += member.size() + member.size() % 2;
    }
  } else if (ptx::ElfFile::is_elf(file) && ptx::ElfFile(file).cuda_architecture() == 0) {
    const ptx::ElfFile object(file);
    const ptx::ElfFile::Section* section = object.find_section("__nv_relfatbin");
    if (section == nullptr) return;
    for (const ptx::Bytes container : ptx::split_fat_binaries(section->data)) {
      containers.push_back(container);
    }
  } else {
    containers.push_back(file);
  }
}

/// The driver compiles text at once, and so finds what is wrong anywhere in it. What nvcc or NVRTC
/// has put in a container is known to be valid.
void check_text(const ptx::Module& module, const model::DeviceModel& gpu, bool strict) {
  if (strict && !gpu.runs(module.target)) {
    throw ptx::Error(module.name + " is for " + to_string(module.target) + ", which the " +
                     gpu.name() + " cannot run");
  }
  ptx::check_validity(module);
}

}  // namespace

Units read_units(const wire::Code& code, const std::string& name, const model::DeviceModel& gpu,
                 bool strict) {
  std::vector<ptx::Bytes> found;
  for (const wire::Bytes& container : code.units) find_containers(container, found);
  const bool is_built = !code.machine_code.empty();
  Units units;
  if (is_built) units.resources = ptx::resources_in(ptx::code_images(code.machine_code), gpu);
  for (const ptx::Bytes container : found) {
    const std::vector<ptx::CodeImage> images = ptx::code_images(container);
    const bool is_text =
        !ptx::is_fat_binary(container) && images.front().kind == ptx::CodeImage::Kind::ptx;
    std::optional<ptx::ChosenPtx> chosen = ptx::choose_ptx(images, gpu, strict && !is_text);
    if (!chosen) {
      if (!units.problem) units.problem = ptx::why_no_ptx(images);
      continue;
    }
    const std::string number =
        units.modules.empty() ? "" : "." + std::to_string(units.modules.size());
    auto module = ptx::Module::parse(name + number + ".ptx", std::move(chosen->text));
    // The interpreter has its own device runtime.
    if (defines(*module, "__cudaCDP2LaunchDeviceV2")) continue;
    if (is_text && (!is_built || !gpu.runs(module->target))) check_text(*module, gpu, strict);
    if (found.size() == 1 && !is_built) {
      units.resources = ptx::resources_in(images, gpu);
      if (!units.resources && !code.has_custom_build) {
        units.resources = ptx::resources_by_assembling(module, chosen->options, gpu);
      }
    }
    units.from_cubin |= chosen->from_cubin;
    units.modules.push_back(std::move(module));
  }
  add_built_in_units(units.modules);
  return units;
}

void add_built_in_units(std::vector<std::shared_ptr<const ptx::Module>>& modules) {
  constexpr std::string_view kName = "cudaGraphSetConditional";
  const auto names_it = [&](const auto& module) {
    return module->find_function(kName).has_value();
  };
  if (std::ranges::any_of(modules, names_it) && !is_defined(modules, kName)) {
    modules.push_back(ptx::Module::parse("graphs.ptx", std::string(kSetConditional)));
  }
}

void check_calls_resolve(const Units& units) {
  for (const auto& module : units.modules) {
    for (const ptx::Function& function : module->functions) {
      const std::string_view name = function.name;
      const bool is_built_in = name.starts_with("__") || name.starts_with("cuda") ||
                               name == "vprintf" || name == "malloc" || name == "free";
      if (function.is_defined || is_built_in || is_defined(units.modules, name)) continue;
      if (module->text.find(name) == module->text.rfind(name)) continue;  // only declared
      throw ptx::Error(module->name + ":" + std::to_string(function.position.line) +
                       ": no unit defines the function " + std::string(name));
    }
  }
}

}  // namespace warpstep::service
