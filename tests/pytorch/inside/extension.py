"""Builds and calls an extension whose kernel writes past its tensor."""

import torch
from torch.utils.cpp_extension import load_inline

HOST = """
#include <ATen/core/Tensor.h>
#include <torch/library.h>
void launch_count(int* out);
TORCH_LIBRARY(sample, library) {
  library.def("count", [](at::Tensor out) { launch_count(out.data_ptr<int>()); });
}
"""
DEVICE = """
__global__ void count(int* out) {
  int square = threadIdx.x * threadIdx.x;
  out[threadIdx.x] = square;
}
void launch_count(int* out) { count<<<1, 8>>>(out); }
"""
load_inline("sample", HOST, DEVICE, is_python_module=False, no_implicit_headers=True)
squares = torch.zeros(7, dtype=torch.int32, device="cuda")
torch.ops.sample.count(squares)
print(squares.sum().item())
