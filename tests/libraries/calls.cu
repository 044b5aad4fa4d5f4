// Uses and misuses of the libraries, one for each name on the command line. It declares what it
// calls, so that it needs neither their headers nor their files.
#include <cstdio>
#include <cstring>
#include <thread>
#include <vector>

extern "C" {
int cublasCreate_v2(void**);
int cublasDestroy_v2(void*);
int cublasSetStream_v2(void*, cudaStream_t);
int cublasSetWorkspace_v2(void*, void*, size_t);
int cublasSetPointerMode_v2(void*, int);
int cublasSgemm_v2(void*, int, int, int, int, int, const float*, const float*, int, const float*, int,
                   const float*, float*, int);
int cublasSdot_v2(void*, int, const float*, int, const float*, int, float*);
int cublasSscal_v2(void*, int, const float*, float*, int);
int cublasStrsv_v2(void*, int, int, int, int, const float*, int, float*, int);
int cublasSgeqrfBatched(void*);
int cufftPlan1d(int*, int, int, int);
int cufftExecC2C(int, float*, float*, int);
int cufftExecC2R(int, float*, float*);
int curandCreateGenerator(void**, int);
int curandSetStream(void*, cudaStream_t);
int curandGenerateUniform(void*, float*, size_t);
int cusparseCreate(void**);
int cusparseCreateCsr(void**, long, long, long, int*, int*, float*, int, int, int, int);
int cusparseCreateDnVec(void**, long, float*, int);
int cusparseCreateDnMat(void**, long, long, long, float*, int, int);
int cusparseSDDMM(void*, int, int, const float*, void*, void*, const float*, void*, int, int, void*);
int cusparseSpMV(void*, int, const float*, void*, void*, const float*, void*, int, int, void*);
}

constexpr int N = 8;
const float zero = 0, one = 1;

template <class T> T* upload(const std::vector<T>& host) {
  T* device;
  cudaMalloc(&device, host.size() * sizeof(T));
  cudaMemcpy(device, host.data(), host.size() * sizeof(T), cudaMemcpyHostToDevice);
  cudaDeviceSynchronize();
  return device;
}

float* filled(float value) { return upload(std::vector<float>(N * N, value)); }

float first(const float* device) {
  float value;
  cudaDeviceSynchronize();
  cudaMemcpy(&value, device, sizeof value, cudaMemcpyDeviceToHost);
  return value;
}

__global__ void set_row(float* matrix, int row) { matrix[threadIdx.x * N + row] = 2; }
__global__ void set_upper(float* matrix) {
  for (int row = 0; row < threadIdx.x; row++) matrix[threadIdx.x * N + row] = 2;
}
__global__ void branch_on(float* value) {
  if (*value > 0) *value = 1;  // branches
}

