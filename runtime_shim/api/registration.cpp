// Registration of embedded code, and its symbols.
#include "runtime_shim/api/call.hpp"
#include "runtime_shim/client/exit.hpp"

namespace warpstep::client {
namespace {

Module* register_fat_binary(const void* wrapper) {
  const Lock lock;
  auto& module = create<Module>();
  module.embedded = wrapper;
  note_exit_handler();
  return &module;
}

void end_registration(Module& module) {
  if (is_debuggable()) load_early(module);
}

void unregister_fat_binary(Module& module) {
  if (!module.instances.empty()) finish_work();
  destroy(module);
}

void add_function(Module& module, const void* stub, const char& name) {
  register_function(module, stub, &name);
}

void add_variable(Module& module, const void* shadow, const char* /*address*/, const char& name) {
  register_variable(module, shadow, &name);
}

void add_managed_variable(Module& module, void** pointer, const char* /*address*/,
                          const char& name) {
  module.managed[&name] = pointer;
}

/// The host's first use of a __managed__ variable calls this.
bool start_module(const void* handle) {
  return run_call([&] {
           auto& module = object<Module>(handle);
           instance(module, current_context());
           module.host_uses_managed = true;
         }) == Status::success;
}

void get_symbol_address(Address& address, const void* symbol) {
  address = variable_for(symbol).address;
}
void get_symbol_size(std::size_t& size, const void* symbol) { size = variable_for(symbol).size; }

}  // namespace

Calls registration_calls() {
  return {
      raw_call<register_fat_binary>("__cudaRegisterFatBinary"),
      call<end_registration>("__cudaRegisterFatBinaryEnd"),
      call<unregister_fat_binary>("__cudaUnregisterFatBinary"),
      call<add_function>("__cudaRegisterFunction"),
      call<add_variable>("__cudaRegisterVar"),
      call<add_managed_variable>("__cudaRegisterManagedVar"),
      raw_call<start_module>("__cudaInitModule"),
      call<get_symbol_address>("cudaGetSymbolAddress"),
      call<get_symbol_size>("cudaGetSymbolSize"),
  };
}

}  // namespace warpstep::client
