// Usage: features NAME
// Kernels that each lean on one feature of the GPU, and for each a plain loop that does its job.
// The inputs are chosen so that both give the same bits.
#include <cuda_fp16.h>
#include <mma.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <string>

#include "device_array.h"

namespace {

constexpr int kBlock = 256;

template <class T>
std::vector<T> small_integers(size_t count, int limit = 8) {
  static unsigned state = 1;
  std::vector<T> values(count);
  for (T& value : values) value = T(int(((state = state * 1664525u + 1013904223u) >> 8) % limit));
  return values;
}

template <class To, class From>
std::vector<To> converted(const std::vector<From>& values) {
  return {values.begin(), values.end()};
}

// `launch` and `loop` each fill the array that they are given.
template <class T, class Launch, class Loop>
int compare(size_t count, Launch launch, Loop loop) {
  std::vector<T> expected(count);
  const DeviceArray out(expected);
  const double kernel_s = device_seconds([&] { launch(out); });
  const double native_s = seconds([&] { loop(expected.data()); });
  return print_times(out.download() == expected, kernel_s, native_s);
}

__device__ int thread_index() { return blockIdx.x * blockDim.x + threadIdx.x; }

// Tensor cores

constexpr int kSide = 512;

template <class T>
void multiply(const std::vector<T>& a, const std::vector<T>& b, T* out) {
  for (int row = 0; row < kSide; ++row)
    for (int k = 0; k < kSide; ++k)
      for (int col = 0; col < kSide; ++col)
        out[row * kSide + col] += a[row * kSide + k] * b[k * kSide + col];
}

// Each warp computes one tile.
template <class In, class Sum, int Tile, int Depth>
__global__ void wmma_product(const In* a, const In* b, Sum* out) {
  using namespace nvcuda::wmma;
  const int warp = thread_index() / 32;
  const int row = warp / (kSide / Tile) * Tile, col = warp % (kSide / Tile) * Tile;
  fragment<matrix_a, Tile, Tile, Depth, In, row_major> left;
  fragment<matrix_b, Tile, Tile, Depth, In, row_major> right;
  fragment<accumulator, Tile, Tile, Depth, Sum> sums;
  fill_fragment(sums, 0);
  for (int k = 0; k < kSide; k += Depth) {
    load_matrix_sync(left, a + row * kSide + k, kSide);
    load_matrix_sync(right, b + k * kSide + col, kSide);
    mma_sync(sums, left, right, sums);
  }
  store_matrix_sync(out + row * kSide + col, sums, kSide, mem_row_major);
}

template <class In, class Sum, int Tile, int Depth>
int tensor_cores() {
  const auto a = small_integers<Sum>(kSide * kSide), b = small_integers<Sum>(kSide * kSide);
  const DeviceArray left(converted<In>(a)), right(converted<In>(b));
  constexpr int kBlocks = (kSide / Tile) * (kSide / Tile) * 32 / kBlock;
  return compare<Sum>(
      a.size(),
      [&](Sum* out) { wmma_product<In, Sum, Tile, Depth><<<kBlocks, kBlock>>>(left, right, out); },
      [&](Sum* out) { multiply(a, b, out); });
}

// Half precision: a filter over two channels. The plain loop uses floats.

constexpr int kTaps = 32;

__global__ void half_filter(const half2* signal, const half2* taps, float* out) {
  const int i = thread_index();
  half2 sum = __float2half2_rn(0);
  for (int k = 0; k < kTaps; ++k) sum = __hfma2(signal[i + k], taps[k], sum);
  reinterpret_cast<float2*>(out)[i] = __half22float2(sum);
}

int half_precision() {
  constexpr int kCount = 1 << 20;
  const auto signal = small_integers<float>(2 * (kCount + kTaps));
  const auto taps = small_integers<float>(2 * kTaps);
  const DeviceArray x(converted<half>(signal)), w(converted<half>(taps));
  const auto pairs = [](half* halves) { return reinterpret_cast<half2*>(halves); };
  return compare<float>(
      2 * kCount,
      [&](float* out) { half_filter<<<kCount / kBlock, kBlock>>>(pairs(x), pairs(w), out); },
      [&](float* out) {
        for (int i = 0; i < 2 * kCount; ++i) {
          float sum = 0;
          for (int k = 0; k < kTaps; ++k)
            sum = std::fma(signal[i + 2 * k], taps[2 * k + i % 2], sum);
          out[i] = sum;
        }
      });
}

// Double precision: the potential of each body among all others.

constexpr int kBodies = 4096;

__host__ __device__ double potential(const double* x, const double* y, int i) {
  double sum = 0;
  for (int j = 0; j < kBodies; ++j) {
    const double dx = x[j] - x[i], dy = y[j] - y[i];
    sum += 1 / sqrt(fma(dx, dx, fma(dy, dy, 0.25)));
  }
  return sum;
}

__global__ void potentials(const double* x, const double* y, double* out) {
  out[thread_index()] = potential(x, y, thread_index());
}

int double_precision() {
  const auto x = small_integers<double>(kBodies, 1000), y = small_integers<double>(kBodies, 1000);
  const DeviceArray device_x(x), device_y(y);
  return compare<double>(
      kBodies,
      [&](double* out) { potentials<<<kBodies / kBlock, kBlock>>>(device_x, device_y, out); },
      [&](double* out) {
        for (int i = 0; i < kBodies; ++i) out[i] = potential(x.data(), y.data(), i);
      });
}

// Shuffles: each warp sorts its 32 keys, and then sums them up from the left.

__global__ void sort_and_scan(const int* keys, int* out) {
  const int lane = threadIdx.x % 32;
  int key = keys[thread_index()];
  for (int run = 2; run <= 32; run *= 2) {
    for (int gap = run / 2; gap > 0; gap /= 2) {
      const int other = __shfl_xor_sync(~0u, key, gap);
      key = ((lane & run) == 0) == ((lane & gap) == 0) ? min(key, other) : max(key, other);
    }
  }
  for (int gap = 1; gap < 32; gap *= 2) {
    const int before = __shfl_up_sync(~0u, key, gap);
    if (lane >= gap) key += before;
  }
  out[thread_index()] = key;
}

int shuffles() {
  constexpr int kCount = 1 << 22;
  const auto keys = small_integers<int>(kCount, 1 << 20);
  const DeviceArray device_keys(keys);
  return compare<int>(
      kCount, [&](int* out) { sort_and_scan<<<kCount / kBlock, kBlock>>>(device_keys, out); },
      [&](int* out) {
        for (int* group = out; group < out + kCount; group += 32) {
          std::copy_n(&keys[group - out], 32, group);
          std::sort(group, group + 32);
          for (int i = 1; i < 32; ++i) group[i] += group[i - 1];
        }
      });
}

// Calls: direct, through a pointer that differs between lanes, and recursive.

#define CALLED __host__ __device__ __attribute__((noinline))

CALLED unsigned scramble(unsigned x) { return (x ^ x >> 15) * 0x2c1b3c6du; }
CALLED unsigned rotate(unsigned x) { return (x << 7 | x >> 25) + 1; }
CALLED unsigned tree(unsigned x, int depth) {
  return depth == 0 ? scramble(x) : tree(x + 1, depth - 1) * 3 ^ tree(x * 5, depth - 1);
}

__host__ __device__ unsigned call_often(unsigned x) {
  unsigned (*volatile chosen)(unsigned) = x % 2 == 0 ? scramble : rotate;
  for (int i = 0; i < 16; ++i) x = chosen(rotate(scramble(x)));
  return tree(x, 3);
}

__global__ void call_from_each_thread(unsigned* out) {
  out[thread_index()] = call_often(thread_index());
}

int calls() {
  constexpr int kCount = 1 << 19;
  return compare<unsigned>(
      kCount, [](unsigned* out) { call_from_each_thread<<<kCount / kBlock, kBlock>>>(out); },
      [](unsigned* out) {
        for (int i = 0; i < kCount; ++i) out[i] = call_often(i);
      });
}

// Textures: an image at four times its size, by bilinear filtering.

constexpr int kLarge = 4 * kSide;

__global__ void enlarge(cudaTextureObject_t image, float* out) {
  const int i = thread_index();
  out[i] = tex2D<float>(image, i % kLarge * 0.25f + 0.5f, i / kLarge * 0.25f + 0.5f);
}

int textures() {
  const auto image = small_integers<float>(kSide * kSide, 256);
  const DeviceArray texels(image);
  cudaResourceDesc resource{cudaResourceTypePitch2D};
  resource.res.pitch2D = {static_cast<float*>(texels), cudaCreateChannelDesc<float>(), kSide, kSide,
                          kSide * sizeof(float)};
  const cudaTextureDesc sampler{{cudaAddressModeClamp, cudaAddressModeClamp}, cudaFilterModeLinear};
  cudaTextureObject_t texture = 0;
  cudaCreateTextureObject(&texture, &resource, &sampler, nullptr);
  const auto texel = [&](int x, int y) {
    return image[std::min(y, kSide - 1) * kSide + std::min(x, kSide - 1)];
  };
  const int status = compare<float>(
      kLarge * kLarge,
      [&](float* out) { enlarge<<<kLarge * kLarge / kBlock, kBlock>>>(texture, out); },
      [&](float* out) {
        for (int i = 0; i < kLarge * kLarge; ++i) {
          const int x = i % kLarge / 4, y = i / kLarge / 4;
          const float s = i % 4 * 0.25f, t = i / kLarge % 4 * 0.25f;
          out[i] = (1 - t) * ((1 - s) * texel(x, y) + s * texel(x + 1, y)) +
                   t * ((1 - s) * texel(x, y + 1) + s * texel(x + 1, y + 1));
        }
      });
  cudaDestroyTextureObject(texture);
  return status;
}

}  // namespace

int main(int argc, char** argv) {
  const std::map<std::string, int (*)()> workloads = {
      {"wmma-f16", tensor_cores<half, float, 16, 16>},
      {"wmma-s8", tensor_cores<signed char, int, 16, 16>},
      {"wmma-f64", tensor_cores<double, double, 8, 4>},
      {"half", half_precision},
      {"double", double_precision},
      {"shuffle", shuffles},
      {"calls", calls},
      {"texture", textures}};
  const auto found = workloads.find(argc > 1 ? argv[1] : "");
  return found == workloads.end() ? std::puts("no such workload"), 2 : found->second();
}
