"""Kernels under hosts that are not C++: C#, Octave and Numba."""

import shutil

from tests.gdb.driver import PROGRAMS, connected, line_of, read_until, stub
from tests.support.bulky import needs_clients, needs_tool
from tests.support.tools import ROOT, run

EXAMPLES = ROOT / "examples/hosts"
LIBRARY = ("-g", "-G", "-shared", "-Xcompiler", "-fPIC")


def test_csharp_stops_in_its_librarys_kernel(warpstep, gdb, nvcc, tmp_path):
    shutil.copy(nvcc(EXAMPLES / "saxpy.cu", *LIBRARY, output="libsaxpy.so"), tmp_path)
    program = tmp_path / "Saxpy.exe"
    run(needs_tool("mcs"), EXAMPLES / "Saxpy.cs", f"-out:{program}").check_returncode()
    with stub(warpstep, "debug", "--", needs_tool("mono"), program) as server:
        with connected(gdb, server.port, "-iex", "set auto-load off") as session:
            session("break saxpy.cu:7 if i == 2")
            assert "block (0,0,0) thread (2,0,0)" in session("continue")
            session("set var y[i] = 0")
            assert "exited normally" in session("continue")
        assert server.finish().stdout == "12 24 6 48\n"


def test_attach_to_octave_before_its_plugin_loads(warpstep, gdb, nvcc, tmp_path):
    includes = run(needs_tool("mkoctfile"), "-p", "INCFLAGS").stdout.split()
    source = EXAMPLES / "running_total.cu"
    shutil.copy(nvcc(source, *LIBRARY, *includes, output="running_total.mex"), tmp_path)
    code = (
        f"cd '{tmp_path}'; disp ready; fflush(stdout); fgetl(stdin); source '{EXAMPLES}/reload.m'"
    )
    octave = [needs_tool("octave-cli"), "--norc", "--no-history", "--eval", code]
    with stub(warpstep, "run", "--", *octave) as server:
        read_until(server.process.stdout, "ready")
        with connected(gdb, server.port) as session:
            session("break running_total.cu:10 if i == 9")
            server.process.stdin.write("go\n\n")  # fgetl looks one character ahead
            # The third call comes after the plugin was cleared.
            for count, total in ((100, 0), (100, 5050), (10, 0)):
                stop = session("continue")
                assert f"count={count})" in stop, stop
                assert f"= {total + 10}\n" in session("print total + values[i]")
            session("detach")
        assert server.finish().stdout == "5050\n10100\n55\n"


def test_a_numba_kernel_steps_in_python(warpstep, gdb, nvcc, monkeypatch):
    python = needs_clients()
    toolkit = nvcc.path.resolve().parents[1]
    if (toolkit / "include").exists():
        monkeypatch.setenv("CUDA_PATH", str(toolkit))
    script = PROGRAMS / "numba_kernel.py"
    line = line_of(script, "product")
    with stub(warpstep, "debug", "--", python, script) as server:
        with connected(gdb, server.port) as session:
            session(f"break numba_kernel.py:{line} if blockIdx.x == 1 && threadIdx.x == 8")
            assert "product = values[i] * factor" in session("continue")
            assert "= 104\n" in session("print i + values.nitems")
            assert "values[i] = product + 1" in session("next")
            assert "= 120\n" in session("print product")
            assert "exited normally" in session("continue")
        assert server.finish().stdout == "121\n"
