// The client library's half of compiler_calls.h. Options, errors and logs stay the real compilers'.
#include <algorithm>
#include <array>
#include <cstring>
#include <map>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "runtime_shim/client/carried_code.hpp"
#include "runtime_shim/client/code_image.hpp"
#include "runtime_shim/entry/compiler_calls.h"

namespace warpstep::client {
namespace {

using Handle = void*;
using Options = std::vector<const char*>;

constexpr int kSuccess = 0;

/// The real functions of one loaded library.
class Compiler {
 public:
  explicit Compiler(void* const* originals) : originals_(originals) {}

  template <class... Arguments>
  int operator()(CompilerFunction function, Arguments... arguments) const {
    return reinterpret_cast<int (*)(Arguments...)>(originals_[function])(arguments...);
  }

  /// The output that a pair of functions gives; empty if there is none.
  [[nodiscard]] wire::Bytes output(CompilerFunction get_size, CompilerFunction get,
                                   Handle handle) const {
    std::size_t size = 0;
    if ((*this)(get_size, handle, &size) != kSuccess || size == 0) return {};
    wire::Bytes bytes(size);
    return (*this)(get, handle, bytes.data()) == kSuccess ? bytes : wire::Bytes{};
  }

 private:
  void* const* originals_;
};

// NVRTC

/// Line information costs nothing here, and gives findings and gdb their source lines.
int compile_with_lines(const Compiler& nvrtc, Handle program, int count, const char* const* given) {
  if (count < 0 || (count > 0 && given == nullptr)) {
    return nvrtc(k_nvrtcCompileProgram, program, count, given);
  }
  Options options(given, given + count);
  const auto gives_lines = [](const char* option) {
    const std::string_view name = option != nullptr ? option : "";
    return name == "-G" || name == "--device-debug" || name == "-lineinfo" ||
           name == "--generate-line-info";
  };
  if (std::none_of(options.begin(), options.end(), gives_lines)) options.push_back("-lineinfo");
  return nvrtc(k_nvrtcCompileProgram, program, static_cast<int>(options.size()), options.data());
}

wire::Bytes compiled_cubin(const Compiler& nvrtc, Handle program) {
  wire::Bytes cubin = nvrtc.output(k_nvrtcGetCUBINSize, k_nvrtcGetCUBIN, program);
  const wire::Bytes ptx = nvrtc.output(k_nvrtcGetPTXSize, k_nvrtcGetPTX, program);
  return ptx.empty() ? cubin : with_carried_code(std::move(cubin), linked_image({ptx}));
}

// nvJitLink

struct Input {
  enum Type : int { kCubin = 1, kPtx, kLtoIr };

  [[nodiscard]] bool is_lto_ir() const {
    constexpr std::string_view kMagic = "\xed\x43\x4e\x7f";
    return type == kLtoIr || (bytes.size() >= kMagic.size() &&
                              std::memcmp(bytes.data(), kMagic.data(), kMagic.size()) == 0);
  }
  /// Fat binaries, objects and archives hold whatever they were built with.
  [[nodiscard]] bool may_hold_lto_ir() const { return type != kCubin && type != kPtx; }

  int type;
  wire::Bytes bytes;
};

struct Link {
  std::vector<std::string> options;
  std::vector<Input> inputs;
  /// Made when it is first asked for.
  wire::Bytes cubin;
};

/// Like the handles themselves, each link is used by one thread at a time.
class Links {
 public:
  Link& operator[](Handle handle) {
    const std::lock_guard lock(mutex_);
    return links_[handle];
  }

  void erase(Handle handle) {
    const std::lock_guard lock(mutex_);
    links_.erase(handle);
  }

