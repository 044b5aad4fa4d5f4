// For programs that hold several cases, and check their own results.
#pragma once

#include <cstdio>
#include <cstdlib>
#include <map>
#include <string>

#define EXPECT(condition) \
  if (!(condition)) printf("line %d: %s\n", __LINE__, #condition), exit(1)
#define OK(call) EXPECT((call) == cudaSuccess)

inline std::map<std::string, void (*)()> cases;
// The second argument asks a case for the mistake on its line that is marked with the case's name.
inline bool errs;

#define CASE(name)                                   \
  void name();                                       \
  const bool name##_is_listed = cases[#name] = name; \
  void name()

int main(int argc, char** argv) {
  errs = argc > 2;
  cases.at(argv[1])();
}

template <class T> T* allocate(size_t count = 1) {
  T* memory;
  OK(cudaMalloc(&memory, count * sizeof(T)));
  OK(cudaMemset(memory, 0, count * sizeof(T)));
  return memory;
}

inline cudaStream_t new_stream() {
  cudaStream_t stream;
  OK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  return stream;
}
