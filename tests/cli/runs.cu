// Failures that no single launch repeats. Each argument names one.
#include <cstdio>
#include <string>

__global__ void produce(int* out, int value) { out[threadIdx.x] = value; }  // produce

__global__ void consume(int* out, const int* in) {
  out[threadIdx.x] = in[threadIdx.x] + 1;  // consume
}

__global__ void tell(int* const* table) { printf("told %d\n", *table[0]); }

__global__ void handshake(volatile int* flags) {
  for (int round = 1; round <= 2; ++round) {
    flags[1] = round;
    while (flags[0] != 10 * round) {
    }
  }
  printf("shaken %d\n", flags[0]);
}

__global__ void count(volatile int* counts) {
  for (int round = 0; round < 3; ++round) {
    counts[0] = counts[0] + 1;
    atomicAdd_system(const_cast<int*>(counts + 1), 2);
  }
  printf("counted %d %d\n", counts[0], counts[1]);
}

__global__ void overrun(int* out) { out[32] = 1; }

int main(int argc, char** argv) {
  int *first, *second, *secret, *managed, **table;
  for (int** each : {&first, &second, &secret}) cudaMalloc(each, 32 * sizeof(int));
  cudaMalloc(&table, sizeof first);
  cudaMallocManaged(&managed, 32 * sizeof(int));
  // It is put together here, so that the source in a capture does not hold it.
  const std::string text = std::string("top") + "secret";
  cudaMemcpy(secret, text.data(), text.size(), cudaMemcpyHostToDevice);
  cudaStream_t one, other;
  for (cudaStream_t* each : {&one, &other}) cudaStreamCreateWithFlags(each, cudaStreamNonBlocking);
  cudaMemset(first, 0, 32 * sizeof(int));
  cudaDeviceSynchronize();

  for (int index = 1; index < argc; ++index) {
    const std::string name = argv[index];
    if (name == "streams") {
      produce<<<1, 32, 0, one>>>(first, 1);
      consume<<<1, 32, 0, other>>>(second, first);
    } else if (name == "copy") {
      produce<<<1, 32, 0, one>>>(first, 1);
      cudaMemcpyAsync(second, first, 32 * sizeof(int), cudaMemcpyDeviceToDevice, other);
    } else if (name == "host") {
      produce<<<1, 32>>>(managed, 1);
      printf("%d\n", managed[0] / 2);
    } else if (name == "freed") {
      int* gone;
      cudaMallocAsync(&gone, 32 * sizeof(int), one);
      cudaFreeAsync(gone, one);
      produce<<<1, 32, 0, one>>>(gone, 1);
    } else if (name == "leak") {
      produce<<<1, 32>>>(first, 1);
      first = nullptr;
    } else if (name == "managed") {
      cudaMemcpy(table, &managed, sizeof managed, cudaMemcpyHostToDevice);
      for (int value : {3, 4}) {
        *managed = value;
        tell<<<1, 1>>>(table);
        cudaDeviceSynchronize();
      }
    } else if (name == "handshake") {
      volatile int* flags;
      cudaMallocHost(const_cast<int**>(&flags), 2 * sizeof(int));
      flags[0] = flags[1] = 0;
      handshake<<<1, 1>>>(flags);
      for (int round = 1; round <= 2; ++round) {
        while (flags[1] != round) {
        }
        flags[0] = 10 * round;
      }
      cudaDeviceSynchronize();
      cudaFreeHost(const_cast<int*>(flags));
    } else if (name == "count") {
      managed[0] = managed[1] = 0;
      count<<<1, 1>>>(managed);
    } else if (name == "overrun") {
      overrun<<<1, 1>>>(first);
    }
    cudaDeviceSynchronize();
  }
  for (void* each : {first, second, secret, managed}) cudaFree(each);
  cudaFree(table);
}
