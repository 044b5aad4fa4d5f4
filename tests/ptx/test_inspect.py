"""`warpstep inspect` on each way that nvcc and clang can pack device code."""

import shutil
import struct

import pytest

from tests.support.bulky import needs_tool
from tests.support.tools import run

KERNEL = "__global__ void scale(float* x) { x[threadIdx.x] *= 2; }\n"
PROGRAM = KERNEL + "int main() { scale<<<1, 1>>>(nullptr); }\n"
MACHINE_CODE = "-gencode=arch=compute_90,code=sm_90"


@pytest.mark.parametrize(
    ("flags", "status", "phrases"),
    [
        (["-g", "-G"], 0, ["kernel  scale(float*)", "Can run: yes", "source-stepped: yes"]),
        (["-lineinfo", "-rdc=true"], 0, ["by line, without variables", "-G in place of -lineinfo"]),
        (["-cudart=shared"], 0, ["shared CUDA runtime", "source-stepped: no", "nvcc: add -g -G"]),
        ([MACHINE_CODE], 1, ["has no PTX", "code=compute_90", "CUDA_ARCHITECTURES"]),
        (["-Xlinker=-s"], 1, ["is stripped", "-cudart shared", "CUDA_RUNTIME_LIBRARY"]),
        (["-dc", "-gencode=arch=compute_90,code=lto_90"], 1, ["leave out -dlto"]),
    ],
)
def test_names_the_flag_to_change(warpstep, nvcc, flags, status, phrases):
    result = warpstep("inspect", nvcc.text(PROGRAM, *flags))
    assert result.returncode == status
    for phrase in phrases:
        assert phrase in result.stdout


def test_tile_kernels_hold_no_ptx(warpstep, nvcc, tmp_path):
    bare = tmp_path / "kernel.tilebc"
    bare.write_bytes(b"\x7fTileIR\0" + bytes(24))
    # The kind of its one entry becomes that of Tile IR.
    data = bytearray(nvcc.text(KERNEL, "-fatbin", MACHINE_CODE).read_bytes())
    data[16] = 0x80
    (tmp_path / "kernel.fatbin").write_bytes(data)
    for path in tmp_path.iterdir():
        result = warpstep("inspect", path)
        assert (result.returncode, "has tile kernels" in result.stdout) == (1, True)
        assert "nvcc:" not in result.stdout


@pytest.mark.parametrize("mode", ["none", "speed", "size"])
def test_reads_each_compression(warpstep, nvcc, mode):
    result = warpstep("inspect", nvcc.text(KERNEL, "-fatbin", f"--compress-mode={mode}"))
    assert (result.returncode, "scale(float*)" in result.stdout) == (0, True)


def test_recovers_ptx_from_machine_code(warpstep, nvcc):
    result = warpstep("inspect", nvcc.text(KERNEL, "-fatbin", "-lineinfo", MACHINE_CODE))
    assert result.returncode == 0
    assert "kept inside the machine code" in result.stdout


def test_takes_the_nearest_architecture(warpstep, nvcc):
    targets = [f"-gencode=arch=compute_{n},code=compute_{n}" for n in (80, 86, 100)]
    fat_binary = nvcc.text(KERNEL, "-fatbin", *targets)
    assert "for sm_86\n    kernel" in warpstep("inspect", fat_binary).stdout
    strict = warpstep("inspect", "--arch", "sm_75", fat_binary)
    assert (strict.returncode, "the GPU of --arch" in strict.stdout) == (1, True)


def test_reads_clang_output(warpstep, compiler):
    needs_tool("clang++")
    flags = "-S -g -O0 --cuda-device-only --cuda-gpu-arch=sm_70 -nocudainc -nocudalib".split()
    code = "__attribute__((global)) void fill(int* x) { int a[2] = {1, 2}; *x = a[*x]; }"
    result = warpstep("inspect", compiler("clang++").text(code, *flags))
    assert result.returncode == 0
    assert "source-stepped: yes" in result.stdout


def test_follows_linked_libraries(warpstep, nvcc, tmp_path):
    shutil.copy(nvcc.text(KERNEL, "-shared", "-Xcompiler=-fPIC"), tmp_path / "libkernels.so")
    (tmp_path / "main.c").write_text("int main(void) { return 0; }")
    link = ["gcc", "main.c", "-L.", "-Wl,--no-as-needed,-rpath,$ORIGIN", "-lkernels"]
    run(*link, cwd=tmp_path).check_returncode()
    result = warpstep("inspect", tmp_path / "a.out")
    assert (result.returncode, "scale(float*)" in result.stdout) == (0, True)

    for name, is_closed in (("cudnn", True), ("cublas", False)):
        run("gcc", "-shared", "main.c", "-o", f"lib{name}.so", cwd=tmp_path).check_returncode()
        run(*link, f"-l{name}", cwd=tmp_path).check_returncode()
        result = warpstep("inspect", tmp_path / "a.out")
        assert (result.returncode, f"{name}.so is a closed" in result.stdout) == (is_closed,) * 2


def test_refuses_damage_under_a_memory_cap(warpstep, nvcc, tmp_path):
    whole = nvcc.text(KERNEL, "-fatbin", "-arch=compute_90").read_bytes()
    size_field = 16 + 56
    cases = {
        "cut short": whole[:-40],
        "damaged": whole[:-100] + bytes(100),
        "past the limit": whole[:size_field] + struct.pack("<Q", 1 << 40) + whole[size_field + 8 :],
    }
    for phrase, content in cases.items():
        (tmp_path / "bad").write_bytes(content)
        result = warpstep.capped("inspect", tmp_path / "bad")
        assert (result.returncode, phrase in result.stdout) == (1, True)


def test_names_an_unknown_instruction(warpstep, tmp_path):
    path = tmp_path / "new.ptx"
    path.write_text(".version 9.0\n.target sm_100a\n.entry k() { frobnicate.all; ret; }\n")
    result = warpstep("inspect", path)
    assert result.returncode == 1
    assert f"cannot run `frobnicate.all;` at {path}:3" in result.stdout


def test_files_without_device_code(warpstep, tmp_path):
    assert "holds no device code" in warpstep("inspect", "/bin/true").stdout
    missing = warpstep("inspect", tmp_path / "missing")
    assert (missing.returncode, "missing" in missing.stderr) == (125, True)
