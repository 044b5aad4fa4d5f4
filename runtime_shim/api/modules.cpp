// Modules, libraries and the linker.
#include <algorithm>

#include "runtime_shim/api/call.hpp"
#include "runtime_shim/client/capture.hpp"
#include "runtime_shim/client/code_image.hpp"

namespace warpstep::client {
namespace {

/// The JIT options that report back, or change a kernel's registers. The others tune a compiler
/// that is not here.
struct JitOptions {
  enum : int {
    kMostRegisters,
    kBlockThreads,
    kWallTime,
    kInfoLog,
    kInfoLogSize,
    kErrorLog,
    kErrorLogSize,
    kOptimization
  };

  [[nodiscard]] void** find(int option) const {
    for (unsigned i = 0; options != nullptr && values != nullptr && i < count; ++i) {
      if (options[i] == option) return &values[i];
    }
    return nullptr;
  }

  unsigned count = 0;
  const int* options = nullptr;
  void** values = nullptr;
};

class Log {
 public:
  Log(const JitOptions& jit, int buffer_option) : size_slot_(jit.find(buffer_option + 1)) {
    void** buffer = jit.find(buffer_option);
    if (buffer == nullptr || size_slot_ == nullptr) return;
    buffer_ = static_cast<char*>(*buffer);
    capacity_ = static_cast<unsigned>(address_of(*size_slot_));
    write("");
  }

  void write(const std::string& text) const {
    if (buffer_ != nullptr && capacity_ != 0) buffer_[text.copy(buffer_, capacity_ - 1)] = '\0';
  }

