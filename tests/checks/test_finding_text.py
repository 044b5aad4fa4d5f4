"""What a person reads of a finding."""

import json
import re

NESTED = """
template <class... Parts> struct Tuple {};
template <int N> struct Constant {};
using Shape = Tuple<Tuple<Constant<64>, Constant<2>>, Tuple<Constant<8>, Constant<8>>>;
using Layout = Tuple<Tuple<Shape, Shape>, Tuple<Shape, Shape>>;

template <int Depth, class A, class B>
__device__ __forceinline__ void put(int* place) {
  if constexpr (Depth == 0) *place = threadIdx.x;
  else put<Depth - 1, A, B>(place);
}

template <class A, class B>
__global__ void scatter(int* place) { put<12, A, B>(place); }

int main() {
  int* place;
  cudaMalloc(&place, sizeof(int));
  scatter<Layout, Layout><<<1, 64>>>(place);
  cudaFree(place);
}
"""

IN_A_LIBRARY = """
#include <cuda/std/array>
#include <cuda/std/numeric>

__global__ void total(int* values) { *values = cuda::std::accumulate(values, values + 5, 0); }

int main() {
  int* values;
  cudaMalloc(&values, 16);
  cudaMemset(values, 0, 16);
  total<<<1, 1>>>(values);
  cudaFree(values);
}
"""

TWO_MISTAKES = """
__global__ void reverse_twice(int* out) {
  __shared__ int a[64], b[64];
  a[threadIdx.x] = b[threadIdx.x] = 0;
  __syncthreads();
  a[threadIdx.x] = out[threadIdx.x];
  const int first = a[63 - threadIdx.x];
  b[threadIdx.x] = first;
  out[threadIdx.x] = b[63 - threadIdx.x];
}

int main() {
  int* out;
  cudaMalloc(&out, 256);
  cudaMemset(out, 0, 256);
  reverse_twice<<<1, 64>>>(out);
  cudaFree(out);
}
"""

WIDER_LATER = """
__global__ void neighbours(int* out) {
  __shared__ int tile[64];
  tile[threadIdx.x] = 0;
  __syncthreads();
  tile[threadIdx.x] = out[threadIdx.x];
  out[threadIdx.x] = tile[(threadIdx.x + 1) % blockDim.x];
}

int main() {
  int* out;
  cudaMalloc(&out, 256);
  cudaMemset(out, 0, 256);
  neighbours<<<1, 32>>>(out);
  neighbours<<<1, 64>>>(out);
  cudaFree(out);
}
"""


def test_long_names_and_deep_stacks_fit_a_screen_and_stay_in_the_report(warpstep, nvcc, tmp_path):
    report = tmp_path / "report.json"
    program = nvcc.text(NESTED, "-std=c++17", "-lineinfo")
    lines = warpstep("check", "--report", report, "--", program).stderr.splitlines()
    assert len(lines) < 40
    assert max(map(len, lines)) < 250
    assert any("scatter<" in line and "...>" in line for line in lines)
    [finding] = json.loads(report.read_text())["findings"]
    frames = [place for place in finding["locations"] if place["site"] == 0]
    assert len(frames) == 14
    assert all(place["function"].count("Constant<64>") == 8 for place in frames)


def test_the_users_line_leads_the_librarys(warpstep, nvcc):
    text = warpstep("check", "--", nvcc.text(IN_A_LIBRARY, "-std=c++17", "-lineinfo")).stderr
    assert re.search(r"\n    #\d total.*\n +5 \| __global__ .*\n +calls #\d .*accumulate", text)


def test_two_missing_barriers_are_two_findings(warpstep, nvcc):
    text = warpstep("check", "--", nvcc.text(TWO_MISTAKES, "-lineinfo")).stderr
    assert "warpstep: 2 findings" in text


def test_advice_that_a_later_launch_changes_is_given_again(warpstep, nvcc):
    text = warpstep("check", "--", nvcc.text(WIDER_LATER, "-lineinfo")).stderr
    assert re.findall(r"fix: .*(__sync\w+)", text) == ["__syncwarp", "__syncthreads"]
    assert "warpstep: 1 finding" in text
