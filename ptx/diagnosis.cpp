#include "ptx/diagnosis.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "ptx/bytes.hpp"
#include "ptx/elf.hpp"
#include "ptx/mapped_file.hpp"
#include "text/text.hpp"

namespace warpstep::ptx {
namespace {

constexpr std::string_view kEmbedPtx =
    "-arch=sm_90, or add -gencode arch=compute_90,code=compute_90";
constexpr std::string_view kCMakeArchitectures = "set CUDA_ARCHITECTURES to 90, without -real";
constexpr std::string_view kCMakeDebug =
    "target_compile_options(TARGET PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:-G>)";

constexpr std::string_view kClangEmbedPtx = "add --cuda-include-ptx=all";
constexpr std::string_view kClangDebug = "add -g -O0, or -g --cuda-noopt-device-debug";

struct Advice {
  std::string_view fault;
  std::string_view nvcc;
  std::string_view cmake;
  /// Empty where nvcc's words suit it too.
  std::string_view clang;
};

constexpr Advice kLinkShared = {
    "is linked into the program, and needs a real driver. warpstep stands in only for the shared "
    "library, so link that",
    "leave out _static, as in -lcublas", "leave out _static, as in CUDA::cublas"};

Advice advice_for(Problem problem) {
  switch (problem) {
    case Problem::no_device_code:
      return {"holds no device code. If its kernels are in a library that it loads, inspect that"};
    case Problem::machine_code_only:
      return {"has no PTX for its kernels, only GPU machine code, which warpstep cannot run",
              kEmbedPtx, kCMakeArchitectures, kClangEmbedPtx};
    case Problem::tile_kernels:
      return {
          "has tile kernels, which are compiled to Tile IR and hold no PTX under any flag, so "
          "warpstep cannot run them. Its __global__ kernels can run"};
    case Problem::lto_only:
      return {"has no PTX for its kernels, only code for link-time optimisation",
              "leave out -dlto and code=lto_NN, and use -arch=sm_90",
              "turn INTERPROCEDURAL_OPTIMIZATION off for the target"};
    case Problem::other_architecture:
      return {"has no PTX that the GPU of --arch can run. Leave --arch out, or build for that GPU",
              "-arch=sm_NN", "set CUDA_ARCHITECTURES to NN",
              "--cuda-gpu-arch=sm_NN --cuda-include-ptx=all"};
    case Problem::stripped_runtime:
      return {
          "links the CUDA runtime statically and is stripped, so warpstep cannot find its CUDA "
          "calls. Do not strip it, or link the shared runtime",
          "-cudart shared", "set CUDA_RUNTIME_LIBRARY to Shared",
          "-lcudart in place of -lcudart_static"};
    case Problem::closed_library:
      return {
          "is a closed NVIDIA library that needs a real driver, so calls into it fail. Guard "
          "them, or replace them with open kernels (CUB, Thrust, CUTLASS) in this build"};
    case Problem::no_line_information:
      return {
          "has no device debug information, so breakpoints on kernel source lines cannot hit "
          "and gdb steps through PTX",
          "add -g -G (or -lineinfo for lines alone)", kCMakeDebug, kClangDebug};
    case Problem::recovered_ptx:
      return {
          "has no PTX but the copy inside its machine code, which has no line information, so "
          "breakpoints on kernel source lines cannot hit and gdb steps through PTX",
          kEmbedPtx, kCMakeArchitectures, kClangEmbedPtx};
    case Problem::no_variables:
      return {"has device line information only, so gdb steps by line but shows no variables",
              "use -G in place of -lineinfo", kCMakeDebug, kClangDebug};
    case Problem::no_host_debug_information:
      return {"has no host debug information, so host code has no source lines", "add -g",
              "-DCMAKE_BUILD_TYPE=Debug"};
  }
  return {};
}

/// nvcc leaves a section of its own, also where clang compiles the host's code.
bool is_made_by_clang(std::string_view path) {
  try {
    const MappedFile file{std::string(path)};
    if (!ElfFile::is_elf(file.bytes())) return false;
    const ElfFile elf(file.bytes());
    const ElfFile::Section* tools = elf.find_section(".comment");
    return tools != nullptr && as_text(tools->data).find("clang") != std::string_view::npos &&
           elf.find_section(".nv_fatbin") != nullptr &&
           elf.find_section("__nv_module_id") == nullptr;
  } catch (const std::runtime_error&) {
    return false;
  }
}

}  // namespace

std::string explain(Problem problem, std::string_view file) {
  if (problem == Problem::machine_code_only && base_name(file).starts_with("libtorch_cuda")) {
    return fmt::format(
        "{} has no PTX, and warpstep has not stood in for this kernel. That needs Python 3.10 or "
        "later, started without -I, -E or -S, and the PYTHONPATH that warpstep has set: see "
        "docs/pytorch.md.",
        file);
  }
  // cuTile for Python compiles its kernels itself, and hands over only their machine code.
  if (problem == Problem::machine_code_only && file.find("/cuda/tile/") != file.npos) {
    problem = Problem::tile_kernels;
  }
  const bool has_stand_in = file.ends_with("_static.a") && !file.starts_with("libcusolver");
  const Advice advice =
      problem == Problem::closed_library && has_stand_in ? kLinkShared : advice_for(problem);
  if (advice.nvcc.empty()) return fmt::format("{} {}.", file, advice.fault);
  if (is_made_by_clang(file)) {
    return fmt::format("{} {}. clang: {}.", file, advice.fault,
                       advice.clang.empty() ? advice.nvcc : advice.clang);
  }
  return fmt::format("{} {}. nvcc: {}. CMake: {}.", file, advice.fault, advice.nvcc, advice.cmake);
}

Problem why_no_ptx(std::span<const CodeImage> images) {
  const auto has = [&](CodeImage::Kind kind) {
    return std::ranges::find(images, kind, &CodeImage::kind) != images.end();
  };
  if (has(CodeImage::Kind::ptx)) return Problem::other_architecture;
  if (has(CodeImage::Kind::tile)) return Problem::tile_kernels;
  if (has(CodeImage::Kind::lto)) return Problem::lto_only;
  return images.empty() ? Problem::no_device_code : Problem::machine_code_only;
}

std::optional<Problem> stepping_problem(const Module& module, bool from_cubin) {
  if (from_cubin) return Problem::recovered_ptx;
  if (module.files.empty()) return Problem::no_line_information;
  if (!module.is_debug) return Problem::no_variables;
  return std::nullopt;
}

bool is_closed_library(std::string_view path) {
  static constexpr auto kNames = std::to_array<std::string_view>(
      {"libcublas", "libcudnn", "libcufft", "libcurand", "libcusolver", "libcusparse",
       "libcutensor", "libcudss", "libcustatevec", "libnpp", "libnvjpeg", "libnvinfer", "libnvcomp",
       "libnvblas", "libnvoptix"});
  const std::string_view name = base_name(path);
  return std::ranges::any_of(kNames, [&](std::string_view each) { return name.starts_with(each); });
}

}  // namespace warpstep::ptx
