// Finding the driver's functions by name.
#include <dlfcn.h>

#include <algorithm>
#include <array>
#include <string_view>

#include "runtime_shim/api/call.hpp"
#include "runtime_shim/client/call_site.hpp"

namespace warpstep::client {
namespace {

int release_of(const std::string& name) {
  struct Release {
    int number;
    /// Each between spaces.
    std::string_view names;
  };
  static constexpr auto kReleases = std::to_array<Release>({
#include "runtime_shim/api/driver_releases.inc"
  });
  const std::string word = ' ' + name + ' ';
  for (const Release& release : kReleases) {
    if (release.names.find(word) != std::string_view::npos) return release.number;
  }
  return 0;
}

/// `name` has no suffix: the newest revision that `version` has is chosen.
void* driver_function(const std::string& name, int version, bool per_thread_stream) {
  if (name.find('_') != std::string::npos) return nullptr;
  const Unlock unlock;  // the loader's lock is held while libraries register their code
  static void* const driver = dlopen("libcuda.so.1", RTLD_NOW);
  for (const char* revision : {"_v4", "_v3", "_v2", ""}) {
    if (driver == nullptr || release_of(name + revision) > version) continue;
    for (const std::string_view stream : {"_ptsz", "_ptds", ""}) {
      if (!per_thread_stream && !stream.empty()) continue;
      if (void* function = dlsym(driver, (name + revision).append(stream).c_str())) return function;
    }
  }
  return nullptr;
}

void find_function(const char& name, void*& function, int version, std::uint64_t flags,
                   int* result) {
  enum : int { kFound, kMissing, kTooNew };
  enum : std::uint64_t { kAsCaller, kLegacy, kPerThread };
  require(flags <= kPerThread && version <= kNewestRelease);
  const bool per_thread_stream =
      flags == kAsCaller ? this_thread().call.per_thread_stream : flags == kPerThread;
  function = driver_function(&name, version, per_thread_stream);
  if (function != nullptr) return give(result, kFound);
  give(result, driver_function(&name, kNewestRelease, false) != nullptr ? kTooNew : kMissing);
}

void find_or_refuse(const char& name, void*& function, int version, std::uint64_t flags) {
  find_function(name, function, version, flags, nullptr);
  require(function != nullptr, Status::not_found);
}

void find_for_runtime(const char& name, void*& function, std::uint64_t flags, int* result) {
  // The minor release is unknown, so a function that came with one is taken in its first form.
  const int major = this_thread().call.runtime_version * 1000;
  find_function(name, function, std::max(major, release_of(&name)), flags, result);
}

/// Only NVIDIA's own libraries ask for these undocumented tables.
Status refuse_export_table(const void** table) {
  give(table, nullptr);
  const std::string caller = object_path(this_thread().call.caller);
  service().ask(wire::Report{wire::Report::Kind::hidden_runtime, caller});
  return Status::not_supported;
}

}  // namespace

Calls entry_point_calls() {
  return {
      call<find_or_refuse>("cuGetProcAddress"),
      call<find_function>("cuGetProcAddress_v2 cudaGetDriverEntryPointByVersion"),
      call<find_for_runtime>("cudaGetDriverEntryPoint"),
      call<refuse_export_table>("cudaGetExportTable cuGetExportTable"),
  };
}

}  // namespace warpstep::client
