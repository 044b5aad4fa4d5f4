// Lets one program hold many bugs, each with its fix: `PROGRAM NAME [fixed]`.
//
// A case starts at a comment `// case NAME: KIND [-G|-O] [+CHECK] [| TEXT]`, where TEXT is part of
// the message of its one finding. A next line `// fix: TEXT` gives part of the advice, and the lines
// that the finding must name end in `// here`. A case of kind `none` is correct as it stands. One
// with -G or -O shows only in the debug or the optimised build, and one with +CHECK only with that.
#pragma once

#include <cstdio>
#include <cstring>

struct Case {
  const char* name;
  void (*broken)();
  void (*fixed)();
  Case* next;

  static inline Case* first = nullptr;
  Case(const char* its_name, void (*its_broken)(), void (*its_fixed)())
      : name(its_name), broken(its_broken), fixed(its_fixed), next(first) {
    first = this;
  }
};

#define CASE(name)                                              \
  template <bool Fixed>                                         \
  void run_##name();                                            \
  Case case_##name(#name, run_##name<false>, run_##name<true>); \
  template <bool Fixed>                                         \
  void run_##name()

/// A case that is one kernel, which gets 1024 zeros and 1024 uninitialised integers.
#define KERNEL_CASE(name, blocks, threads)                  \
  template <bool Fixed>                                     \
  __global__ void name(int* data, int* fresh);              \
  CASE(name) { name<Fixed><<<blocks, threads>>>(zeros(), allocate()); } \
  template <bool Fixed>                                     \
  __global__ void name(int* data, int* fresh)

constexpr int kCount = 1024;
constexpr int kBytes = kCount * sizeof(int);
constexpr unsigned kAll = 0xffffffff;

inline int* buffers[16];
inline int buffer_count = 0;

/// Freed when the case is over.
inline int* allocate(size_t bytes = kBytes) {
  cudaMalloc(&buffers[buffer_count], bytes);
  return buffers[buffer_count++];
}

inline int* zeros(size_t bytes = kBytes) {
  int* buffer = allocate(bytes);
  cudaMemset(buffer, 0, bytes);
  cudaDeviceSynchronize();
  return buffer;
}

inline cudaStream_t new_stream() {
  cudaStream_t stream;
  cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
  return stream;
}

/// What `later` gets from now on comes after what `earlier` has.
inline void order(cudaStream_t earlier, cudaStream_t later) {
  cudaEvent_t event;
  cudaEventCreate(&event);
  cudaEventRecord(event, earlier);
  cudaStreamWaitEvent(later, event);
}

int main(int count, char** arguments) {
  for (Case* each = Case::first; each != nullptr && count > 1; each = each->next) {
    if (strcmp(each->name, arguments[1]) != 0) continue;
    (count > 2 ? each->fixed : each->broken)();
    const cudaError_t status = cudaDeviceSynchronize();
    while (buffer_count > 0) cudaFree(buffers[--buffer_count]);
    return status != cudaSuccess;
  }
  return 2;
}
