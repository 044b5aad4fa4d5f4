// What the handles of cuBLAS and cuSPARSE have in common.
#pragma once

#include "runtime_shim/libraries/base/operand.hpp"

namespace warpstep::libraries {

struct Handle : Object {
  Stream stream = nullptr;
  bool has_device_scalars = false;

  [[nodiscard]] Operand scalar(const char* name, Address address, Type type,
                               Index count = 1) const {
    return libraries::scalar(name, address, type, has_device_scalars, count);
  }
};

template <class T>
struct HandleCalls {
  static void create(T*& handle) {
    ensure_context();
    handle = libraries::create(T());
  }
  static void set_stream(T& handle, Stream stream) { handle.stream = stream; }
  static void get_stream(const T& handle, Stream& stream) { stream = handle.stream; }
  static void get_pointer_mode(const T& handle, int& mode) { mode = handle.has_device_scalars; }
  static void set_pointer_mode(T& handle, int mode) {
    check_enumerator("the pointer mode", mode, 0, 1);
    handle.has_device_scalars = mode == 1;
  }
};

}  // namespace warpstep::libraries
