"""The Python clients of examples/hosts/clients, as PyPI ships them."""

import json
import os
from pathlib import Path

import pytest

from tests.support.bulky import needs_clients
from tests.support.tools import OWN_TOOLKIT, ROOT

EXAMPLES = ROOT / "examples/hosts/clients"
SQUARES = "[0, 1, 4, 9, 16, 25]\n"


@pytest.fixture
def python(warpstep, nvcc, tmp_path):
    """Runs a script under warpstep, with caches that last for one test."""
    path = needs_clients()
    toolkit = nvcc.path.resolve().parents[1]
    if not (toolkit / "include").exists():
        toolkit = OWN_TOOLKIT
    env = {
        "HOME": str(tmp_path),
        "XDG_CACHE_HOME": str(tmp_path),
        "CUDA_PATH": str(toolkit),
        "PATH": f"{toolkit}/bin:{os.environ['PATH']}",
    }

    def run_script(script, *verb):
        return warpstep(*(verb or ["run"]), "--", path, script, env=env, timeout=600)

    return run_script


@pytest.mark.parametrize(
    ("client", "expected"),
    [
        ("cuda_bindings", SQUARES),
        ("cupy", SQUARES + "[10, 9, 6, 1, 6, 15]\n[5.0, 13.0]\n55\n"),
        ("numba", f"{[sum(range(64)), sum(range(64, 128))]}\n"),
        ("pycuda", SQUARES + "[0, 2, 8, 18, 32, 50]\n"),
        ("triton", "softmax True\nproduct True\n"),
    ],
    ids=lambda value: value if value.isidentifier() else "",
)
def test_client_runs_unmodified(python, client, expected):
    done = python(EXAMPLES / f"with_{client}.py")
    assert (done.returncode, done.stdout) == (0, expected), done.stderr
    assert "warpstep:" not in done.stderr


def places_of_first_finding(report):
    places = json.loads(report.read_text())["findings"][0]["locations"]
    return {(Path(place["file"]).name, place["line"]) for place in places}


def line_of(text, source):
    return source[: source.index(text)].count("\n") + 1


def test_pycuda_runs_with_options_of_its_own(python, tmp_path):
    source = (
        (EXAMPLES / "with_pycuda.py").read_text().replace('}\n""")', '}\n""", options=["-O2"])')
    )
    assert "-O2" in source
    script = tmp_path / "options.py"
    script.write_text(source[: source.index("print((values + values)")])
    done = python(script)
    assert (done.returncode, done.stdout) == (0, SQUARES), done.stderr


def test_overrun_in_a_triton_kernel_has_its_python_line(python, tmp_path):
    source = (EXAMPLES / "with_triton.py").read_text()
    source = source.replace("tl.load(rows + places", "tl.load(rows + 1 + places")
    script = tmp_path / "overrun.py"
    script.write_text(source[: source.index("square[")])
    report = tmp_path / "report.json"
    done = python(script, "check", "--checks", "out-of-bounds", "--report", report)
    assert done.returncode == 66, done.stderr
    assert ("overrun.py", line_of("rows + 1", source)) in places_of_first_finding(report)


def test_race_in_a_numba_kernel_has_its_python_line_also_from_the_cache(python, tmp_path):
    source = (EXAMPLES / "with_numba.py").read_text()
    source = source.replace("cuda.syncthreads()", "pass")
    source = source.replace("@cuda.jit", "@cuda.jit(lineinfo=True, cache=True)")
    script = tmp_path / "racy.py"
    script.write_text(source + "print(len(block_sums.stats.cache_hits))\n")
    report = tmp_path / "report.json"
    for cache_hits in "01":
        done = python(script, "check", "--checks", "race", "--report", report)
        assert (done.returncode, done.stdout.split()[-1]) == (66, cache_hits), done.stderr
        assert ("racy.py", line_of("+= partial", source)) in places_of_first_finding(report)


CUPY_LIBRARIES = """
import cupy as cp, numpy as np
a = np.arange(12.0).reshape(3, 4)
print(np.array_equal((cp.asarray(a) @ cp.asarray(a).T).get(), a @ a.T))
print(np.allclose(cp.fft.rfft2(cp.asarray(a)).get(), np.fft.rfft2(a)))
print(abs(cp.random.randn(10000).get().std() - 1) < 0.05)
"""


def test_cupy_finds_the_stand_ins(python, tmp_path):
    (tmp_path / "libraries.py").write_text(CUPY_LIBRARIES)
    done = python(tmp_path / "libraries.py", "check")
    assert (done.returncode, done.stdout) == (0, "True\n" * 3), done.stderr


CUPY_BUGS = '''
import threading, cupy
module = cupy.RawModule(code="""
extern "C" __global__ void overrun(int* out) { out[threadIdx.x] = 1; }
extern "C" __global__ void late(int* out) { out[threadIdx.x] = 1; }
extern "C" __global__ void fresh(int* out) { out[threadIdx.x] += 1; }
""")
def launch(name, threads, array):
    module.get_function(name)((1,), (threads,), (array,))

cupy.zeros(1024, "i4")  # the next two are cut from its memory, with no gap
first, second = cupy.zeros(128, "i4"), cupy.zeros(128, "i4")
assert second.data.ptr - first.data.ptr == 512
launch("overrun", 129, first)
launch("late", 128, cupy.uint64(cupy.zeros(128, "i4").data.ptr))
launch("fresh", 128, cupy.empty(128, "i4"))

worker = threading.Thread(target=lambda: launch("fresh", 100, cupy.zeros(100, "i4")))
worker.start(), worker.join()
print(cupy.get_default_memory_pool().used_bytes())
'''


def test_cupys_arrays_have_their_own_bounds_and_lifetime_in_every_thread(python, tmp_path):
    script, report = tmp_path / "bugs.py", tmp_path / "report.json"
    script.write_text(CUPY_BUGS)
    done = python(script, "check", "--report", report)
    assert (done.returncode, done.stdout) == (66, "1024\n"), done.stderr
    findings = json.loads(report.read_text())["findings"]
    assert [(finding["kind"], finding["kernel"]) for finding in findings] == [
        ("out-of-bounds", "overrun"),
        ("use-after-free", "late"),
        ("uninitialized", "fresh"),
    ]
    assert ("bugs.py", line_of("first, second", CUPY_BUGS)) in places_of_first_finding(report)
