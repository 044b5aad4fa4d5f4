// CUDA_VISIBLE_DEVICES, which picks and orders the devices that a process sees.
#pragma once

#include <array>

#include "runtime_shim/client/object.hpp"

namespace warpstep::client {

/// Reads the variable. Returns the error with which the driver would not start.
[[nodiscard]] Status find_visible_devices();
[[nodiscard]] int visible_device_count();
/// The number among all devices, from which its identity follows, of one that the program sees.
[[nodiscard]] int physical_device(int device);
[[nodiscard]] std::array<char, 16> device_uuid(int physical);

}  // namespace warpstep::client
