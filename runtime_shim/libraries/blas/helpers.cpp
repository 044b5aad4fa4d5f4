// cuBLAS's handles, settings, versions and copies.
#include <algorithm>

#include "runtime_shim/libraries/blas/blas.hpp"
#include "runtime_shim/libraries/families.hpp"

namespace warpstep::libraries {
namespace {

Version version() { return this_call().cuda == 12 ? Version{12, 9, 1} : Version{13, 4, 1}; }
std::size_t version_number() {
  return version().major * 10000 + version().minor * 100 + version().patch;
}
std::size_t runtime_version() { return this_call().cuda == 12 ? 12090 : 13000; }
void get_version(const void* /*handle*/, int& number) {
  number = static_cast<int>(version_number());
}
void get_property(int type, int& value) { value = version().property(type); }

struct StatusText {
  int status;
  const char* name;
  const char* meaning;
};

constexpr std::array kStatusTexts = {
    StatusText{0, "CUBLAS_STATUS_SUCCESS", "success"},
    StatusText{1, "CUBLAS_STATUS_NOT_INITIALIZED", "there is no handle, or no device for one"},
    StatusText{3, "CUBLAS_STATUS_ALLOC_FAILED", "out of memory"},
    StatusText{7, "CUBLAS_STATUS_INVALID_VALUE", "an argument is invalid"},
    StatusText{8, "CUBLAS_STATUS_ARCH_MISMATCH", "the device lacks a feature"},
    StatusText{11, "CUBLAS_STATUS_MAPPING_ERROR", "a copy to or from the device failed"},
    StatusText{13, "CUBLAS_STATUS_EXECUTION_FAILED", "the work failed on the device"},
    StatusText{14, "CUBLAS_STATUS_INTERNAL_ERROR", "an internal error"},
    StatusText{15, "CUBLAS_STATUS_NOT_SUPPORTED", "not supported"},
    StatusText{16, "CUBLAS_STATUS_LICENSE_ERROR", "a licence is missing"},
};

template <const char* StatusText::*field>
const char* status_text(int status) {
  const auto* found = std::ranges::find(kStatusTexts, status, &StatusText::status);
  return found != kStatusTexts.end() ? found->*field : "an unknown status";
}

enum Setting { kMath, kAtomics, kMultiprocessors, kEmulation };

void get_setting(Setting setting, const BlasHandle& handle, int& value) {
  value = handle.settings[setting];
}

void set_setting(Setting setting, BlasHandle& handle, int value) {
  constexpr int kLastMathMode = 31;
  require(value >= 0);
  require((setting != kMath || value <= kLastMathMode) && (setting != kAtomics || value <= 1));
  handle.settings[setting] = value;
}

void set_workspace(BlasHandle& handle, Address address, std::size_t size) {
  handle.workspace = address;
  handle.workspace_bytes = size;
}

void set_stream(BlasHandle& handle, Stream stream) {
  handle.stream = stream;
  set_workspace(handle, 0, 0);
}

void copy_matrix(bool is_async, Int rows, Int columns, Int size, Address from, Int from_leading,
                 Address to, Int to_leading, Stream stream) {
  if (size <= 0 || from_leading <= 0 || to_leading <= 0 || rows < 0 || columns < 0) {
    mistake("Check the order of the arguments.",
            "is given a size or a stride that is not positive");
  }
  if (rows == 0 || columns == 0) return;
  if (columns > 1 && rows > std::min<Index>(from_leading, to_leading)) {
    constexpr int kMappingError = 11;
    report_mistake("Pass the distance between columns.",
                   "is given a leading dimension below its %ld rows", Index{rows});
    refuse(kMappingError);
  }
  ensure_context();
  const auto pitch = [&](Index leading) {
    return std::size_t(std::max<Index>(leading, rows) * size);
  };
  copy_lines({from, pitch(from_leading)}, {to, pitch(to_leading)}, rows * size, columns,
             is_async ? &stream : nullptr);
}

void copy_vector(bool is_async, Int length, Int size, Address from, Int from_step, Address to,
                 Int to_step, Stream stream) {
  const bool is_packed = from_step == 1 && to_step == 1;
  copy_matrix(is_async, is_packed ? length : Int{1}, is_packed ? Int{1} : length, size, from,
              from_step, to, to_step, stream);
}

void get_cache_capacity(std::size_t& capacity) { capacity = 0; }

}  // namespace

Calls blas_status_calls() {
  return {
      call<get_property>("GetProperty"),
      raw_call<runtime_version>("GetCudartVersion"),
      raw_call<status_text<&StatusText::name>>("GetStatusName"),
      raw_call<status_text<&StatusText::meaning>>("GetStatusString"),
      call<accept_hint>("Logger* SetLoggerCallback HeuristicsCacheSetCapacity DisableCpu*"),
      call<get_cache_capacity>("HeuristicsCacheGetCapacity"),
  };
}

Calls lt_version_calls() { return {raw_call<version_number>("GetVersion")}; }

Calls blas_helper_calls() {
  using Common = HandleCalls<BlasHandle>;
  return {
      call<Common::create>("Create_v2"),
      call<destroy<BlasHandle>>("Destroy_v2"),
      call<set_stream>("SetStream_v2"),
      call<Common::get_stream>("GetStream_v2"),
      call<Common::set_pointer_mode>("SetPointerMode_v2"),
      call<Common::get_pointer_mode>("GetPointerMode_v2"),
      call<get_version>("GetVersion_v2"),
      call<set_workspace>("SetWorkspace_v2"),
      call<get_setting, kMath>("GetMathMode"),
      call<set_setting, kMath>("SetMathMode"),
      call<get_setting, kAtomics>("GetAtomicsMode"),
      call<set_setting, kAtomics>("SetAtomicsMode"),
      call<get_setting, kMultiprocessors>("GetSmCountTarget"),
      call<set_setting, kMultiprocessors>("SetSmCountTarget"),
      call<get_setting, kEmulation>("GetEmulationStrategy"),
      call<set_setting, kEmulation>("SetEmulationStrategy"),
      call<copy_matrix, false>("[GS]etMatrix"),
      call<copy_matrix, true>("[GS]etMatrixAsync"),
      call<copy_vector, false>("[GS]etVector"),
      call<copy_vector, true>("[GS]etVectorAsync"),
  };
}

}  // namespace warpstep::libraries
