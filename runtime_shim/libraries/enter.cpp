// Finds the function behind an exported name.
#include <fnmatch.h>

#include <array>
#include <atomic>
#include <string>

#include "runtime_shim/entry/entry.h"
#include "runtime_shim/libraries/families.hpp"

namespace warpstep::libraries {
namespace {

struct Library {
  std::string_view prefix;
  Statuses statuses;
  std::array<Calls (*)(), 7> families;
  /// Callers of these expect parts to be missing, and no result depends on them.
  bool refuses_silently = false;
};

constexpr Statuses kBlasStatuses = {
    .no_handle = 1, .invalid = 7, .not_supported = 15, .out_of_memory = 3, .failed = 13};

constexpr std::array kLibraries = {
    Library{"cublasLt",
            kBlasStatuses,
            {lt_descriptor_calls, lt_product_calls, lt_version_calls, blas_status_calls}},
    Library{"cublas",
            kBlasStatuses,
            {product_calls, level_1_calls, structured_calls, rearranging_calls, solver_calls,
             blas_helper_calls, blas_status_calls}},
    Library{"curand",
            {.no_handle = 101,
             .invalid = 104,
             .not_supported = 103,
             .out_of_memory = 102,
             .failed = 201},
            {rand_calls}},
    Library{"cufft",
            {.no_handle = 1, .invalid = 4, .not_supported = 16, .out_of_memory = 2, .failed = 6},
            {fft_calls}},
    Library{"cusparse",
            {.no_handle = 3, .invalid = 3, .not_supported = 10, .out_of_memory = 2, .failed = 6},
            {sparse_descriptor_calls, sparse_product_calls, sparse_conversion_calls}},
    Library{"cupti", {.invalid = 1, .not_supported = 27}, {cupti_calls}, true},
    Library{"nvml",
            {.no_handle = 1, .invalid = 2, .not_supported = 3, .failed = 9},
            {nvml_calls},
            true},
    // NVTX asks CUPTI whether it is a tool, and 0 says no.
    Library{"InitializeInjection", {}, {}, true},
};

void refuse_by_name() { unsupported(); }
void refuse_silently() { refuse(statuses().not_supported); }

bool matches(std::string_view patterns, const char* name) {
  while (!patterns.empty()) {
    const std::string pattern(patterns.substr(0, patterns.find(' ')));
    if (fnmatch(pattern.c_str(), name, 0) == 0) return true;
    patterns.remove_prefix(std::min(pattern.size() + 1, patterns.size()));
  }
  return false;
}

void* function_for(const Library& library, const std::string& name) {
  for (const auto family : library.families) {
    for (const Call& known : family != nullptr ? family() : Calls{}) {
      if (matches(known.names, name.c_str())) return known.function;
    }
  }
  return (library.refuses_silently ? call<refuse_silently>("") : call<refuse_by_name>("")).function;
}

struct Binding {
  std::string shown;
  CallInfo call;
  void* function = nullptr;
};

Binding* bind(const Entry& entry) {
  const std::string_view whole = entry.name;
  const Library* library = kLibraries.begin();
  while (whole.find(library->prefix) == whole.npos) ++library;
  std::string name(whole.substr(whole.find(library->prefix) + library->prefix.size()));
  if (name.ends_with("_64")) name.resize(name.size() - 3);

  auto* binding = new Binding{entry.name, {}, function_for(*library, name)};
  // The headers add this to the name that the caller wrote.
  if (const std::size_t at = whole.find("_v2"); at != whole.npos) binding->shown.erase(at, 3);
  binding->call = {binding->shown.c_str(), static_cast<int>(entry.version), whole.ends_with("64"),
                   &library->statuses};
  return binding;
}

}  // namespace
}  // namespace warpstep::libraries

void* warpstep_enter_library(Entry* entry, const void* /*caller*/) {
  namespace libraries = warpstep::libraries;
  // Threads that race here each make a binding, and any of them will do.
  const std::atomic_ref<const void*> cached(entry->binding);
  if (cached.load() == nullptr) cached.store(libraries::bind(*entry));
  const auto& binding = *static_cast<const libraries::Binding*>(cached.load());
  libraries::this_call() = binding.call;
  return binding.function;
}
