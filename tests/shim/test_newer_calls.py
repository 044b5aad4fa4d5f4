"""The calls that came after CUDA 13.0, and those of a toolkit that is newer than warpstep."""

from pathlib import Path

import pytest

from tests.support.tools import run

SUPPLIER = """
int cudaGetExportTable(void) { volatile int x[4] = {1}; return x[0]; }
int cudaFutureCall(void) { volatile int x[4] = {2}; return x[0]; }
int cuFutureCall(void) { volatile int x[4] = {3}; return x[0]; }
int cudaFree(void* p) { volatile int x[4] = {4}; return x[0]; }
"""
CALLER = """#include <stdio.h>
int CALL(void);
int main(void) { printf("%d\\n", CALL()); }
"""
NOT_SUPPORTED = "801\n"


def library(gcc, code, soname):
    return gcc.text(code, "-shared", "-fPIC", f"-Wl,-soname,{soname}", name="lib.c", output=soname)


@pytest.mark.parametrize("binding", ["lazy", "now"])
@pytest.mark.parametrize(
    ("soname", "call"), [("libcudart.so.13", "cudaFutureCall"), ("libcuda.so.1", "cuFutureCall")]
)
def test_an_unknown_import_is_refused_by_name(warpstep, compiler, soname, call, binding):
    gcc = compiler("gcc")
    flags = [f"-DCALL={call}", f"-Wl,-z,{binding}", library(gcc, SUPPLIER, soname)]
    done = warpstep("run", "--", gcc.text(CALLER, *flags, name="caller.c"))
    assert (done.stdout, call in done.stderr) == (NOT_SUPPORTED, True)


def test_an_unknown_function_of_a_static_runtime_is_refused_by_name(warpstep, compiler):
    program = compiler("gcc").text(SUPPLIER + CALLER, "-DCALL=cudaFutureCall", name="caller.c")
    done = warpstep("run", "--", program)
    assert (run(program).stdout, done.stdout) == ("2\n", NOT_SUPPORTED)
    assert "cudaFutureCall" in done.stderr


@pytest.mark.parametrize("is_earlier", [False, True])
def test_another_librarys_function_is_left_alone(warpstep, compiler, is_earlier):
    gcc = compiler("gcc")
    driver = library(gcc, SUPPLIER, "libcuda.so.1")
    own = "int cuMine(void) { return 7; }"
    flags = ["-Wl,--no-as-needed", driver]
    if is_earlier:
        importer = "int cuMine(void); int use(void) { return cuMine(); }"
        user = gcc.text(importer, "-shared", "-fPIC", *flags, name="user.c")
        program = gcc.text(own + "\n" + CALLER, "-DCALL=use", *flags, user, name="caller.c")
    else:
        owner = gcc.text(own, "-shared", "-fPIC", name="owner.c")
        program = gcc.text(CALLER, "-DCALL=cuMine", *flags, owner, name="caller.c")
    assert warpstep("run", "--", program).stdout == "7\n"


def test_the_calls_since_13_0(warpstep, nvcc):
    done = warpstep(
        "check", "--", nvcc(Path(__file__).with_name("newer_calls.cu"), "-cudart", "shared")
    )
    assert (done.returncode, done.stdout) == (0, ""), done.stderr
