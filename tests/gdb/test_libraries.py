"""Which of the libraries' device code a debugger gets before it is used."""

import sys

import pytest

from tests.gdb.driver import connected, stub

LIBRARY = """
__global__ void NAME_kernel(int value) { asm volatile("" ::"r"(value)); }
extern "C" void NAME() { NAME_kernel<<<1, 32>>>(7); cudaDeviceSynchronize(); }
"""
LOADER = "import ctypes, sys; [ctypes.CDLL(path) for path in sys.argv[1:]][-1].wanted()"


def library(nvcc, name, *flags):
    code = LIBRARY.replace("NAME", name)
    return nvcc.text(code, "-shared", "-Xcompiler", "-fPIC", *flags, name=f"{name}.cu")


@pytest.mark.parametrize("flag", ["-G", "-lineinfo"])
def test_only_code_with_source_lines_is_loaded_as_it_is_registered(warpstep, gdb, nvcc, flag):
    libraries = [library(nvcc, "plain"), library(nvcc, "wanted", flag)]
    with (
        stub(warpstep, "debug", "--", sys.executable, "-c", LOADER, *libraries) as server,
        connected(gdb, server.port) as session,
    ):
        assert "dlopen" in session("backtrace")
        assert session("maint info jit").count("\n0x") == 1
        session("break wanted_kernel")
        assert "thread (0,0,0)" in session("continue")


def test_a_program_whose_code_all_waits_is_still_held_at_main(warpstep, gdb, nvcc, compiler):
    code = 'extern "C" void plain();\nint main() { plain(); }'
    program = compiler("g++").text(code, "-g", library(nvcc, "plain"), name="main.cpp")
    with (
        stub(warpstep, "debug", "--", program) as server,
        connected(gdb, server.port, program) as session,
    ):
        assert session("backtrace").startswith("#0  main")
        session("monitor break-on-launch on")
        assert "plain_kernel" in session("continue")