 private:
  void** size_slot_;
  char* buffer_ = nullptr;
  std::size_t capacity_ = 0;
};

Log error_log(const JitOptions& jit) {
  give(jit.find(JitOptions::kWallTime), nullptr);
  Log(jit, JitOptions::kInfoLog).write("");
  return {jit, JitOptions::kErrorLog};
}

struct Linker : Object {
  static constexpr Status kBadHandle = Status::invalid_handle;
  std::vector<wire::Bytes> units;
  wire::Bytes image;
  Log errors{{}, JitOptions::kErrorLog};
};

std::string name_for_unnamed_code() {
  static unsigned count = 0;
  return "module-" + std::to_string(++count);
}

/// A library belongs to no context, and is loaded into each that uses it.
Module* create_module(Context* context, std::string origin, wire::Code code,
                      const JitOptions& jit) {
  require_initialized();
  auto& module = create<Module>(context);
  module.origin = std::move(origin);
  module.code = std::move(code);
  for (const int option : {jit.kMostRegisters, jit.kBlockThreads, jit.kOptimization}) {
    module.code.has_custom_build |= jit.find(option) != nullptr;
  }
  return &module;
}

Module* load(std::string origin, wire::Code code, const JitOptions& jit) {
  Context& context = current_context();
  const Log errors = error_log(jit);
  finish_work();
  Module* module = create_module(&context, std::move(origin), std::move(code), jit);
  std::string why;
  try {
    instance(*module, context, &why);
  } catch (const Refusal&) {
    errors.write(why);
    destroy(*module);
    throw;
  }
  return module;
}

void load_with_options(Module*& module, const void* image, unsigned count, const int* options,
                       void** values) {
  module = load(name_for_unnamed_code(), code_in(image), {count, options, values});
}

void load_data(Module*& module, const void* image) { load_with_options(module, image, 0, {}, {}); }

void load_file(Module*& module, const char& path) {
  module = load(&path, code_in(read_file(path)), {});
}

void load_library(Module*& library, const void* image, const int* options, void** values,
                  unsigned count) {
  const JitOptions jit{count, options, values};
  error_log(jit);
  library = create_module(nullptr, name_for_unnamed_code(), code_in(image), jit);
}

void load_library_file(Module*& library, const char& path, const int* options, void** values,
                       unsigned count) {
  library = create_module(nullptr, &path, code_in(read_file(path)), {count, options, values});
}

void unload_library(Module& module) {
  refuse_after_fault();
  refuse_unsafe_call();
  require(module.embedded == nullptr, Status::not_permitted);
  finish_work();
  destroy(module);
}

void unload_module(Module& module) {
  require(module.context != nullptr, Status::not_permitted);
  unload_library(module);
}

void get_function(Function*& function, Module& module, const char& name) {
  refuse_after_fault();
  require(name != '\0');
  Function& found = function_named(module, &name);
  found.info();
  function = &found;
}

std::vector<std::string> kernel_names(Module& module) {
  return service().ask(wire::ListKernels{instance(module, context_for_queries()).id});
}

void count_functions(unsigned& count, Module& module) {
  count = static_cast<unsigned>(kernel_names(module).size());
}

void list_functions(Function** functions, unsigned count, Module& module) {
  const std::vector<std::string> names = kernel_names(module);
  require(functions != nullptr || count == 0);
  for (std::size_t i = 0; i < count && i < names.size(); ++i) {
    functions[i] = &function_named(module, names[i]);
  }
}

void get_variable(Address* address, std::size_t* size, Module& module, const char& name) {
  require(address != nullptr || size != nullptr);
  const Allocation* variable = variable_named(module, &name);
  if (variable == nullptr) {
    const std::vector<std::string> kernels = kernel_names(module);
    const bool is_kernel = std::count(kernels.begin(), kernels.end(), &name) != 0;
    refuse(is_kernel ? Status::invalid_value : Status::not_found);
  }
  give(address, variable->address);
  give(size, variable->size);
}

void get_managed_variable(Address* address, std::size_t* size, Module& module, const char& name) {
  const Allocation* variable = variable_named(module, &name);
  require(variable != nullptr && variable->kind == MemoryKind::managed, Status::not_found);
  get_variable(address, size, module, name);
}

void get_module(Module*& module, Module& library) { module = &library; }
void get_loading_mode(int& lazy) { lazy = 2; }

void create_linker(unsigned count, const int* options, void** values, Linker*& linker) {
  linker = &create<Linker>(&current_context());
  linker->errors = error_log({count, options, values});
}

void vet(const Linker& linker, wire::Vet question, Status otherwise) {
  const wire::Loaded answer = service().ask(std::move(question));
  if (answer.status == Status::success) return;
  linker.errors.write(answer.log);
  refuse(otherwise);
}

void link_data(Linker& linker, int kind, const std::byte& data, std::size_t size) {
  constexpr int kPtx = 1;
  // Some callers leave the terminating zero out of the size, and some give none.
  wire::Code code = kind == kPtx && size == 0 ? code_in(&data) : code_in({&data, size});
  if (kind == kPtx) vet(linker, {code}, Status::invalid_ptx);
  for (wire::Bytes& unit : code.units) linker.units.push_back(std::move(unit));
}

void link_file(Linker& linker, int kind, const char& path) {
  const wire::Bytes content = read_file(path);
  require(!content.empty(), Status::invalid_image);
  link_data(linker, kind, content[0], content.size());
}

void complete_link(Linker& linker, void** image, std::size_t* size) {
  vet(linker, {{.units = linker.units}, true}, Status::unknown);
  linker.image = linked_image(linker.units);
  give(image, linker.image.data());
  give(size, linker.image.size());
}

void destroy_linker(Linker& linker) { destroy(linker); }

}  // namespace

Calls module_calls() {
  return {
      call<load_data>("cuModuleLoadData cuModuleLoadFatBinary"),
      call<load_with_options>("cuModuleLoadDataEx"),
      call<load_file>("cuModuleLoad"),
      call<load_library>("cudaLibraryLoadData cuLibraryLoadData"),
      call<load_library_file>("cudaLibraryLoadFromFile cuLibraryLoadFromFile"),
      call<unload_library>("cudaLibraryUnload cuLibraryUnload"),
      call<unload_module>("cuModuleUnload"),
      call<get_function>("cudaLibraryGetKernel cuLibraryGetKernel cuModuleGetFunction"),
      call<count_functions>(
          "cudaLibraryGetKernelCount cuLibraryGetKernelCount cuModuleGetFunctionCount"),
      call<list_functions>(
          "cudaLibraryEnumerateKernels cuLibraryEnumerateKernels cuModuleEnumerateFunctions"),
      call<get_variable>("cudaLibraryGetGlobal cuLibraryGetGlobal cuModuleGetGlobal_v2"),
      call<get_managed_variable>("cudaLibraryGetManaged cuLibraryGetManaged"),
      call<get_module>("cuLibraryGetModule"),
      call<get_loading_mode>("cuModuleGetLoadingMode"),
      call<create_linker>("cuLinkCreate cuLinkCreate_v2"),
      call<link_data>("cuLinkAddData cuLinkAddData_v2"),
      call<link_file>("cuLinkAddFile cuLinkAddFile_v2"),
      call<complete_link>("cuLinkComplete"),
      call<destroy_linker>("cuLinkDestroy"),
  };
}

}  // namespace warpstep::client
