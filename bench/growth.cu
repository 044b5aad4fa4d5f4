// Usage: growth NAME COUNT PID
// Does one thing COUNT times. Prints the time, the device memory that it touched, and the peak
// memory of the process PID.
#include <cuda/ptx>
#include <fstream>
#include <map>
#include <string>

#include "device_array.h"

namespace {

constexpr int kBlock = 256;
size_t touched_bytes = 0;

__global__ void add_one(unsigned* total) { atomicAdd(total, 1); }

__global__ void count_in(unsigned* own, unsigned* total) { atomicAdd(total, *own = 1); }

__global__ void count_by(const unsigned* table, unsigned* total) { atomicAdd(total, *table + 1); }

__global__ void fill(unsigned* words) { words[blockIdx.x * size_t{kBlock} + threadIdx.x] = 1; }

__global__ void add_blocks(const unsigned* words, unsigned* total) {
  const int count =
      __syncthreads_count(!words || words[blockIdx.x * size_t{kBlock} + threadIdx.x] == 1);
  if (threadIdx.x == 0) atomicAdd(total, count);
}

/// The first word locks the second.
__global__ void count_under_lock(unsigned* words, unsigned* total) {
  while (atomicCAS(words, 0, 1) != 0) {
  }
  __threadfence();
  if (++words[1] == gridDim.x) *total = words[1];
  __threadfence();
  atomicExch(words, 0);
}

template <class T>
__device__ T* in_block(T* shared, unsigned rank) {
  return static_cast<T*>(__cluster_map_shared_rank(shared, rank));
}

/// The first block's producer copies each tile to both blocks, through a ring of two stages.
__global__ void __cluster_dims__(2) count_tiles(const uint4* tile, int count, unsigned* total) {
  namespace ptx = cuda::ptx;
  __shared__ uint4 stages[2];
  __shared__ uint64_t full[2], empty[2];
  const auto wait = [](uint64_t* barrier, int phase) {
    while (!ptx::mbarrier_try_wait_parity(ptx::sem_acquire, ptx::scope_cluster, barrier, phase % 2)) {
    }
  };
  if (threadIdx.x < 2) {
    ptx::mbarrier_init(&full[threadIdx.x], 1);
    ptx::mbarrier_init(&empty[threadIdx.x], 2);
    ptx::fence_proxy_async();
  }
  __cluster_barrier_arrive(), __cluster_barrier_wait();
  unsigned sum = 0;
  for (int step = 0; step < count; ++step) {
    const int stage = step % 2;
    if (threadIdx.x == 32) {
      wait(&empty[stage], step / 2 + 1);
      ptx::mbarrier_arrive_expect_tx(ptx::sem_release, ptx::scope_cta, ptx::space_shared,
                                     &full[stage], sizeof *tile);
      for (unsigned rank = 0; rank < 2 && blockIdx.x == 0; ++rank) {
        ptx::cp_async_bulk(ptx::space_cluster, ptx::space_global, in_block(&stages[stage], rank),
                           tile, sizeof *tile, in_block(&full[stage], rank));
      }
    } else if (threadIdx.x == 0) {
      wait(&full[stage], step / 2);
      sum += stages[stage].x + 1;
      for (unsigned rank = 0; rank < 2; ++rank) {
        ptx::mbarrier_arrive(ptx::sem_release, ptx::scope_cluster, ptx::space_cluster,
                             in_block(&empty[stage], rank));
      }
    }
  }
  if (threadIdx.x == 0 && blockIdx.x == 1) *total = sum;
  __cluster_barrier_arrive(), __cluster_barrier_wait();
}

// Each of these adds `count` to `*total`.

void threads(int count, unsigned* total) { add_blocks<<<count / kBlock, kBlock>>>(nullptr, total); }

void elements(int count, unsigned* total) {
  unsigned* words = nullptr;
  cudaMalloc(&words, touched_bytes = count * sizeof *words);
  fill<<<count / kBlock, kBlock>>>(words);
  add_blocks<<<count / kBlock, kBlock>>>(words, total);
  cudaFree(words);
}

void launches(int count, unsigned* total) {
  for (int i = 0; i < count; ++i) add_one<<<1, 1>>>(total);
}

void awaited_launches(int count, unsigned* total) {
  for (int i = 0; i < count; ++i) {
    add_one<<<1, 1>>>(total);
    cudaDeviceSynchronize();
  }
}

void brief_allocations(int count, unsigned* total) {
  for (int i = 0; i < count; ++i) {
    unsigned* word = nullptr;
    cudaMalloc(&word, 256);
    count_in<<<1, 1>>>(word, total);
    cudaFree(word);
  }
}

void sparse(int count, unsigned* total) {
  constexpr size_t kBytes = size_t{256} << 20;
  std::vector<unsigned*> arrays(count);
  for (unsigned*& array : arrays) {
    cudaMalloc(&array, kBytes);
    cudaMemset(array, 0, kBytes);
    count_in<<<1, 1>>>(array, total);
  }
  for (unsigned* array : arrays) cudaFree(array);
}

void managed_allocations(int count, unsigned* total) {
  std::vector<unsigned*> words(count);
  for (unsigned*& word : words) {
    cudaMallocManaged(&word, sizeof *word);
    count_in<<<1, 1>>>(word, total);
  }
  touched_bytes = count * size_t{4096};
  for (unsigned* word : words) cudaFree(word);
}

void allocations(int count, unsigned* total) {
  constexpr size_t kBytes = 4096;
  std::vector<void*> blocks(count);
  for (void*& block : blocks) {
    cudaMalloc(&block, kBytes);
    cudaMemset(block, 1, kBytes);
    add_one<<<1, 1>>>(total);
  }
  touched_bytes = count * kBytes;
  for (void* block : blocks) cudaFree(block);
}

void lock(int count, unsigned* total) {
  const DeviceArray words(std::vector<unsigned>(2));
  count_under_lock<<<count, 1>>>(words, total);
}

void pipeline(int count, unsigned* total) {
  const DeviceArray tile(std::vector<uint4>(1));
  count_tiles<<<2, 64>>>(tile, count, total);
}

void streams(int count, unsigned* total) {
  std::vector<cudaStream_t> all(count);
  cudaEvent_t previous = nullptr;
  cudaEventCreate(&previous);
  for (cudaStream_t& stream : all) {
    cudaStreamCreate(&stream);
    cudaStreamWaitEvent(stream, previous);
    add_one<<<1, 1, 0, stream>>>(total);
    cudaEventRecord(previous, stream);
  }
  for (cudaStream_t stream : all) cudaStreamDestroy(stream);
}

void blocking_streams(int count, unsigned* total) {
  for (int i = 0; i < count / 2; ++i) {
    cudaStream_t stream;
    cudaStreamCreate(&stream);
    add_one<<<1, 1, 0, stream>>>(total);
    cudaStreamDestroy(stream);
    add_one<<<1, 1>>>(total);
  }
}

void unordered_streams(int count, unsigned* total) {
  const DeviceArray table(std::vector<unsigned>(1));
  std::vector<cudaStream_t> all(count);
  for (cudaStream_t& stream : all) {
    cudaStreamCreate(&stream);
    count_by<<<1, 1, 0, stream>>>(table, total);
  }
  for (cudaStream_t stream : all) {
    cudaStreamSynchronize(stream);
    cudaStreamDestroy(stream);
  }
}

void brief_streams(int count, unsigned* total) {
  for (int i = 0; i < count; ++i) {
    cudaStream_t stream = nullptr;
    cudaStreamCreate(&stream);
    add_one<<<1, 1, 0, stream>>>(total);
    cudaStreamSynchronize(stream);
    cudaStreamDestroy(stream);
  }
}

void unordered_nodes(int count, unsigned* total) {
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t executable = nullptr;
  cudaGraphCreate(&graph, 0);
  void* arguments[] = {&total};
  const cudaKernelNodeParams launch{reinterpret_cast<void*>(add_one), 1, 1, 0, arguments};
  for (int i = 0; i < count; ++i) {
    cudaGraphNode_t node = nullptr;
    cudaGraphAddKernelNode(&node, graph, nullptr, 0, &launch);
  }
  cudaGraphInstantiate(&executable, graph);
  cudaGraphLaunch(executable, nullptr);
  cudaGraphExecDestroy(executable);
  cudaGraphDestroy(graph);
}

void graph_nodes(int count, unsigned* total) {
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t executable = nullptr;
  cudaStreamBeginCapture(cudaStreamPerThread, cudaStreamCaptureModeGlobal);
  for (int i = 0; i < count; ++i) add_one<<<1, 1, 0, cudaStreamPerThread>>>(total);
  cudaStreamEndCapture(cudaStreamPerThread, &graph);
  cudaGraphInstantiate(&executable, graph);
  cudaGraphLaunch(executable, nullptr);
  cudaGraphExecDestroy(executable);
  cudaGraphDestroy(graph);
}

double peak_bytes(const std::string& process) {
  std::ifstream status("/proc/" + process + "/status");
  double kibibytes = 0;
  for (std::string word; status >> word;) {
    if (word == "VmHWM:") status >> kibibytes;
  }
  return kibibytes * 1024;
}

}  // namespace

int main(int argc, char** argv) {
  const std::map<std::string, void (*)(int, unsigned*)> workloads = {
      {"threads", threads},
      {"elements", elements},
      {"lock", lock},
      {"pipeline", pipeline},
      {"launches", launches},
      {"allocations", allocations},
      {"streams", streams},
      {"nodes", graph_nodes},
      {"awaited-launches", awaited_launches},
      {"brief-allocations", brief_allocations},
      {"managed", managed_allocations},
      {"unordered-streams", unordered_streams},
      {"blocking-streams", blocking_streams},
      {"brief-streams", brief_streams},
      {"unordered-nodes", unordered_nodes},
      {"sparse", sparse}};
  if (argc != 4 || workloads.count(argv[1]) == 0) return std::puts("no such workload"), 2;
  const unsigned count = std::stoi(argv[2]);
  const DeviceArray total(std::vector<unsigned>(1));
  const double time = device_seconds([&] { workloads.at(argv[1])(count, total); });
  if (total.download()[0] != count) return std::puts("WRONG RESULT"), 1;
  std::printf("seconds=%g touched=%zu peak=%.0f\n", time, touched_bytes, peak_bytes(argv[3]));
}
