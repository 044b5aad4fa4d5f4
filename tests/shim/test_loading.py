"""Each way in which CUDA gets into a process, and what is said when it cannot be served."""

import os
import shutil
import sys

import pytest

from tests.support.bulky import needs_tool
from tests.support.tools import Compiler, find_tool, run

HELLO = r"""
#include <cstdio>
__device__ int answer;
__global__ void greet(int factor) { printf("hello %d\n", answer * factor); }
extern "C" int say_hello() {
  int value = 21;
  cudaDeviceProp properties;
  if (cudaGetDeviceProperties(&properties, 0) || properties.clusterLaunch != 1) return 1;
  cudaMemcpyToSymbol(answer, &value, sizeof value);
  greet<<<1, 1>>>(2);
  return cudaGetLastError() | cudaDeviceSynchronize();
}
int main() { return say_hello(); }
"""

RELOAD = """
import ctypes, _ctypes, sys
for _ in range(3):
    library = ctypes.CDLL(sys.argv[1])
    assert library.say_hello() == 0
    _ctypes.dlclose(library._handle)
"""

LOAD_MODULE = """
import ctypes, sys
driver, handle = ctypes.CDLL("libcuda.so.1"), ctypes.byref(ctypes.c_void_p())
assert driver.cuInit(0) == driver.cuCtxCreate_v2(handle, 0, 0) == 0
print(driver.cuModuleLoad(handle, sys.argv[1].encode()))
"""

CREATE_GENERATOR = """
import ctypes, sys
ctypes.CDLL(sys.argv[1]).curandCreateGenerator(ctypes.byref(ctypes.c_void_p()), 100)
"""


def assert_greets(done, times=1):
    assert (done.returncode, done.stdout) == (0, "hello 42\n" * times), done.stderr


@pytest.mark.parametrize(
    "flags",
    [
        "",
        "-cudart shared",
        "-rdc=true",
        "-Xcompiler -no-pie",
        "--default-stream per-thread",
        "-gencode arch=compute_90,code=sm_90 -lineinfo",
    ],
)
def test_build_runs_unchanged(warpstep, nvcc, flags):
    done = warpstep("run", "--", nvcc.text(HELLO, *flags.split()))
    assert_greets(done)
    assert done.stderr == ""


def test_clang_build_runs(warpstep, nvcc, compiler):
    newest = "clang++-22" if find_tool("clang++-22") else "clang++"
    if int(run(needs_tool(newest), "-dumpversion").stdout.partition(".")[0]) < 22:
        pytest.skip("CUDA 13's headers need clang 22")
    toolkit = nvcc.path.resolve().parents[1]
    flags = [f"--cuda-path={toolkit}", "--cuda-gpu-arch=sm_90", "--cuda-include-ptx=all"]
    flags += ["-Wno-unknown-cuda-version", f"-L{toolkit}/lib64", "-lcudart_static"]
    assert_greets(warpstep("run", "--", compiler(newest).text(HELLO, *flags)))
    flags.remove("--cuda-include-ptx=all")
    said = warpstep("run", "--", compiler(newest).text(HELLO, *flags)).stderr
    assert ("clang: add --cuda-include-ptx=all" in said, "nvcc" in said) == (True, False)


@pytest.mark.skipif("NVCC12" not in os.environ, reason="NVCC12 does not name CUDA 12's nvcc")
@pytest.mark.parametrize("runtime", ["static", "shared"])
def test_cuda_12_build_runs(warpstep, tmp_path, runtime):
    nvcc12 = Compiler(find_tool(os.environ["NVCC12"]), tmp_path)
    assert_greets(warpstep("run", "--", nvcc12.text(HELLO, "-cudart", runtime)))


def test_library_is_loaded_unloaded_and_loaded_again(warpstep, nvcc):
    library = nvcc.text(HELLO, "-shared", "-Xcompiler", "-fPIC")
    assert_greets(warpstep("run", "--", sys.executable, "-c", RELOAD, library), times=3)


def test_children_are_served_side_by_side(warpstep, nvcc):
    script = 'for i in 1 2 3 4; do "$0" & done; wait'
    assert_greets(warpstep("run", "--", "sh", "-c", script, nvcc.text(HELLO)), times=4)


def test_warpstep_runs_from_a_path_with_spaces(warpstep, nvcc, tmp_path):
    prefix = tmp_path / "my tools"
    shutil.copytree(warpstep.path.parents[1] / "lib/warpstep", prefix / "lib/warpstep")
    (prefix / "bin").mkdir()
    assert_greets(run(shutil.copy(warpstep.path, prefix / "bin"), "run", "--", nvcc.text(HELLO)))


def test_file_named_like_the_kernels_own_library_is_left_alone(warpstep, nvcc, tmp_path):
    program = nvcc.text(HELLO)
    shutil.copy(program, tmp_path / "linux-vdso.so.1")
    assert_greets(warpstep("run", "--", program, cwd=tmp_path))


