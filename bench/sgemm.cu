// A 1024-cubed cublasSgemm against OpenBLAS's own, each with its operands already in place.
#include <cblas.h>
#include <cublas_v2.h>

#include <algorithm>
#include <vector>

#include "timing.h"

constexpr int kSide = 1024;
constexpr size_t kBytes = sizeof(float) * kSide * kSide;

template <class Work>
double best_seconds(Work work) {
  double best = seconds(work);
  for (int i = 0; i < 9; ++i) best = std::min(best, seconds(work));
  return best;
}

int main() {
  std::vector<float> a(kSide * kSide), expected(a.size()), found(a.size());
  for (size_t i = 0; i < a.size(); ++i) a[i] = static_cast<float>(i * i / 3 % 7);
  const std::vector<float> b(a.rbegin(), a.rend());
  const double native_s = best_seconds([&] {
    cblas_sgemm(CblasColMajor, CblasNoTrans, CblasNoTrans, kSide, kSide, kSide, 1, a.data(), kSide,
                b.data(), kSide, 0, expected.data(), kSide);
  });

  cublasHandle_t handle = nullptr;
  float *left = nullptr, *right = nullptr, *product = nullptr;
  cublasCreate(&handle);
  for (float** matrix : {&left, &right, &product}) cudaMalloc(matrix, kBytes);
  cudaMemcpy(left, a.data(), kBytes, cudaMemcpyHostToDevice);
  cudaMemcpy(right, b.data(), kBytes, cudaMemcpyHostToDevice);
  const float one = 1, zero = 0;
  const double kernel_s = best_seconds([&] {
    cublasSgemm(handle, CUBLAS_OP_N, CUBLAS_OP_N, kSide, kSide, kSide, &one, left, kSide, right,
                kSide, &zero, product, kSide);
    cudaDeviceSynchronize();
  });
  cudaMemcpy(found.data(), product, kBytes, cudaMemcpyDeviceToHost);
  for (float* matrix : {left, right, product}) cudaFree(matrix);
  cublasDestroy(handle);
  return print_times(found == expected, kernel_s, native_s);
}
