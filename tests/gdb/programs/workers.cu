// Launches from other processes than the first. The argument says how they are made.
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <string>

__global__ void mark(int* out, int worker) {
  const int value = worker * 100 + threadIdx.x;
  out[threadIdx.x] = value;  // @mark
}

int work(int worker) {
  int* out = nullptr;
  int last = 0;
  cudaMalloc(&out, 32 * sizeof(int));
  mark<<<1, 32>>>(out, worker);  // @launch
  cudaMemcpy(&last, out + 31, sizeof last, cudaMemcpyDeviceToHost);
  cudaFree(out);  // @worked
  return last == worker * 100 + 31 ? 0 : 1;
}

int main(int argc, char** argv) {
  const std::string how = argv[1];
  if (how == "alone") return work(atoi(argv[2]));
  if (how == "one") return fork() == 0 ? work(1) : wait(nullptr) < 0;
  int failures = 0;
  if (how == "exec") failures = work(0) + system((std::string(argv[0]) + " alone 1").c_str());
  for (int worker = 1; how == "fork" && worker <= 3; ++worker) {
    if (fork() == 0) return work(worker);
  }
  for (int status = 0; wait(&status) > 0;) failures += status != 0;
  printf("%d failures\n", failures);  // @joined
  return work(9);
}
