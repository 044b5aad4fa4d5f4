// What the commands that answer in JSON share.
#pragma once

#include <nlohmann/json.hpp>

#include "interpreter/base/dim3.hpp"

namespace warpstep::gdb {

using Json = nlohmann::json;

inline Json to_json(Dim3 value) { return {value.x, value.y, value.z}; }

}  // namespace warpstep::gdb
