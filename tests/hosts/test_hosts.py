"""The programs in examples/hosts that load CUDA code, and test runners as hosts."""

import shutil
import sys

import pytest

from tests.support.bulky import needs_tool
from tests.support.tools import ROOT, run

EXAMPLES = ROOT / "examples/hosts"
SHARED = ("-lineinfo", "-shared", "-Xcompiler", "-fPIC")
SAXPY_RESULT = "12 24 36 48\n"


def assert_prints(done, expected):
    assert (done.returncode, done.stdout) == (0, expected), done.stderr
    assert "warpstep" not in done.stderr


@pytest.fixture(scope="module")
def saxpy(nvcc):
    return nvcc(EXAMPLES / "saxpy.cu", *SHARED, output="libsaxpy.so")


def test_python_calls_a_library_by_ctypes(warpstep, saxpy):
    done = warpstep("run", "--", sys.executable, EXAMPLES / "saxpy.py", saxpy)
    assert_prints(done, SAXPY_RESULT)


def test_csharp_calls_a_library_by_dllimport(warpstep, saxpy, tmp_path):
    shutil.copy(saxpy, tmp_path)
    program = tmp_path / "Saxpy.exe"
    assert_prints(run(needs_tool("mcs"), EXAMPLES / "Saxpy.cs", f"-out:{program}"), "")
    assert_prints(warpstep("run", "--", needs_tool("mono"), program), SAXPY_RESULT)


def test_octave_clears_and_reloads_a_plugin(warpstep, nvcc, tmp_path):
    includes = run(needs_tool("mkoctfile"), "-p", "INCFLAGS").stdout.split()
    plugin = nvcc(EXAMPLES / "running_total.cu", *SHARED, *includes, output="running_total.mex")
    shutil.copy(plugin, tmp_path)
    octave = [needs_tool("octave-cli"), "--norc", "--no-history", EXAMPLES / "reload.m"]
    # The last total starts from a fresh __device__ variable.
    assert_prints(warpstep("run", "--", *octave, cwd=tmp_path), "5050\n10100\n55\n")


def test_libraries_and_the_program_share_pointers_and_streams(warpstep, nvcc):
    producer = nvcc(EXAMPLES / "libraries/producer.cu", *SHARED)
    consumer = nvcc(EXAMPLES / "libraries/consumer.cu", *SHARED, "-cudart", "shared")
    program = nvcc(EXAMPLES / "libraries/main.cu", producer, consumer)
    done = warpstep("run", "--", program)
    assert_prints(done, f"sum of squares: {sum(i * i for i in range(100))}\n")


@pytest.fixture(scope="module")
def sanitized(compiler, saxpy):
    return compiler("g++")(EXAMPLES / "saxpy_main.cc", "-g", "-fsanitize=address", saxpy)


def test_address_sanitizer_finds_nothing_in_a_correct_program(warpstep, sanitized):
    assert_prints(warpstep("run", "--", sanitized), SAXPY_RESULT)


def test_address_sanitizer_still_finds_a_host_bug(warpstep, sanitized):
    done = warpstep("run", "--", sanitized, 5)
    assert done.returncode == 1
    assert "AddressSanitizer: heap-buffer-overflow" in done.stderr


def test_ctest_has_every_test_served(warpstep, saxpy, tmp_path):
    command = f'"{sys.executable}" "{EXAMPLES}/saxpy.py" "{saxpy}"'
    tests = "".join(f"add_test(test{i} {command})\n" for i in range(3))
    (tmp_path / "CTestTestfile.cmake").write_text(tests)
    done = warpstep("run", "--", needs_tool("ctest"), "-j2", "--verbose", cwd=tmp_path)
    assert done.returncode == 0, done.stdout
    assert done.stdout.count(SAXPY_RESULT) == 3


PYTEST_SUITE = """
import runpy, subprocess, sys

def test_in_process(capsys, monkeypatch):
    monkeypatch.setattr(sys, "argv", {command!r})
    try:
        runpy.run_path(sys.argv[0])
    except SystemExit as ending:
        assert ending.code == 0
    assert capsys.readouterr().out == {result!r}

def test_in_a_child():
    assert subprocess.check_output([sys.executable, *{command!r}], text=True) == {result!r}
"""


def test_pytest_is_served_with_its_children(warpstep, saxpy, tmp_path):
    command = [str(EXAMPLES / "saxpy.py"), str(saxpy)]
    (tmp_path / "test_it.py").write_text(PYTEST_SUITE.format(command=command, result=SAXPY_RESULT))
    done = warpstep("run", "--", sys.executable, "-m", "pytest", "-q", cwd=tmp_path)
    assert done.returncode == 0, done.stdout
    assert "2 passed" in done.stdout
