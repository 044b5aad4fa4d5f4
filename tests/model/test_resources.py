"""Registers and stack, which come from machine code. An H200 gave the expected values, for builds
by nvcc 13.0 with -arch=sm_90."""

import os
import sys
from pathlib import Path

import pytest

from tests.cli.support import CANNOT, FINDINGS
from tests.support.tools import ROOT

HERE = Path(__file__).parent
LIMITS = (HERE / "limits.expected").read_text()
NO_PTXAS = {"PATH": "/nowhere"}


@pytest.fixture
def with_ptxas(nvcc):
    return {"PATH": f"{nvcc.path.parent}:{os.environ['PATH']}"}


@pytest.mark.parametrize("flags", [[], ["-lineinfo"], ["-rdc=true"]])
def test_registers_come_from_the_programs_machine_code(warpstep, nvcc, flags):
    assert warpstep("run", "--", nvcc(HERE / "limits.cu", *flags), env=NO_PTXAS).stdout == LIMITS


def test_or_else_from_ptxas(warpstep, nvcc, with_ptxas):
    program = nvcc(HERE / "limits.cu", "-arch=compute_90")
    assert warpstep("run", "--", program, env=with_ptxas).stdout == LIMITS
    unknown = warpstep("run", "--", program, env=NO_PTXAS).stdout
    assert ("heavy: at most 1024" in unknown, "701" in unknown) == (True, False)


LARGE_BLOCKS = f"""
#define main unused
#include "{HERE}/limits.cu"
#undef main
int main() {{
  unsigned* out;
  int blocks, threads;
  cudaMalloc(&out, 4096);
  cudaOccupancyMaxPotentialBlockSize(&blocks, &threads, medium);
  light<<<1, 1024>>>(out, 1), medium<<<1, threads>>>(out, 1), bounded<<<1, 512>>>(out, 1);
  heavy<<<1, 256>>>(out, 1), heavy<<<1, 1024>>>(out, 1);
  cudaFree(out);
}}
"""


def test_a_launch_that_may_lack_registers_is_no_pass(warpstep, nvcc):
    done = warpstep("check", "--", nvcc.text(LARGE_BLOCKS, "-arch=compute_90"), env=NO_PTXAS)
    (doubt,) = [line for line in done.stderr.splitlines() if "has the registers for" in line]
    assert (done.returncode, "heavy with 1024 threads" in doubt) == (CANNOT, True)


NEEDS = f"""
#define main unused
#include "{HERE}/limits.cu"
#undef main
#include <cstdlib>
__device__ __noinline__ int depth(int n) {{ return n == 0 ? 0 : (depth(n - 1) * n) ^ n; }}
__global__ void dive(unsigned* out, int n) {{ *out = depth(n); }}
__global__ void meet(unsigned* count) {{
  if (threadIdx.x != 0) return;
  for (atomicAdd(count, 1); *static_cast<volatile unsigned*>(count) != gridDim.x;) {{
  }}
}}
int main(int, char** words) {{
  unsigned* out;
  cudaMalloc(&out, 4), cudaMemset(out, 0, 4);
  dive<<<1, 1>>>(out, atoi(words[1])), cudaMemset(out, 0, 4);
  meet<<<atoi(words[2]), 256>>>(out);
  cudaFree(out);
}}
"""


@pytest.mark.parametrize(
    ("depth", "blocks", "doubt"),
    [
        (8, 400, None),
        (100, 1, "the stack for the calls of dive"),
        (1, 1000, "blocks of meet at once"),
    ],
)
def test_a_run_that_may_lack_stack_or_room_is_no_pass(warpstep, nvcc, depth, blocks, doubt):
    program = nvcc.text(NEEDS, "-arch=compute_90")
    done = warpstep("check", "--", program, depth, blocks, env=NO_PTXAS)
    assert done.returncode == (CANNOT if doubt else 0), done.stderr
    assert (doubt or "no findings") in done.stderr


FROM_THE_DEVICE = f"""
#define main unused
#include "{HERE}/limits.cu"
#undef main
__global__ void parent(unsigned* out) {{ heavy<<<1, 1024>>>(out, 1); }}
int main() {{
  unsigned* out;
  cudaMalloc(&out, 4096);
  parent<<<1, 1>>>(out);
  cudaFree(out);
}}
"""


def test_nor_is_such_a_launch_of_a_ptx_file_or_by_the_device(warpstep, nvcc):
    launch = ["--kernel=heavy", "--grid=1", "--block=1024", "--arg=zeros:4096", "--arg=1"]
    program = nvcc.text(FROM_THE_DEVICE, "-arch=compute_90", "-rdc=true")
    for target in ([*launch, nvcc(HERE / "limits.cu", "-ptx")], ["--", program]):
        done = warpstep("check", *target, env=NO_PTXAS)
        assert (done.returncode, "registers for heavy" in done.stderr) == (CANNOT, True), (
            done.stderr
        )


