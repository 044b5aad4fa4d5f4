#pragma once

#include <chrono>
#include <cstdio>

template <class Work>
double seconds(Work work) {
  const auto start = std::chrono::steady_clock::now();
  work();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

// Returns the program's exit status.
inline int print_times(bool results_agree, double kernel_s, double native_s) {
  if (!results_agree) return std::puts("WRONG RESULT"), 1;
  std::printf("kernel_s=%.6f native_s=%.6f\n", kernel_s, native_s);
  return 0;
}