 private:
  std::mutex mutex_;
  std::map<Handle, Link> links_;
};

Links& links() {
  static auto* const all = new Links;  // never destroyed: finalizers may still destroy handles
  return *all;
}

using Choice = bool (Input::*)() const;

/// Links the chosen inputs once more, with `-ptx`, which takes nothing but LTO-IR.
wire::Bytes optimize_to_ptx(const Compiler& linker, const Link& link, Choice is_chosen) {
  Options options{"-ptx"};
  for (const std::string& option : link.options) {
    if (option != "-ptx") options.push_back(option.c_str());
  }
  Handle handle = nullptr;
  int result =
      linker(k_nvJitLinkCreate, &handle, static_cast<unsigned>(options.size()), options.data());
  for (const Input& input : link.inputs) {
    if (result != kSuccess || !(input.*is_chosen)()) continue;
    result = linker(k_nvJitLinkAddData, handle, input.type, input.bytes.data(), input.bytes.size(),
                    "input");
  }
  wire::Bytes ptx;
  if (result == kSuccess && linker(k_nvJitLinkComplete, handle) == kSuccess) {
    ptx = linker.output(k_nvJitLinkGetLinkedPtxSize, k_nvJitLinkGetLinkedPtx, handle);
  }
  linker(k_nvJitLinkDestroy, &handle);
  return ptx;
}

std::vector<wire::Bytes> units_of(const Compiler& linker, const Link& link) {
  std::vector<wire::Bytes> units;
  Choice was_optimized = &Input::is_lto_ir;
  if (std::find(link.options.begin(), link.options.end(), "-lto") != link.options.end()) {
    for (const Choice choice : {&Input::may_hold_lto_ir, &Input::is_lto_ir}) {
      wire::Bytes ptx = optimize_to_ptx(linker, link, choice);
      if (ptx.empty()) continue;
      units.push_back(std::move(ptx));
      was_optimized = choice;
      break;
    }
  }
  for (const Input& input : link.inputs) {
    if ((input.*was_optimized)()) continue;
    wire::Code code = code_in(input.bytes);
    for (wire::Bytes& unit : code.units) units.push_back(std::move(unit));
  }
  return units;
}

const wire::Bytes& linked_cubin(const Compiler& linker, Handle handle) {
  Link& link = links()[handle];
  if (link.cubin.empty()) {
    link.cubin = with_carried_code(
        linker.output(k_nvJitLinkGetLinkedCubinSize, k_nvJitLinkGetLinkedCubin, handle),
        linked_image(units_of(linker, link)));
  }
  return link.cubin;
}

// Dispatch

using Arguments = std::array<void*, 5>;

template <class Integer>
Integer integer(void* argument) {
  return static_cast<Integer>(reinterpret_cast<std::uintptr_t>(argument));
}

void give_size(const wire::Bytes& cubin, void* to) {
  *static_cast<std::size_t*>(to) = cubin.size();
}

void give_bytes(const wire::Bytes& cubin, void* to) {
  std::copy(cubin.begin(), cubin.end(), static_cast<std::byte*>(to));
}

/// Runs once the real function has succeeded, and so has checked the arguments.
void follow_up(const Compiler& real, CompilerFunction function, const Arguments& arguments) {
  const auto [handle, second, third, fourth, fifth] = arguments;
  switch (function) {
    case k_nvrtcGetCUBINSize:
      return give_size(compiled_cubin(real, handle), second);
    case k_nvrtcGetCUBIN:
      return give_bytes(compiled_cubin(real, handle), second);
    case k_nvJitLinkGetLinkedCubinSize:
      return give_size(linked_cubin(real, handle), second);
    case k_nvJitLinkGetLinkedCubin:
      return give_bytes(linked_cubin(real, handle), second);
    case k_nvJitLinkCreate: {
      const auto* options = static_cast<const char* const*>(third);
      links()[*static_cast<Handle*>(handle)].options.assign(options,
                                                            options + integer<unsigned>(second));
      return;
    }
    case k_nvJitLinkAddData: {
      const auto* data = static_cast<const std::byte*>(third);
      return links()[handle].inputs.push_back(
          {integer<int>(second), {data, data + integer<std::size_t>(fourth)}});
    }
    case k_nvJitLinkAddFile:
      return links()[handle].inputs.push_back(
          {integer<int>(second), read_file(*static_cast<const char*>(third))});
    default:
      return;
  }
}

}  // namespace
}  // namespace warpstep::client

int warpstep_compiler_call(void* a, void* b, void* c, void* d, void* e, const CompilerCall* call) {
  using namespace warpstep::client;
  constexpr int kNvrtcOutOfMemory = 1;
  constexpr int kLinkerInternalError = 6;
  const Compiler real(call->originals);
  try {
    if (call->function == k_nvrtcCompileProgram) {
      return compile_with_lines(real, a, integer<int>(b), static_cast<const char* const*>(c));
    }
    if (call->function == k_nvJitLinkDestroy && a != nullptr)
      links().erase(*static_cast<Handle*>(a));
    const int result = real(call->function, a, b, c, d, e);
    if (result == kSuccess) follow_up(real, call->function, {a, b, c, d, e});
    return result;
  } catch (...) {
    return call->function < k_nvJitLinkCreate ? kNvrtcOutOfMemory : kLinkerInternalError;
  }
}
