// A shared mapping of a file in memory is registered and copied into. The file must get the data, and
// also what the host writes to the mapping after it is unregistered.
#include <sys/mman.h>
#include <unistd.h>

#include <cstdio>

constexpr size_t BYTES = 16384;

__global__ void fill(int* data) { data[threadIdx.x] = 100 + threadIdx.x; }

int word_in_file(int file, int index) {
  int word = -1;
  return pread(file, &word, sizeof word, index * sizeof word) == sizeof word ? word : -1;
}

int main() {
  const int file = memfd_create("results", 0);
  if (ftruncate(file, BYTES) != 0) return 1;
  int* mapped = static_cast<int*>(mmap(nullptr, BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0));
  int* device;
  cudaMalloc(&device, 64 * sizeof(int));
  printf("register: %d\n", cudaHostRegister(mapped, BYTES, cudaHostRegisterDefault));
  fill<<<1, 64>>>(device);
  cudaMemcpy(mapped, device, 64 * sizeof(int), cudaMemcpyDeviceToHost);
  printf("while registered, the file has %d\n", word_in_file(file, 7));
  printf("unregister: %d\n", cudaHostUnregister(mapped));
  mapped[100] = 55;
  munmap(mapped, BYTES);
  printf("afterwards, it has %d and %d\n", word_in_file(file, 7), word_in_file(file, 100));
  cudaFree(device);
}
