// Bounds-checked reading of binary containers.
#pragma once

#include <cstring>
#include <string>
#include <string_view>

#include "ptx/device_code.hpp"
#include "ptx/error.hpp"

namespace warpstep::ptx {

inline std::string_view as_text(Bytes bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

inline Error damaged_file(const char* what) {
  return Error(std::string(what).append(" is damaged or cut short; build or copy the file again"));
}

/// Throws an Error that names `what` unless the range lies inside `bytes`.
inline Bytes slice(Bytes bytes, std::uint64_t offset, std::uint64_t size, const char* what) {
  if (offset > bytes.size() || size > bytes.size() - offset) throw damaged_file(what);
  return bytes.subspan(offset, size);
}

template <typename Record>
Record read_record(Bytes bytes, std::uint64_t offset, const char* what) {
  Record record;
  std::memcpy(&record, slice(bytes, offset, sizeof record, what).data(), sizeof record);
  return record;
}

}  // namespace warpstep::ptx
