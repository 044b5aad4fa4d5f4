// What the devices say about themselves.
#pragma once

#include <cstddef>

namespace warpstep::client {

enum class Attribute : int {
#define ATTRIBUTE(number, name, value) name = (number),
#include "runtime_shim/api/device_attributes.inc"
#undef ATTRIBUTE
};

/// Refuses an unknown attribute.
[[nodiscard]] int attribute_value(Attribute attribute, int device = 0);

/// The layouts of cudaDeviceProp.
enum class PropertiesVersion : int { v11 = 11, v12, v13 };
void write_properties(std::byte* properties, int device, PropertiesVersion version);

}  // namespace warpstep::client
