// Which calls wait for earlier work. A host function holds a stream until the call under test has
// returned, or for half a second at most, so nothing can hang.
// faults on purpose
// no-G
#include <atomic>
#include <chrono>
#include <cstdio>
#include <functional>
#include <thread>

#define PROBE(held, call) probe(held, #held, #call, [&] { return call; })

using namespace std::chrono;

constexpr cudaMemLocation GPU = {cudaMemLocationTypeDevice, 0};

__device__ int symbol;
__global__ void step() {}
__global__ void fault(int* nowhere) { *nowhere = 1; }

std::atomic<bool> returned, gave_up;

void hold(void*) {
  for (auto end = steady_clock::now() + 500ms; !returned; std::this_thread::sleep_for(1ms)) {
    if (steady_clock::now() > end) { gave_up = true; return; }
  }
}

void probe(cudaStream_t held, const char* name, const char* what, std::function<cudaError_t()> call) {
  returned = gave_up = false;
  cudaLaunchHostFunc(held, hold, nullptr);
  step<<<1, 1, 0, held>>>();
  int status = call();
  bool waited = gave_up;
  returned = true;
  cudaDeviceSynchronize();
  cudaGetLastError();
  printf("%3d %-6s %s is busy: %s\n", status, waited ? "waits" : "passes", name, what);
}

int main() {
  setvbuf(stdout, nullptr, _IOLBF, 0);
  cudaStream_t legacy = 0, blocking, aside, doomed;
  cudaStreamCreate(&blocking);
  cudaStreamCreateWithFlags(&aside, cudaStreamNonBlocking);
  cudaStreamCreateWithFlags(&doomed, cudaStreamNonBlocking);
  int *device, *pinned, *managed, *spare, *spare_pinned, *pooled, host[4] = {};
  static char page[8192];
  cudaMalloc(&device, 256);
  cudaMalloc(&spare, 256);
  cudaMallocHost(&pinned, 256);
  cudaMallocHost(&spare_pinned, 256);
  cudaMallocManaged(&managed, 256);
  cudaMallocAsync(&pooled, 256, aside);
  cudaHostRegister(page, sizeof page, 0);
  cudaMemset(device, 0, 256);
  cudaMemset(managed, 0, 256);
  cudaMemcpy(device, device + 8, 4, cudaMemcpyDeviceToDevice);
  cudaMemcpyToSymbol(symbol, host, 4);
  step<<<1, 1>>>();
  cudaDeviceSynchronize();

  PROBE(legacy, cudaMemcpy(device, host, 4, cudaMemcpyHostToDevice));
  PROBE(legacy, cudaMemcpy(device, pinned, 4, cudaMemcpyHostToDevice));
  PROBE(legacy, cudaMemcpy(device, device + 8, 4, cudaMemcpyDeviceToDevice));
  PROBE(legacy, cudaMemcpy(device, managed, 4, cudaMemcpyDefault));
  PROBE(legacy, cudaMemcpy(managed, device, 4, cudaMemcpyDeviceToDevice));
  PROBE(legacy, cudaMemcpy(host, host + 2, 4, cudaMemcpyHostToHost));
  PROBE(legacy, cudaMemcpy(host, device, 0, cudaMemcpyDeviceToHost));
  PROBE(legacy, cudaMemcpyToSymbol(symbol, host, 4));
  PROBE(legacy, cudaMemset(device, 0, 4));
  PROBE(legacy, cudaMemset(pinned, 0, 4));
  PROBE(legacy, cudaMemset(managed, 0, 4));
  PROBE(aside, cudaMemcpyAsync(device, host, 4, cudaMemcpyHostToDevice, aside));
  PROBE(aside, cudaMemcpyAsync(host, device, 4, cudaMemcpyDeviceToHost, aside));
  PROBE(aside, cudaMemcpyAsync(pinned, pinned + 8, 4, cudaMemcpyHostToHost, aside));
  PROBE(aside, cudaMemcpyAsync(pinned, host, 4, cudaMemcpyHostToHost, aside));
  PROBE(aside, cudaMemcpyAsync(managed, host, 4, cudaMemcpyDefault, aside));
  PROBE(aside, cudaMemcpyAsync(managed, device, 4, cudaMemcpyDefault, aside));
  PROBE(aside, cudaMemPrefetchAsync(managed, 256, GPU, 0, aside));
  PROBE(aside, cudaMemcpy(host, device, 4, cudaMemcpyDeviceToHost));
  PROBE(aside, cudaFree(nullptr));
  PROBE(aside, cudaFree(spare));
  PROBE(aside, cudaFree(pooled));
  PROBE(aside, cudaFreeHost(spare_pinned));
  PROBE(aside, cudaHostUnregister(page));
  PROBE(aside, cudaDeviceSetLimit(cudaLimitStackSize, 2048));
  PROBE(legacy, cudaStreamQuery(blocking));
  PROBE(legacy, cudaStreamSynchronize(blocking));
  PROBE(legacy, cudaStreamQuery(cudaStreamPerThread));
  PROBE(blocking, cudaStreamQuery(legacy));
  PROBE(blocking, cudaStreamSynchronize(legacy));
  PROBE(blocking, cudaStreamSynchronize(cudaStreamPerThread));
  PROBE(doomed, cudaStreamDestroy(doomed));
  cudaSetDeviceFlags(cudaDeviceSyncMemops);
  PROBE(legacy, cudaMemset(device, 0, 4));
  PROBE(legacy, cudaMemcpy(device, device + 8, 4, cudaMemcpyDeviceToDevice));

  // After a fault, a stream callback still runs once and is told the error; a host function does not run.
  static std::atomic<int> told{-1}, ran{0};
  returned = false;
  cudaLaunchHostFunc(aside, hold, nullptr);
  fault<<<1, 1, 0, aside>>>(nullptr);
  cudaStreamAddCallback(aside, [](cudaStream_t, cudaError_t status, void*) { told = status; }, nullptr, 0);
  cudaLaunchHostFunc(aside, [](void*) { ran = 1; }, nullptr);
  returned = true;
  int status = cudaStreamSynchronize(aside);
  for (int i = 0; i < 200 && told < 0; i++) std::this_thread::sleep_for(10ms);
  printf("after a fault: stream %d, callback %d, host function %d\n", status, told.load(), ran.load());
}
