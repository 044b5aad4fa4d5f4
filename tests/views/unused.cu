// Nothing of this file is ever used, so its code is never loaded.
__global__ void forgotten(int* out) {
  out[threadIdx.x] = 1;  // forgotten
}
