// Access patterns for the checkers' memory. Usage: shadow PATTERN ELEMENT_BYTES MEBIBYTES
//
// Two arrays have that many mebibytes between them, and each pattern touches all of both. The host
// waits only at the end, so the checkers can forget nothing.
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <string>

constexpr unsigned kWidth = 1024;
constexpr unsigned kThreads = 256;
constexpr unsigned kTile = 16;

__device__ uint4 operator+(uint4 a, uint4 b) { return {a.x + b.x, a.y + b.y, a.z + b.z, a.w + b.w}; }

__device__ unsigned thread() { return blockIdx.x * kThreads + threadIdx.x; }

/// A permutation of the numbers below `count` that looks random.
__device__ unsigned shuffled(unsigned i, unsigned count, unsigned salt) {
  const unsigned bits = 32 - __clz(count - 1);
  const unsigned mask = (1u << bits) - 1;
  do {
    for (int round = 0; round < 3; ++round) {
      i = (i * 0x9e3779b1 + salt) & mask;
      i ^= i >> bits / 2;
    }
  } while (i >= count);
  return i;
}

/// The thread's place in a picture that blocks cover with square tiles.
__device__ uint2 pixel() {
  return {blockIdx.x % (kWidth / kTile) * kTile + threadIdx.x % kTile,
          blockIdx.x / (kWidth / kTile) * kTile + threadIdx.x / kTile};
}

template <class T>
__global__ void neighbours(T* a, const T* b, unsigned) {
  const unsigned i = thread();
  a[i] = a[i] + b[i] + b[i ^ 1];
}

template <class T>
__global__ void strided(T* a, const T* b, unsigned count) {
  const unsigned i = thread() % (count / 4) * 4 + thread() / (count / 4);
  a[i] = a[i] + b[i];
}

template <class T>
__global__ void transposed(T* a, const T* b, unsigned count) {
  const auto [x, y] = pixel();
  a[x * (count / kWidth) + y] = b[y * kWidth + x];
}

template <class T>
__global__ void stencil(T* a, const T* b, unsigned count) {
  const auto [x, y] = pixel();
  T sum{};
  for (unsigned row = max(y, 1) - 1; row <= min(y + 1, count / kWidth - 1); ++row) {
    for (unsigned column = max(x, 1) - 1; column <= min(x + 1, kWidth - 1); ++column) {
      sum = sum + b[row * kWidth + column];
    }
  }
  a[y * kWidth + x] = sum;
}

template <class T>
__global__ void gathered(T* a, const T* b, unsigned count) {
  T sum{};
  for (unsigned salt = 0; salt < 3; ++salt) sum = sum + b[shuffled(thread(), count, salt)];
  a[thread()] = sum;
}

template <class T>
__global__ void scattered(T* a, const T* b, unsigned count) {
  const unsigned i = shuffled(thread(), count, 0);
  a[i] = a[i] + b[shuffled(thread(), count, 1)];
}

template <class T>
int run(const std::string& pattern, size_t bytes) {
  const auto kernel = pattern == "neighbours"   ? neighbours<T>
                      : pattern == "strided"    ? strided<T>
                      : pattern == "transposed" ? transposed<T>
                      : pattern == "stencil"    ? stencil<T>
                      : pattern == "gathered"   ? gathered<T>
                      : pattern == "scattered"  ? scattered<T>
                                                : nullptr;
  if (kernel == nullptr) return std::printf("no pattern named '%s'\n", pattern.c_str()), 2;
  const unsigned count = bytes / sizeof(T);
  T* arrays[2];
  for (T*& array : arrays) {
    cudaMalloc(&array, bytes);
    cudaMemset(array, 1, bytes);
  }
  kernel<<<count / kThreads, kThreads>>>(arrays[0], arrays[1], count);
  kernel<<<count / kThreads, kThreads>>>(arrays[1], arrays[0], count);
  const cudaError_t status = cudaDeviceSynchronize();
  for (T* array : arrays) cudaFree(array);
  return status != cudaSuccess;
}

int main(int argc, char** argv) {
  if (argc != 4) return std::puts("usage: shadow PATTERN ELEMENT_BYTES MEBIBYTES"), 2;
  const size_t bytes = std::strtoull(argv[3], nullptr, 10) << 19;
  switch (std::atoi(argv[2])) {
    case 1:
      return run<uint8_t>(argv[1], bytes);
    case 2:
      return run<uint16_t>(argv[1], bytes);
    case 4:
      return run<float>(argv[1], bytes);
    case 8:
      return run<double>(argv[1], bytes);
    case 16:
      return run<uint4>(argv[1], bytes);
    default:
      return std::puts("elements have 1, 2, 4, 8 or 16 bytes"), 2;
  }
}
