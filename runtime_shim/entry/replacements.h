// The libraries that a program gets from warpstep in place of NVIDIA's.
#pragma once

#include <stddef.h>
#include <string.h>

// NOLINTBEGIN(modernize-use-nullptr): the audit library, which is C, includes this too.
/// The soname of ours that stands for a file's name, or null.
static inline const char* replacement_for(const char* name) {
  // A name with no version gets the first that fits. The runtime has no such default, since its
  // versions lay out their structures differently.
  static const char* const sonames[] = {
      "libcuda.so.1",    "libcudart.so.13",   "libcudart.so.12",   "libcublas.so.13",
      "libcublas.so.12", "libcublasLt.so.13", "libcublasLt.so.12", "libcufft.so.12",
      "libcufft.so.11",  "libcurand.so.10",   "libcusparse.so.12", "libcupti.so.13",
      "libcupti.so.12",  "libnvidia-ml.so.1"};
  if (strcmp(name, "libcudart.so") == 0) return NULL;
  for (size_t i = 0; i < sizeof sonames / sizeof sonames[0]; ++i) {
    const char* ours = sonames[i];
    const size_t stem = (size_t)(strrchr(ours, '.') - ours);
    if (strncmp(name, ours, stem) != 0) continue;
    // The files of the driver's libraries, which are at .so.1, are named after its release.
    const size_t length = strcmp(ours + stem, ".1") == 0 ? stem : strlen(ours);
    if (name[stem] == '\0' || strncmp(name, ours, length) == 0) return ours;
  }
  return NULL;
}
// NOLINTEND(modernize-use-nullptr)
