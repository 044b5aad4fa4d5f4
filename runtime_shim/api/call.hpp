// Ties the names of the public API to the functions that implement them.
//
// Such a function takes the call's own arguments, but may declare a pointer as a reference. A
// handle is then looked up, and any other pointer is refused if it is null. The function returns
// nothing or a Status, or throws a Refusal; it runs under the Lock.
#pragma once

#include <type_traits>
#include <vector>

#include "runtime_shim/api/call_log.hpp"
#include "runtime_shim/client/module.hpp"
#include "runtime_shim/client/session.hpp"
#include "runtime_shim/client/stream.hpp"
#include "runtime_shim/client/thread.hpp"

namespace warpstep::client {

/// Of CUDA, as the driver reports it.
inline constexpr int kNewestRelease = 13050;

/// `names` are separated by spaces. `NAME@12` is for that runtime alone. The variants for the
/// per-thread default stream are implied.
struct Call {
  const char* names;
  void* function;
};
using Calls = std::vector<Call>;

/// Locks, catches refusals, and keeps the thread's last error.
Status run_call(Status (*body)(const void*), const void* closure,
                std::span<const LoggedArgument> arguments);

template <class Body>
Status run_call(const Body& body, std::span<const LoggedArgument> arguments = {}) {
  return run_call(
      [](const void* closure) {
        const Body& function = *static_cast<const Body*>(closure);
        if constexpr (std::is_void_v<decltype(function())>) {
          return function(), Status::success;
        } else {
          return function();
        }
      },
      &body, arguments);
}

template <class T>
struct Argument {
  using Raw = T;
  static T from(T value) { return value; }
};

template <class T>
struct Argument<T&> {
  using Raw = T*;
  static T& from(T* pointer) {
    using Plain = std::remove_const_t<T>;
    if constexpr (std::is_same_v<Plain, Stream>) {
      return stream_for(pointer);
    } else if constexpr (std::is_same_v<Plain, Function>) {
      return function_for(pointer);
    } else if constexpr (std::is_base_of_v<Object, Plain>) {
      return object<Plain>(pointer);
    } else {
      require(pointer != nullptr);
      return *pointer;
    }
  }
};

template <auto function>
struct Adapter;

template <class Result, class... Parameters, Result (*function)(Parameters...)>
struct Adapter<function> {
  static Status call(typename Argument<Parameters>::Raw... raw) {
    const std::array<LoggedArgument, sizeof...(raw)> arguments = {logged<Parameters>(&raw)...};
    return run_call([&] { return function(Argument<Parameters>::from(raw)...); }, arguments);
  }
};

template <auto function>
Call call(const char* names) {
  return {names, reinterpret_cast<void*>(&Adapter<function>::call)};
}

/// For a function that returns something other than an error code, and so is called as it is.
template <auto function>
Call raw_call(const char* names) {
  return {names, reinterpret_cast<void*>(function)};
}

/// For a call that only tunes the hardware, and can change no result.
inline void accept_hint() { current_context(); }

/// Null for a code that this API does not have.
[[nodiscard]] const char* error_name(Status status, bool for_runtime);

Calls advice_calls();
Calls array_calls();
Calls capture_calls();
Calls context_calls();
Calls copy_calls();
Calls device_calls();
Calls entry_point_calls();
Calls error_calls();
Calls event_calls();
Calls function_calls();
Calls graph_calls();
Calls graph_node_calls();
Calls instantiation_calls();
Calls launch_calls();
Calls limit_calls();
Calls memory_calls();
Calls module_calls();
Calls pointer_calls();
Calls pool_calls();
Calls registration_calls();
Calls sharing_calls();
Calls stream_calls();
Calls texture_calls();
Calls user_object_calls();
Calls virtual_memory_calls();

}  // namespace warpstep::client
