// For programs that print what API calls answer at their edges.
#pragma once

#include <cuda.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <initializer_list>

#ifndef PROBE_SECONDS
#define PROBE_SECONDS 0
#endif

#define TRY(call) (printf("%3d %s\n", int(call), #call), (void)cudaGetLastError())
#define SHOW(value) printf("    %s = %lld\n", #value, (long long)(value))

constexpr cudaMemLocation GPU = {cudaMemLocationTypeDevice, 0};
constexpr cudaMemLocation CPU = {cudaMemLocationTypeHost, 0};

// Each in a process of its own, so that it starts from a driver that nothing has touched.
inline int run_apart(std::initializer_list<void (*)()> parts) {
  setvbuf(stdout, nullptr, _IOLBF, 0);
  int failed = 0;
  for (auto part : parts) {
    int status = 0;
    if (fork() == 0) {
      alarm(PROBE_SECONDS);
      part();
      exit(0);
    }
    wait(&status);
    if (status != 0) printf("ended with status %#x\n", status), failed = 1;
  }
  return failed;
}
