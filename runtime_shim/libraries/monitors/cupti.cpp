// CUPTI gives its version and the time. It refuses to trace, after which profilers go on without
// it.
#include <ctime>

#include "runtime_shim/libraries/families.hpp"

namespace warpstep::libraries {
namespace {

void get_version(unsigned& version) { version = this_call().cuda == 12 ? 28 : 130202; }

void get_result_string(int result, const char*& text) {
  text = result == 0                          ? "CUPTI_SUCCESS"
         : result == statuses().not_supported ? "CUPTI_ERROR_NOT_SUPPORTED"
         : result == statuses().invalid       ? "CUPTI_ERROR_INVALID_PARAMETER"
                                              : "CUPTI_ERROR_UNKNOWN";
}

void get_timestamp(std::uint64_t& nanoseconds) {
  timespec now{};
  clock_gettime(CLOCK_REALTIME, &now);
  nanoseconds = now.tv_sec * 1'000'000'000ULL + now.tv_nsec;
}

}  // namespace

Calls cupti_calls() {
  return {
      call<get_version>("GetVersion"),
      call<get_result_string>("GetResultString GetErrorMessage"),
      call<get_timestamp>("GetTimestamp"),
      // There is nothing to stop.
      call<accept_hint>("GetLastError ActivityDisable* ActivityFlush* Unsubscribe Finalize"),
  };
}

}  // namespace warpstep::libraries
