// Errors and versions.
#include <array>

#include "runtime_shim/api/call.hpp"
#include "runtime_shim/client/last_error.hpp"

namespace warpstep::client {
namespace {

struct Error {
  int code = -1;
  const char* runtime_name = nullptr;
  const char* driver_name = nullptr;
  const char* text = nullptr;
  const char* driver_text = text;
};

Error error_for(Status status) {
  static constexpr auto kErrors = std::to_array<Error>({
#include "runtime_shim/api/errors.inc"
  });
  for (const Error& error : kErrors) {
    if (error.code == static_cast<int>(status)) return error;
  }
  return {};
}

template <const char* Error::*field>
const char* describe_for_runtime(Status status) {
  const Error error = error_for(status);
  return error.runtime_name != nullptr ? error.*field : "unrecognized error code";
}

template <const char* Error::*field>
void describe_for_driver(Status status, const char*& text) {
  const Error error = error_for(status);
  text = error.driver_name != nullptr ? error.*field : nullptr;
  require(text != nullptr);
}

Status take_last_error() {
  const Status status = fetch_last_error();
  this_thread().last_error = Status::success;
  return status;
}

void get_driver_version(int& version) { version = kNewestRelease; }
void get_runtime_version(int& version) {
  version = this_thread().call.runtime_version == 12 ? 12090 : 13000;
}

/// The driver's log only words errors that calls return anyway, and ours stays empty.
void listen_to_log(const void* callback, void* /*argument*/, const void** handle) {
  require(callback != nullptr);
  give(handle, callback);
}
void stop_listening_to_log(const void* handle) { require(handle != nullptr); }

}  // namespace

const char* error_name(Status status, bool for_runtime) {
  return for_runtime ? error_for(status).runtime_name : error_for(status).driver_name;
}

Calls error_calls() {
  return {
      raw_call<take_last_error>("cudaGetLastError"),
      raw_call<fetch_last_error>("cudaPeekAtLastError"),
      raw_call<describe_for_runtime<&Error::runtime_name>>("cudaGetErrorName"),
      raw_call<describe_for_runtime<&Error::text>>("cudaGetErrorString"),
      call<describe_for_driver<&Error::driver_name>>("cuGetErrorName"),
      call<describe_for_driver<&Error::driver_text>>("cuGetErrorString"),
      call<listen_to_log>("cudaLogsRegisterCallback cuLogsRegisterCallback"),
      call<stop_listening_to_log>("cudaLogsUnregisterCallback cuLogsUnregisterCallback"),
      call<get_driver_version>("cudaDriverGetVersion cuDriverGetVersion"),
      call<get_runtime_version>("cudaRuntimeGetVersion"),
  };
}

}  // namespace warpstep::client
