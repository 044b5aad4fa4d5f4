#include "runtime_shim/service/python_settings.hpp"

#include <cstdlib>

namespace warpstep::service {
namespace {

std::string inherited(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

/// Numba's cache key does not tell a GPU from warpstep, and a GPU's entries hold no PTX.
std::string numba_cache() {
  if (const std::string own = inherited("NUMBA_CACHE_DIR"); !own.empty()) return own + "/warpstep";
  if (const std::string all = inherited("XDG_CACHE_HOME"); !all.empty()) {
    return all + "/warpstep/numba";
  }
  const std::string home = inherited("HOME");
  return home.empty() ? "" : home + "/.cache/warpstep/numba";
}

}  // namespace

std::vector<std::string> python_settings(const std::string& library_folder) {
  return {
      // This is part of CuPy's cache key, so cubins that it cached on a GPU are passed over.
      "CUPY_COMPILE_WITH_PTX=1",
      // Its prebuilt CUB kernels hold PTX for the newest architecture only.
      "CUPY_ACCELERATORS=",
      "NUMBA_CACHE_DIR=" + numba_cache(),
      // For source lines. Its cache key holds the flags too.
      "PYCUDA_DEFAULT_NVCC_FLAGS=" + inherited("PYCUDA_DEFAULT_NVCC_FLAGS") + " -lineinfo",
      "TRITON_LIBCUDA_PATH=" + library_folder,
  };
}

}  // namespace warpstep::service
