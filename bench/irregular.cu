// Race-free kernels in the shapes that were slowest in real programs, each beside a plain
// one-thread loop. Usage: irregular NAME [WORK]
#include <cuda_fp8.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <map>
#include <string>

#include "device_array.h"

#define BOTH __host__ __device__ inline
#define THREAD int(blockIdx.x * blockDim.x + threadIdx.x)

static double work = 1, kernel_s = 0, native_s = 0;

static int scaled(double count, int multiple = 1) {
  return std::max(1, int(count * work / multiple)) * multiple;
}

template <class T>
std::vector<T> random_values(size_t count, unsigned below) {
  static uint64_t state = 1;
  std::vector<T> values(count);
  for (T& value : values) {
    state = state * 6364136223846793005u + 1442695040888963407u;
    value = T(unsigned(state >> 32) % below);
  }
  return values;
}

template <class Launches, class Loop>
void time_both(Launches launches, Loop loop) {
  kernel_s = device_seconds(launches);
  native_s = seconds(loop);
}

// match: lanes with one key find each other, and the first of them counts for all.
BOTH unsigned key_of(unsigned i) { return (i * 2654435761u) >> 27; }

__global__ void count_keys(unsigned* counts) {
  const unsigned key = key_of(THREAD), peers = __match_any_sync(~0u, key);
  if (int(threadIdx.x % 32) == __ffs(peers) - 1) atomicAdd(counts + key, __popc(peers));
}

bool match() {
  const int n = scaled(160 << 20, 256);
  std::vector<unsigned> counts(32);
  DeviceArray<unsigned> d_counts(counts);
  time_both([&] { count_keys<<<n / 256, 256>>>(d_counts); },
            [&] {
              for (int i = 0; i < n; ++i) ++counts[key_of(i)];
            });
  return d_counts.download() == counts;
}

// primes: 64-bit remainders, in loops that most lanes leave early.
BOTH unsigned power(uint64_t base, unsigned exponent, unsigned modulus) {
  uint64_t result = 1;
  for (; exponent; exponent /= 2, base = base * base % modulus)
    if (exponent % 2) result = result * base % modulus;
  return unsigned(result);
}

BOTH int bases_passed(unsigned odd) {
  int passed = 0;
  while (passed < 8 && power(2 + passed, odd - 1, odd) == 1) ++passed;
  return passed;
}

__global__ void test_all(const unsigned* in, int* out) {
  out[THREAD] = bases_passed(in[THREAD] | 17);
}

bool primes() {
  const int n = scaled(1 << 18, 256);
  std::vector<unsigned> in = random_values<unsigned>(n, 1u << 31);
  std::vector<int> out(n);
  DeviceArray<unsigned> d_in(in);
  DeviceArray<int> d_out(out);
  time_both([&] { test_all<<<n / 256, 256>>>(d_in, d_out); },
            [&] {
              for (int i = 0; i < n; ++i) out[i] = bases_passed(in[i] | 17);
            });
  return d_out.download() == out;
}

// matrices: each thread multiplies small matrices of doubles that lie in its local memory.
BOTH double trace_of_power(const double* matrix, int side, int steps) {
  double factor[64], product[64], row[8];
  for (int i = 0; i < side * side; ++i) factor[i] = product[i] = matrix[i] / 28;
  for (int step = 0; step < steps; ++step)
    for (int r = 0; r < side; ++r) {
      for (int c = 0; c < side; ++c) {
        double sum = 0;
        for (int k = 0; k < side; ++k) sum = fma(product[r * side + k], factor[k * side + c], sum);
        row[c] = sum;
      }
      for (int c = 0; c < side; ++c) product[r * side + c] = row[c];
    }
  double trace = 0;
  for (int i = 0; i < side; ++i) trace += product[i * side + i];
  return trace;
}

__global__ void trace_all(const double* in, double* out, int side, int steps) {
  out[THREAD] = trace_of_power(in + THREAD * 64, side, steps);
}

bool matrices() {
  const int n = scaled(1 << 13, 256), steps = 32;
  volatile int unknown_side = 8;
  const int side = unknown_side;
  std::vector<double> in = random_values<double>(n * 64, 8), out(n);
  DeviceArray<double> d_in(in), d_out(out);
  time_both([&] { trace_all<<<n / 256, 256>>>(d_in, d_out, side, steps); },
            [&] {
              for (int i = 0; i < n; ++i) out[i] = trace_of_power(&in[i * 64], side, steps);
            });
  return d_out.download() == out;
}