def test_ptxas_gets_the_programs_own_limit(warpstep, nvcc, with_ptxas):
    program = nvcc(HERE / "limits.cu", "-arch=compute_90", "-maxrregcount=64")
    assert "heavy: at most 1024" in warpstep("run", "--", program, env=with_ptxas).stdout


LOAD = """
import ctypes, sys
from tests.support.gpu import Gpu
gpu, image, count = Gpu(), open(sys.argv[1], "rb").read(), int(sys.argv[2])
if sys.argv[1].endswith(".cu"):
    nvrtc, program = ctypes.CDLL("libnvrtc.so.13"), ctypes.c_void_p()
    source = image.partition(b"using Kernel")[0].replace(b"#include <cstdio>", b"")
    nvrtc.nvrtcCreateProgram(ctypes.byref(program), source, b"limits.cu", 0, None, None)
    options = (ctypes.c_char_p * 2)(b"-arch=sm_90", b"--maxrregcount=96")
    assert nvrtc.nvrtcCompileProgram(program, 2, options) == 0
    image = ctypes.create_string_buffer(1 << 24)
    nvrtc.nvrtcGetCUBIN(program, image)
most_registers, values = (ctypes.c_int * 1)(0), (ctypes.c_uint64 * 1)(32)
module = gpu.create("cuModuleLoadDataEx", image, count, most_registers, values)
kernel = gpu.create("cuModuleGetFunction", module, b"_Z5heavyPji")
print(gpu.create("cuFuncGetAttribute", 4, kernel))
"""


def test_code_loaded_at_run_time_has_the_registers_of_its_own_build(warpstep, nvcc, with_ptxas):
    def registers(*arguments):
        command = [sys.executable, "-c", LOAD, *arguments]
        return warpstep("run", "--", *command, env=with_ptxas, cwd=ROOT).stdout

    text = nvcc(HERE / "limits.cu", "-ptx")
    assert (registers(text, 0), registers(text, 1)) == ("156\n", "32\n")
    assert registers(HERE / "limits.cu", 0) == "96\n"


@pytest.mark.parametrize(
    ("kernel", "limit", "optimized", "debug"),
    [
        (0, 0, 3, 3),
        (0, 4096, 12, 14),
        (0, 1, 12, 13),
        (1, 0, 42, 64),
        (1, 4096, 170, 256),
        (1, 16, 0, 1),
        (2, 0, 64, 64),
        (3, 0, 42, 0),
        (3, 4096, 170, 131),
        (4, 0, 300, 300),
        (6, 0, 0, 0),
    ],
)
def test_the_stack_ends_where_the_gpus_does(warpstep, nvcc, kernel, limit, optimized, debug):
    for flags, depth in (([], optimized), (["-G"], debug)):
        program = nvcc(HERE / "stack.cu", *flags)
        assert warpstep("run", "--", program, kernel, limit).stdout == f"{depth}\n"


OVERFLOW = """
__device__ __noinline__ int deep(int n) {
  volatile int frame[64];
  frame[n % 64] = n;
  return n == 0 ? 0 : deep(n - 1) + frame[n % 64];
}
__global__ void dive(int* out, int n) { *out = deep(n); }
int main() { return dive<<<1, 1>>>(nullptr, 100), cudaDeviceSynchronize() - 700; }
"""


@pytest.mark.parametrize(("flags", "error"), [([], 700), (["-G"], 719)])
def test_an_overflow_gives_the_gpus_error(warpstep, nvcc, flags, error):
    done = warpstep("run", "--", nvcc.text(OVERFLOW, *flags))
    assert (done.returncode + 700, "stack overflow" in done.stderr) == (error, True)


def test_a_capture_repeats_an_overflow(warpstep, nvcc, tmp_path):
    capture = tmp_path / "capture"
    first = warpstep("check", "--record", capture, "--", nvcc(HERE / "stack.cu"), 1, 0)
    for done in (first, warpstep("check", capture, env=NO_PTXAS)):
        assert done.returncode == FINDINGS
        assert "needs 1032 bytes, and cudaLimitStackSize is 1024" in done.stderr


def test_with_no_machine_code_the_declared_frames_count(warpstep, nvcc):
    program = nvcc(HERE / "stack.cu", "-arch=compute_90")
    assert warpstep("run", "--", program, 0, 0, env=NO_PTXAS).stdout == "4\n"
