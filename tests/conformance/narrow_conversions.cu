// The device's conversions of small floats and scales, against the toolkit's host versions.
#include <cuda_fp4.h>
#include <cuda_fp6.h>
#include <cuda_fp8.h>

#include <cstdio>
#include <cstring>

constexpr unsigned kCases = 1 << 16, kForms = 12;

// Every sign, exponent and tie of a bf16, and the floats just above.
__host__ __device__ void convert(unsigned i, unsigned* out) {
  const unsigned bits[] = {i << 16, i << 16 | 1};
  float2 pair;
  memcpy(&pair, bits, sizeof pair);
  const auto both = [](__half2_raw halves) { return unsigned(halves.y) << 16 | halves.x; };
  *out++ = __nv_cvt_float2_to_fp4x2(pair, __NV_E2M1, cudaRoundNearest);
  *out++ = both(__nv_cvt_fp4x2_to_halfraw2(i % 256, __NV_E2M1));
  for (int format = __NV_E2M3; format <= __NV_E3M2; ++format) {
    *out++ = __nv_cvt_float2_to_fp6x2(pair, __nv_fp6_interpretation_t(format), cudaRoundNearest);
    *out++ = both(__nv_cvt_fp6x2_to_halfraw2(i & 0x3f3f, __nv_fp6_interpretation_t(format)));
  }
  *out++ = __nv_cvt_float2_to_e8m0x2(pair, __NV_SATFINITE, cudaRoundZero);
  *out++ = __nv_cvt_float2_to_e8m0x2(pair, __NV_SATFINITE, cudaRoundPosInf);
  *out++ = __nv_cvt_float2_to_e8m0x2(pair, __NV_NOSAT, cudaRoundZero);
  *out++ = __nv_cvt_float2_to_e8m0x2(pair, __NV_NOSAT, cudaRoundPosInf);
  __nv_bfloat162_raw halves;
  halves.x = i;
  halves.y = ~i;
  *out++ = __nv_cvt_bfloat162raw_to_e8m0x2(halves, __NV_SATFINITE, cudaRoundPosInf);
  halves = __nv_cvt_e8m0x2_to_bf162raw(i);
  *out++ = unsigned(halves.y) << 16 | halves.x;
}

__global__ void convert_all(unsigned* out) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  convert(i, out + i * kForms);
}

int main() {
  static unsigned got[kCases][kForms];
  unsigned *out, wanted[kForms], wrong = 0;
  cudaMalloc(&out, sizeof got);
  convert_all<<<kCases / 256, 256>>>(out);
  if (cudaMemcpy(got, out, sizeof got, cudaMemcpyDeviceToHost) || cudaFree(out)) return 1;
  for (unsigned i = 0; i < kCases; ++i) {
    convert(i, wanted);
    for (unsigned form = 0; form < kForms; ++form) {
      if (got[i][form] != wanted[form] && wrong++ < 20)
        printf("form %u of %04x gives %x, not %x\n", form, i, got[i][form], wanted[form]);
    }
  }
  printf("%u differ\n", wrong);
}