// heat: many launches of a five-point stencil in 16x16 blocks, so that a warp covers two rows.
BOTH float smoothed(const float* at, int width) {
  return (at[-1] + at[1] + at[-width] + at[width] + at[0]) * 0.2f;
}

__global__ void smooth(const float* in, float* out, int width) {
  const int x = THREAD, y = blockIdx.y * blockDim.y + threadIdx.y;
  if (x > 0 && y > 0 && x < width - 1 && y < width - 1)
    out[y * width + x] = smoothed(in + y * width + x, width);
}

bool heat() {
  const int width = 512, steps = scaled(256, 2);
  std::vector<float> a = random_values<float>(width * width, 100), b = a;
  DeviceArray<float> d_a(a), d_b(b);
  time_both(
      [&] {
        for (int step = 0; step < steps; ++step)
          smooth<<<dim3(width / 16, width / 16), dim3(16, 16)>>>(step % 2 ? d_b : d_a,
                                                                 step % 2 ? d_a : d_b, width);
      },
      [&] {
        for (int step = 0; step < steps; ++step, a.swap(b))
          for (int y = 1; y < width - 1; ++y)
            for (int x = 1; x < width - 1; ++x)
              b[y * width + x] = smoothed(&a[y * width + x], width);
      });
  return d_a.download() == a;
}

// rows: a thread for each row of a triangle of pairs, in blocks of one warp, summing in global
// memory.
struct Pair {
  float p, q;
  Pair(unsigned bits = 0) : p(bits % 4), q(bits / 4) {}
  bool operator==(const Pair& other) const { return p == other.p && q == other.q; }
};

BOTH void add_row(const Pair* matrix, const Pair* x, Pair* y, int row, int side) {
  for (int c = 0; c <= row; ++c) {
    const Pair &m = matrix[row * side + c], &v = x[c];
    y[row].p += m.p * v.p - m.q * v.q;
    y[row].q += m.p * v.q + m.q * v.p;
  }
}

__global__ void add_rows(const Pair* matrix, const Pair* x, Pair* y, int side) {
  add_row(matrix, x, y, THREAD, side);
}

bool rows() {
  const int side = 480, rounds = scaled(440);
  std::vector<Pair> matrix = random_values<Pair>(side * side, 16),
                    x = random_values<Pair>(side, 16), y(side);
  DeviceArray<Pair> d_matrix(matrix), d_x(x), d_y(y);
  time_both(
      [&] {
        for (int round = 0; round < rounds; ++round)
          add_rows<<<side / 32, 32>>>(d_matrix, d_x, d_y, side);
      },
      [&] {
        for (int round = 0; round < rounds; ++round)
          for (int row = 0; row < side; ++row)
            add_row(matrix.data(), x.data(), y.data(), row, side);
      });
  return d_y.download() == y;
}

// quantize: floats are scaled and narrowed to 8-bit floats, one value a thread.
BOTH unsigned char narrowed(float value) {
  return __nv_cvt_float_to_fp8(value / 300, __NV_SATFINITE, __NV_E4M3);
}

__global__ void narrow_all(const float* in, unsigned char* out) {
  out[THREAD] = narrowed(in[THREAD]);
}

bool quantize() {
  const int n = scaled(1 << 23, 256);
  std::vector<float> in = random_values<float>(n, 100000);
  std::vector<unsigned char> out(n);
  DeviceArray<float> d_in(in);
  DeviceArray<unsigned char> d_out(out);
  time_both([&] { narrow_all<<<n / 256, 256>>>(d_in, d_out); },
            [&] {
              for (int i = 0; i < n; ++i) out[i] = narrowed(in[i]);
            });
  return d_out.download() == out;
}

int main(int argc, char** argv) {
  const std::map<std::string, bool (*)()> workloads = {
      {"match", match}, {"primes", primes}, {"matrices", matrices},
      {"heat", heat},   {"rows", rows},     {"quantize", quantize}};
  if (argc < 2 || workloads.count(argv[1]) == 0) return std::puts("no such workload"), 2;
  if (argc > 2) work = std::stod(argv[2]);
  const bool results_agree = workloads.at(argv[1])();
  return print_times(results_agree, kernel_s, native_s);
}
