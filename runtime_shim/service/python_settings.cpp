#include "runtime_shim/service/python_settings.hpp"

#include <pwd.h>
#include <unistd.h>

#include <cstdlib>

namespace warpstep::service {
namespace {

std::string inherited(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

/// What is built under warpstep differs from a GPU's builds, and what is tuned is tuned for the
/// interpreter, but the clients' cache keys cannot tell.
std::string cache_for(const std::string& client) {
  const std::string all = inherited("XDG_CACHE_HOME");
  if (!all.empty()) return all + "/warpstep/" + client;
  const char* home = std::getenv("HOME");
  const passwd* user = home == nullptr ? getpwuid(getuid()) : nullptr;
  return (user != nullptr ? user->pw_dir : inherited("HOME")) + "/.cache/warpstep/" + client;
}

std::string numba_cache() {
  const std::string own = inherited("NUMBA_CACHE_DIR");
  return own.empty() ? cache_for("numba") : own + "/warpstep";
}

}  // namespace

std::vector<std::string> python_settings(const Options& options) {
  const std::string path = inherited("PYTHONPATH");
  // Switching between gdb and the other verbs would otherwise rebuild each extension.
  const char* extensions = options.debuggable ? "torch-extensions-debug" : "torch-extensions";
  return {
      "PYTHONPATH=" + library_folder() + "/python" + (path.empty() ? "" : ":" + path),
      options.is_checked ? "WARPSTEP_CHECKED=1" : "WARPSTEP_CHECKED=",
      "TORCH_EXTENSIONS_DIR=" + cache_for(extensions),
      "TORCHINDUCTOR_CACHE_DIR=" + cache_for("inductor"),
      "TRITON_CACHE_DIR=" + cache_for("triton"),
      "CUPY_CACHE_DIR=" + cache_for("cupy"),
      "PYCUDA_CACHE_DIR=" + cache_for("pycuda"),
      // This is part of CuPy's cache key, so cubins that it cached on a GPU are passed over.
      "CUPY_COMPILE_WITH_PTX=1",
      // Its prebuilt CUB kernels hold PTX for the newest architecture only.
      "CUPY_ACCELERATORS=",
      "NUMBA_CACHE_DIR=" + numba_cache(),
      // For source lines. Its cache key holds the flags too.
      "PYCUDA_DEFAULT_NVCC_FLAGS=" + inherited("PYCUDA_DEFAULT_NVCC_FLAGS") + " -lineinfo",
      "TRITON_LIBCUDA_PATH=" + library_folder(),
  };
}

}  // namespace warpstep::service
