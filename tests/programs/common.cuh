// Helpers that keep the programs short, and their output small and repeatable.
#pragma once

#include <cstdio>
#include <cstdlib>
#include <vector>

#define CHECK(call) \
  do { if (int rc = (call)) { printf("line %d: error %d\n", __LINE__, rc); exit(1); } } while (0)

template <class T> T* allocate(size_t n) { T* d; CHECK(cudaMalloc(&d, n * sizeof(T))); return d; }

template <class T> T* upload(const std::vector<T>& v) {
  T* d = allocate<T>(v.size());
  CHECK(cudaMemcpy(d, v.data(), v.size() * sizeof(T), cudaMemcpyHostToDevice));
  return d;
}

template <class T> std::vector<T> take(T* d, size_t n) {  // copies back, then frees
  std::vector<T> v(n);
  CHECK(cudaGetLastError());
  CHECK(cudaMemcpy(v.data(), d, n * sizeof(T), cudaMemcpyDeviceToHost));
  CHECK(cudaFree(d));
  return v;
}

template <class T> unsigned fnv(const T* p, size_t n) {
  unsigned h = 2166136261u;
  for (size_t i = 0; i < n * sizeof(T); i++) h = (h ^ ((const unsigned char*)p)[i]) * 16777619u;
  return h;
}

inline unsigned rnd() {
  static unsigned s = 2463534242u;
  s ^= s << 13;
  s ^= s >> 17;
  return s ^= s << 5;
}
