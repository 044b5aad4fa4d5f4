"""How the stand-ins take the place of NVIDIA's libraries, and what CUPTI and NVML say."""

import re
import sys

import pytest

from tests.support.tools import run

SONAMES = """libcublas.so.12 libcublas.so.13 libcublasLt.so.12 libcublasLt.so.13 libcufft.so.11
    libcufft.so.12 libcurand.so.10 libcusparse.so.12 libcupti.so.12 libcupti.so.13""".split()

LOADED = """
import ctypes, os, re, sys
library = ctypes.CDLL(sys.argv[1], ctypes.RTLD_GLOBAL)
print(*sorted(set(re.findall(r"/warpstep/(libcu[bf].*|libnv.*)", open("/proc/self/maps").read()))))
print(len(os.listdir("/proc/self/task")), hasattr(ctypes.CDLL(None), "sgemm_"))
"""

CALL_WITH_ZEROS = """
import ctypes, sys
library = ctypes.CDLL(sys.argv[1])
for name in sys.stdin.read().split():
    getattr(library, name)(*[None] * 24)
print("survived")
"""

# As NVIDIA's archive does, it asks the runtime for a private table.
STATIC_COPY = """
extern "C" int cublasCreate_v2() {
  const void* table;
  const cudaUUID_t id{};
  return cudaGetExportTable(&table, &id);
}
int main() { return cublasCreate_v2() == 0; }
"""

CUPTI = """
import ctypes
cupti, version, text = ctypes.CDLL("libcupti.so.13"), ctypes.c_uint(), ctypes.c_char_p()
print(cupti.cuptiGetVersion(ctypes.byref(version)), version.value // 10000)
cupti.cuptiGetResultString(cupti.cuptiActivityEnable(10), ctypes.byref(text))
print(text.value.decode(), cupti.cuptiFinalize())
"""

NVML = """
import ctypes, os
from ctypes import byref
nvml, driver = ctypes.CDLL("libnvidia-ml.so.1"), ctypes.CDLL("libcuda.so.1")
count, device, found = ctypes.c_uint(), ctypes.c_void_p(), ctypes.c_void_p()
text, memory = ctypes.create_string_buffer(96), (ctypes.c_uint64 * 3)()
print(nvml.nvmlDeviceGetCount_v2(byref(count)), nvml.nvmlInit_v2())
print(nvml.nvmlDeviceGetCount_v2(byref(count)), count.value)
print(*(nvml.nvmlDeviceGetHandleByIndex_v2(index, byref(device)) for index in (1, 2)))
print(nvml.nvmlDeviceGetName(device, text, 96), text.value.decode())
print(nvml.nvmlDeviceGetUUID(device, text, 96), nvml.nvmlDeviceGetSerial(device), flush=True)
if os.fork():
    os._exit(os.wait()[1])
os.environb[b"CUDA_VISIBLE_DEVICES"] = text.value
print(driver.cuInit(0), driver.cuDeviceGetPCIBusId(text, 96, 0))
print(nvml.nvmlDeviceGetHandleByPciBusId_v2(text, byref(found)), found.value == device.value)
driver.cuCtxCreate_v2(byref(found), 0, 0), driver.cuMemAlloc_v2(byref(found), 1 << 20)
print(nvml.nvmlDeviceGetMemoryInfo(device, memory), memory[2], memory[0] - memory[1])
"""


def exports(library):
    return set(re.findall(r" T (\S+)", run("nm", "-D", "--defined-only", library).stdout))


@pytest.mark.parametrize("soname", SONAMES)
def test_exports_what_the_toolkits_library_does(warpstep, nvcc, soname):
    ours = exports(warpstep.path.parents[1] / "lib/warpstep" / soname)
    assert {name.split("@@")[1] for name in ours} == {soname}
    for theirs in nvcc.path.resolve().parents[1].glob(f"lib*/{soname}"):
        assert exports(theirs) <= ours


@pytest.mark.parametrize(
    ("name", "loaded"),
    [
        ("/nowhere/libcublas.so.12.9.1.4", "libcublas.so.12 libcublasLt.so.12"),
        ("libcublasLt.so", "libcublasLt.so.13"),
        ("libcufft.so.11", "libcufft.so.11"),
        ("libnvidia-ml.so.580.65.06", "libnvidia-ml.so.1"),
    ],
)
def test_loads_with_no_threads_and_no_blas_in_sight(warpstep, name, loaded):
    done = warpstep("run", "--", sys.executable, "-c", LOADED, name)
    assert done.stdout == f"{loaded}\n1 False\n", done.stderr


@pytest.mark.parametrize("soname", [*SONAMES[1::2], "libcurand.so.10", "libnvidia-ml.so.1"])
def test_every_call_survives_null_arguments(warpstep, soname):
    library = warpstep.path.parents[1] / "lib/warpstep" / soname
    names = " ".join(sorted(name.split("@")[0] for name in exports(library)))
    done = warpstep("run", "--", sys.executable, "-c", CALL_WITH_ZEROS, soname, stdin=names)
    assert done.stdout == "survived\n", done.stderr[-2000:]


def test_other_versions_are_left_alone(warpstep):
    done = warpstep("run", "--", sys.executable, "-c", LOADED, "/nowhere/libcublas.so.11")
    assert "cannot open shared object file" in done.stderr


def test_static_library_is_told_to_be_shared(warpstep, nvcc):
    program = nvcc.text(STATIC_COPY)
    for command in (["run", "--", program], ["inspect", program]):
        done = warpstep(*command)
        assert done.returncode != 0
        assert "libcublas_static.a is linked into the program" in done.stdout + done.stderr


def test_cupti_declines_without_failing_a_check(warpstep):
    done = warpstep("check", "--allow-no-cuda", "--", sys.executable, "-c", CUPTI)
    assert (done.returncode, done.stdout) == (0, "0 13\nCUPTI_ERROR_NOT_SUPPORTED 0\n")


def test_nvml_agrees_with_the_driver_and_does_not_start_it(warpstep):
    done = warpstep("run", "--devices", 2, "--", sys.executable, "-c", NVML)
    assert done.stdout.splitlines() == [
        *("1 0", "0 2", "0 2", "0 NVIDIA H100 80GB HBM3", "0 3"),
        *("0 0", "0 True", f"0 {1 << 20} {1 << 20}"),
    ], done.stderr