def test_newer_ptx_runs_unless_the_architecture_is_given(warpstep, nvcc):
    program = nvcc.text(HELLO, "-arch=sm_100")
    done = warpstep("run", "--", program)
    assert_greets(done)
    assert done.stderr == ""
    strict = warpstep("run", "--arch", "sm_90", "--", program)
    assert (strict.returncode, strict.stdout) == (125, "")


@pytest.mark.parametrize(
    ("flags", "advice"),
    [
        ("-gencode arch=compute_90,code=sm_90", "CUDA_ARCHITECTURES"),
        ("-Xcompiler -s", "-cudart shared"),
    ],
)
def test_build_that_cannot_run_is_explained(warpstep, nvcc, flags, advice):
    program = nvcc.text(HELLO, *flags.split())
    done = warpstep("run", "--", program)
    assert (done.returncode, done.stdout) == (125, "")
    assert done.stderr.count(str(program)) == 1
    assert advice in done.stderr


def test_code_for_link_time_optimisation_is_explained(warpstep, nvcc):
    image = nvcc.text(HELLO, "-fatbin", "-rdc=true", "-gencode", "arch=compute_90,code=lto_90")
    done = warpstep("run", "--", sys.executable, "-c", LOAD_MODULE, image)
    assert (done.returncode, done.stdout) == (125, "209\n")
    assert "-dlto" in done.stderr


def test_closed_library_is_named(warpstep, nvcc, tmp_path):
    # Under the name of its own, cuRAND would get a stand-in.
    library = tmp_path / "libcurand-1a2b.so.10"
    library.symlink_to(next(nvcc.path.resolve().parents[1].glob("lib*/libcurand.so.*")))
    done = warpstep("run", "--", sys.executable, "-c", CREATE_GENERATOR, library)
    assert done.returncode == 125
    assert done.stderr.count(f"{library.resolve().name} is a closed") == 1


def test_the_cute_dsl_never_passes(warpstep, compiler):
    """As its runtime does, this asks for the driver's private tables, and has no kernels."""
    code = """#include <dlfcn.h>
        extern "C" int start() {
          const void* table;
          auto ask = (int (*)(const void**, const char*))dlsym(
              dlopen("libcuda.so.1", RTLD_NOW), "cuGetExportTable");
          return ask(&table, "0123456789abcdef");
        }"""
    library = compiler("g++").text(code, "-shared", "-fPIC", name="libcute_dsl_runtime.cpp")
    script = "import ctypes, sys; ctypes.CDLL(sys.argv[1]).start()"
    done = warpstep("check", "--", sys.executable, "-c", script, library)
    assert (done.returncode, "the CuTe DSL is not supported" in done.stderr) == (125, True)


def test_damaged_fat_binary_is_explained(warpstep, nvcc, tmp_path):
    content = nvcc.text(HELLO).read_bytes()
    zstd_magic = b"\x28\xb5\x2f\xfd"
    assert zstd_magic in content
    damaged = tmp_path / "damaged"
    damaged.write_bytes(content.replace(zstd_magic, b"oops"))
    damaged.chmod(0o755)
    done = warpstep("run", "--", damaged)
    assert done.returncode == 125
    assert str(damaged) in done.stderr


def test_program_that_outlives_warpstep_says_so(warpstep, nvcc):
    audit = warpstep.path.parents[1] / "lib/warpstep/libwarpstep_audit.so"
    done = run(nvcc.text(HELLO), env={"LD_AUDIT": str(audit)})
    assert done.returncode == 125
    assert "no warpstep process" in done.stderr


def test_library_with_much_static_tls_starts(warpstep, compiler):
    cc = compiler("g++")
    source = '__thread char pad[100000] __attribute__((tls_model("initial-exec")));'
    source += "int peek() { return pad[0]; }"
    library = cc.text(source, "-shared", "-fPIC", name="tls.cc")
    main = "#include <cstdio>\nint peek(); int main(int, char** a) { return puts(a[2]), peek(); }"
    program = cc.text(main, "-Wl,--no-as-needed", library, name="tls.cc")
    done = warpstep("run", "--", program, "", "two words")
    assert (done.returncode, done.stdout) == (0, "two words\n"), done.stderr


@pytest.mark.parametrize("verb", ["run", "check"])
def test_thread_sanitizer_build_has_managed_memory(warpstep, nvcc, verb):
    source = """#include <cstdio>
        __global__ void add(int* to) { *to += 2; }
        int main() {
          int* number;
          cudaMallocManaged(&number, 4);
          *number = 40;
          add<<<1, 1>>>(number);
          cudaDeviceSynchronize();
          printf("%d\\n", *number);
          return cudaFree(number);
        }"""
    program = nvcc.text(source, "-Xcompiler", "-fsanitize=thread")
    done = warpstep(verb, "--", "setarch", "-R", program)
    assert (done.returncode, done.stdout) == (0, "42\n"), done.stderr