int main(int, char** words) {
  const auto is = [&](const char* name) { return strcmp(words[1], name) == 0; };
  void* blas;
  cudaStream_t ours, other;
  cublasCreate_v2(&blas);
  cudaStreamCreateWithFlags(&ours, cudaStreamNonBlocking);
  cudaStreamCreateWithFlags(&other, cudaStreamNonBlocking);
  cublasSetStream_v2(blas, ours);
  float *a = filled(1), *b = filled(2), *c = filled(3), *blank, dot = 0;
  cudaMalloc(&blank, N * N * sizeof(float));
  const auto multiply = [&](int rows, const float* left, const float* beta, float* out) {
    return cublasSgemm_v2(blas, 0, 0, rows, N, N, &one, left, N, b, N, beta, out, N);  // multiplies
  };
  int status = 0;

  if (is("short_ld")) status = cublasSgemm_v2(blas, 1, 0, 4, N, N, &one, a, 4, b, N, &zero, c, N);  // short_ld
  if (is("long_ld")) status = cublasSgemm_v2(blas, 0, 0, N, N, N, &one, a, N + 1, b, N, &zero, c, N);  // long_ld
  if (is("long_ldc")) status = cublasSgemm_v2(blas, 0, 0, N, N, N, &one, a, N, b, N, &zero, c, N + 1);  // long_ldc
  if (is("wild_size")) status = cublasSscal_v2(blas, 2000000000, &one, a, 1);  // wild_size
  if (is("host_matrix")) status = cublasSscal_v2(blas, 1, &one, &dot, 1);  // host_matrix
  if (is("device_alpha")) status = cublasSscal_v2(blas, N, a, b, 1);  // device_alpha
  if (is("no_alpha")) status = cublasSscal_v2(blas, N, nullptr, b, 1);  // no_alpha
  if (is("host_alpha")) {
    cublasSetPointerMode_v2(blas, 1);
    status = cublasSscal_v2(blas, N, &one, b, 1);  // host_alpha
  }
  if (is("destroyed")) {
    cublasDestroy_v2(blas);
    status = cublasSscal_v2(blas, N, &one, b, 1);  // destroyed
  }
  if (is("short_signal")) {
    int plan;
    cufftPlan1d(&plan, N * N, 0x29, 1);
    status = cufftExecC2C(plan, a, b, -1);  // short_signal
  }
  if (is("spent_input") || is("real_output")) {
    int plan;
    cufftPlan1d(&plan, N, 0x2c, 1);
    cufftExecC2R(plan, a, b);
    branch_on<<<1, 1>>>(is("spent_input") ? a : b);
  }
  if (is("many_numbers")) {
    void* generator;
    curandCreateGenerator(&generator, 100);
    status = curandGenerateUniform(generator, a, N * N + 1);  // many_numbers
  }
  if (is("bad_column") || is("halo")) {
    void *sparse, *matrix, *x, *y;
    cusparseCreate(&sparse);
    cusparseCreateCsr(&matrix, 2, 2, 2, upload<int>({0, 1, 2}), upload<int>({0, is("halo") ? 0 : 2}), a, 2, 2, 0, 0);
    cusparseCreateDnVec(&x, 2, b, 0);
    cusparseCreateDnVec(&y, 2, c, 0);
    status = cusparseSpMV(sparse, 0, &one, matrix, x, &zero, y, 0, 0, nullptr);  // bad_column
    if (is("halo")) set_row<<<1, 1, 0, other>>>(b, 1);
  }

  // Of C, the product writes every row but the last.
  if (is("race") || is("padding")) {
    multiply(N - 1, a, &zero, c);
    set_row<<<1, N, 0, other>>>(c, is("race") ? N - 2 : N - 1);
  }
  if (is("one_workspace") || is("two_workspaces")) {
    float *workspace = filled(0), *spare = filled(0);
    cublasSetWorkspace_v2(blas, workspace, 256);
    multiply(N, a, &zero, c);
    cublasSetStream_v2(blas, other);
    multiply(N, a, &zero, blank);  // with the default workspace
    cublasSetWorkspace_v2(blas, is("one_workspace") ? workspace : spare, 256);
    multiply(N, a, &zero, blank);
  }
  if (is("overlapping_workspaces") || is("adjacent_workspaces")) {
    constexpr int kSize = 32 << 20;
    char* room;
    cudaMalloc(&room, 2 * kSize);
    cublasSetWorkspace_v2(blas, room, kSize);
    multiply(N, a, &zero, c);
    cublasSetStream_v2(blas, other);
    cublasSetWorkspace_v2(blas, room + kSize - (is("adjacent_workspaces") ? 0 : 256), kSize);
    multiply(N, a, &zero, blank);
  }
  if (is("kept_in_workspace") || is("short_workspace")) {
    float* workspace = filled(1);
    cublasSetWorkspace_v2(blas, workspace, is("short_workspace") ? 512 : 256);
    status = cublasSgemm_v2(blas, 0, 0, N, N, N, &one, a, N, b, N, &zero, c, N);  // short_workspace
    branch_on<<<1, 1, 0, ours>>>(workspace + N * N - 1);
  }
  // The samples are in row 1 and in columns 0 and 2.
  if (is("sampled_row") || is("sampled_column") || is("unsampled")) {
    void *sparse, *samples, *left, *right;
    cusparseCreate(&sparse);
    cusparseCreateCsr(&samples, 3, 3, 2, upload<int>({0, 0, 2, 2}), upload<int>({0, 2}), c, 2, 2, 0, 0);
    cusparseCreateDnMat(&left, 3, N, N, a, 0, 1);
    cusparseCreateDnMat(&right, N, 3, N, b, 0, 1);
    status = cusparseSDDMM(sparse, 0, 0, &one, left, right, &zero, samples, 0, 0, nullptr);  // samples
    set_row<<<1, N, 0, other>>>(a, is("sampled_row") ? 1 : 2);
    set_row<<<1, 1, 0, other>>>(b + N * (is("sampled_column") ? 2 : 1), 5);
    printf("%g\n", first(c + 1));
  }
  if (is("unwritten_dot")) cublasSdot_v2(blas, N, blank, 1, a, 1, &dot);  // unwritten_dot
  if (is("other_triangle")) {
    set_upper<<<1, N, 0, other>>>(a);
    cublasStrsv_v2(blas, 0, 0, 0, N, a, N, c, 1);
  }
  if (is("dot_waits")) {
    multiply(N, a, &zero, c);
    cublasSdot_v2(blas, N, c, 1, a, 1, &dot);
    set_row<<<1, N, 0, other>>>(a, 0);
    printf("%g\n", dot);
  }
  if (is("new_thread")) {
    cublasSetStream_v2(blas, nullptr);
    std::thread([&] { status = multiply(N, a, &zero, c); }).join();
    printf("%g\n", first(c));
  }
  if (is("unwritten") || is("overwritten")) {
    multiply(N, a, is("unwritten") ? &one : &zero, blank);
    branch_on<<<1, 1, 0, ours>>>(blank);
  }
  if (is("graph") || is("dot_in_graph")) {
    cudaGraph_t graph;
    cudaGraphExec_t ready;
    void* generator;
    float beta = 2;
    curandCreateGenerator(&generator, 100);
    curandSetStream(generator, ours);
    curandGenerateUniform(generator, filled(0), 1);  // allocates, which a capture forbids
    cudaStreamBeginCapture(ours, cudaStreamCaptureModeGlobal);
    multiply(N, a, &beta, c);
    beta = 0;
    curandGenerateUniform(generator, blank, 1);
    if (is("dot_in_graph")) status = cublasSdot_v2(blas, N, a, 1, a, 1, &dot);
    if (cudaStreamEndCapture(ours, &graph) == cudaSuccess) {
      cudaGraphInstantiate(&ready, graph);
      cublasDestroy_v2(blas);
      printf("%g", first(c));
      for (int i = 0; i < 2; i++) cudaGraphLaunch(ready, ours), printf(" %g", first(c));
      printf(" %d\n", first(blank) > 0);
    }
  }
  if (is("unsupported")) status = cublasSgeqrfBatched(blas);
  cudaDeviceSynchronize();
  printf("status %d\n", status);
}
