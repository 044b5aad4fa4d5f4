// Hosts that take their time, watch the device in their own ways, or leave early. The first
// argument names one, and the second is a number of milliseconds.
#include <unistd.h>

#include <atomic>
#include <cassert>
#include <chrono>
#include <condition_variable>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <string>
#include <thread>

__global__ void take_ticket(int* tickets, int id) { tickets[1 + atomicAdd(tickets, 1)] = id; }
__global__ void expect_first(const int* tickets, int id) { assert(tickets[1] == id); }
__global__ void raise_flag(volatile int* flag) { *flag = 1; }
__global__ void raise_far_flag(volatile int** table) { *table[1000] = 1; }
__global__ void fill(int* values) { values[threadIdx.x] = 7; }

__global__ void await_flag(volatile int* flag) {
  while (*flag == 0) {
  }
}

__global__ void churn(unsigned* out, long trips) {
  unsigned x = 0;
  for (long i = 0; i < trips; ++i) x = x * 1664525u + (x >> 7) + 1;
  *out = x;
}

int* memory;
int* pinned;
cudaStream_t one, two;
std::chrono::milliseconds pause_time;

void take_tickets() {
  take_ticket<<<1, 1, 0, one>>>(memory, 1);
  std::this_thread::sleep_for(pause_time);
  take_ticket<<<1, 1, 0, two>>>(memory, 2);
  cudaStreamSynchronize(two);
}

void print_first_ticket() {
  int first = 0;
  take_tickets();
  cudaDeviceSynchronize();
  cudaMemcpy(&first, memory + 1, sizeof first, cudaMemcpyDeviceToHost);
  printf("first %d\n", first);
}

void count_queries() {
  int queries = 0;
  churn<<<1, 1, 0, one>>>(reinterpret_cast<unsigned*>(memory), 5'000'000);
  for (; cudaStreamQuery(one) == cudaErrorNotReady; ++queries) {
    std::this_thread::sleep_for(pause_time);
  }
  printf("%d queries\n", queries);
}

void watch_pinned() {
  while (*static_cast<volatile int*>(pinned) == 0) std::this_thread::sleep_for(pause_time);
}

/// The main thread waits for a kernel that only another thread can end.
void stop_after(void (*wait)()) {
  await_flag<<<1, 1, 0, one>>>(memory);
  std::thread stopper([wait] {
    wait();
    cudaMemsetAsync(memory, 1, sizeof(int), two);
  });
  cudaStreamSynchronize(one);
  stopper.join();
}

void wait_on_condition(bool has_limit) {
  std::mutex mutex;
  std::unique_lock<std::mutex> lock(mutex);
  std::condition_variable never;
  if (has_limit) never.wait_for(lock, pause_time, [] { return false; });
  if (!has_limit) never.wait(lock, [] { return false; });
}

void read_managed(bool waits) {
  int* managed = nullptr;
  cudaMallocManaged(&managed, 4096);
  fill<<<1, 32>>>(managed);
  if (waits) cudaDeviceSynchronize();
  managed[900] = 1;                              // beside
  const int seen = managed[900] + managed[901];  // also beside
  printf("%d %d\n", seen, managed[5]);           // host read
}

const std::map<std::string, void (*)()> kHosts = {
    {"tickets", print_first_ticket},
    {"tickets_beside_a_download",
     [] {
       cudaMemcpyAsync(pinned, memory + 9, sizeof(int), cudaMemcpyDeviceToHost, one);
       print_first_ticket();
     }},
    {"assumes_order",
     [] {
       take_tickets();
       expect_first<<<1, 1, 0, one>>>(memory, 1);
     }},
    {"queries", count_queries},
    {"watches_flag",
     [] {
       raise_flag<<<1, 1>>>(pinned);
       watch_pinned();
     }},
    {"watches_flag_in_a_table",
     [] {
       int* table[1001] = {};
       table[1000] = pinned;
       cudaMemcpy(memory, table, sizeof table, cudaMemcpyHostToDevice);
       raise_far_flag<<<1, 1>>>(reinterpret_cast<volatile int**>(memory));
       watch_pinned();
     }},
    {"watches_callback",
     [] {
       static std::atomic<bool> was_called;
       cudaLaunchHostFunc(
           one, [](void*) { was_called = true; }, nullptr);
       while (!was_called) std::this_thread::sleep_for(pause_time);
     }},
    {"stops_after_timed_wait", [] { stop_after([] { wait_on_condition(true); }); }},
    {"stops_after_input", [] { stop_after([] { getchar(); }); }},
    {"never_stops", [] { stop_after([] { wait_on_condition(false); }); }},
    {"host_race", [] { read_managed(false); }},
    {"no_host_race", [] { read_managed(true); }},
    {"quick_exit",
     [] {
       await_flag<<<1, 1>>>(memory);
       _exit(0);
     }},
    {"leaves_a_waiting_kernel",
     [] {
       await_flag<<<1, 1>>>(pinned);
       exit(0);
     }},
    {"unsupported",
     [] {
       cudaArrayMemoryRequirements needs;
       cudaArrayGetMemoryRequirements(&needs, nullptr, 0);
     }},
};

int main(int argc, char** argv) {
  pause_time = std::chrono::milliseconds(argc > 2 ? atoi(argv[2]) : 0);
  cudaMalloc(&memory, 1 << 14);
  cudaMemset(memory, 0, 1 << 14);
  cudaMallocHost(&pinned, sizeof(int));
  *pinned = 0;
  cudaStreamCreateWithFlags(&one, cudaStreamNonBlocking);
  cudaStreamCreateWithFlags(&two, cudaStreamNonBlocking);
  cudaDeviceSynchronize();
  kHosts.at(argv[1])();
  cudaDeviceSynchronize();
  cudaDeviceReset();
}
