#pragma once

#include <cstdio>
#include <cstdlib>
#include <ctime>

template <class Work>
double seconds(Work work, clockid_t clock = CLOCK_MONOTONIC) {
  const auto now = [clock] {
    timespec time{};
    clock_gettime(clock, &time);
    return time.tv_sec + 1e-9 * time.tv_nsec;
  };
  const double start = now();
  work();
  return now() - start;
}

// With DEVICE_PID set, the CPU time of that process, which a busy machine disturbs less.
inline clockid_t device_clock() {
  clockid_t clock = CLOCK_MONOTONIC;
  if (const char* pid = std::getenv("DEVICE_PID")) clock_getcpuclockid(std::atoi(pid), &clock);
  return clock;
}

// Returns the program's exit status.
inline int print_times(bool results_agree, double kernel_s, double native_s) {
  if (!results_agree) return std::puts("WRONG RESULT"), 1;
  std::printf("kernel_s=%.6f native_s=%.6f\n", kernel_s, native_s);
  return 0;
}
