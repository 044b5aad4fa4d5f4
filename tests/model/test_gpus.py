"""Which GPU a program gets, and what that one allows."""

import re
import sys
from pathlib import Path

import pytest

from tests.cli.support import CANNOT, FINDINGS
from tests.support.tools import ROOT

HERE = Path(__file__).parent
ROWS = re.findall(
    r"^\| `(sm_\d+)` \| (.+?) \| (\d+) \| [\d.]+ \| (\d+) \| \d+ \| (\d+) \|",
    (ROOT / "docs/gpus.md").read_text(),
    re.M,
)


@pytest.fixture(scope="module")
def device(nvcc):
    return nvcc(HERE / "device.cu", "-arch=compute_75")


def kernel(folder, target, body):
    path = folder / "k.ptx"
    path.write_text(f".version 9.0\n.target {target}\n.address_size 64\n.entry k() {{ {body} }}")
    return path, "--grid", 2, "--block", 32


@pytest.mark.parametrize(("arch", "name", "count", "threads", "shared"), ROWS)
def test_is_what_the_manual_says(warpstep, device, arch, name, count, threads, shared):
    said = warpstep("run", "--arch", arch, "--", device).stdout
    capability = f"{arch[3:-1]}.{arch[-1]}"
    warps = int(threads) // 32
    assert said == f"{name}, {capability}: {count} {count}, {warps} warps, {shared} KiB\n"


def test_the_manual_lists_every_gpu():
    rows = re.findall(r'^  \{(\d+), +"', (ROOT / "model/gpus.cpp").read_text(), re.M)
    assert [f"sm_{number}" for number in rows] == [row[0] for row in ROWS] != []


@pytest.mark.parametrize("arch", [row[0] for row in ROWS])
def test_occupancy_is_that_of_nvidias_calculator(warpstep, device, arch):
    assert warpstep("run", "--arch", arch, "--", device, "occupancy").stdout == "0 0\n"


def test_a_small_gpu_runs_out_of_memory(warpstep, device):
    assert warpstep("run", "--arch", "sm_75", "--", device, "memory").stdout == "2"
    assert warpstep("run", "--arch", "sm_86", "--", device, "memory").stdout == "0"


@pytest.mark.parametrize("arch", ["sm_75", "sm_90"])
def test_blocks_that_wait_for_each_other_must_fit(warpstep, device, arch):
    assert warpstep("run", "--arch", arch, "--", device, "fits").returncode == 0
    done = warpstep("run", "--arch", arch, "--", device, "one too many")
    assert (done.returncode, "so 1 more cannot start" in done.stderr) == (FINDINGS, True)


def test_a_seed_starts_no_block_so_early_that_a_scan_hangs(warpstep, device):
    assert warpstep("run", "--arch", "sm_75", "--seed", 1, "--", device, "scan").returncode == 0


@pytest.mark.parametrize(
    ("flags", "name"),
    [
        (["-arch=compute_75"], "H100"),
        (["-arch=sm_120"], "RTX 5090"),
        (["-arch=sm_100a"], "B200"),
        # The device runtime that this links has PTX for the newest GPU alone.
        (["-arch=sm_90", "-rdc=true", "-Xlinker=-u,cudaLaunchDeviceV2"], "H100"),
    ],
)
def test_a_program_gets_the_gpu_that_it_needs(warpstep, nvcc, flags, name):
    program = nvcc(HERE / "device.cu", *flags)
    done = warpstep("run", "--", program)
    assert (name in done.stdout, done.stderr) == (True, "")
    assert re.search(f"^GPU: .*{name}", warpstep("inspect", program).stdout, re.M)


def test_so_does_the_host_of_a_plugin(warpstep, nvcc):
    plugin = nvcc(HERE / "device.cu", "-arch=sm_120", "-shared", "-Xcompiler=-fPIC")
    code = f"import ctypes; ctypes.CDLL('{plugin}').main(0, None)"
    assert "RTX 5090" in warpstep("run", "--", sys.executable, "-c", code).stdout


def test_a_given_gpu_refuses_code_for_another(warpstep, nvcc, tmp_path):
    program = nvcc(HERE / "device.cu", "-arch=sm_120")
    assert warpstep("run", "--arch", "sm_90", "--", program).returncode == CANNOT
    launch = kernel(tmp_path, "sm_90a", "ret;")
    assert warpstep("run", *launch).returncode == 0
    done = warpstep("run", "--arch", "sm_100", *launch)
    assert (done.returncode, "is for sm_90a" in done.stderr) == (CANNOT, True)


@pytest.mark.parametrize(
    ("arch", "options", "phrase"),
    [
        ("sm_75", ["--shared", 65537], "the limit of the Tesla T4 is 65536"),
        ("sm_89", ["--cluster", 2], "2 blocks in a cluster"),
        ("sm_75", ["--cooperative", "--grid", 41, "--shared", 40000], "holds 40"),
    ],
)
def test_a_launch_must_fit_the_gpu(warpstep, tmp_path, arch, options, phrase):
    path, *shape = kernel(tmp_path, "sm_75", "ret;")
    launch = [path, *(shape[2:] if "--grid" in options else shape), *options]
    assert warpstep("run", *launch).returncode == 0
    done = warpstep("run", "--arch", arch, *launch)
    assert (done.returncode, phrase in done.stderr) == (CANNOT, True), done.stderr


def test_an_empty_cluster_is_refused(warpstep, tmp_path):
    path, *shape = kernel(tmp_path, "sm_90", "ret;")
    path.write_text(path.read_text().replace("k()", "k() .reqnctapercluster 0, 0, 0"))
    assert warpstep("run", path, *shape).returncode == CANNOT


def test_a_capture_keeps_its_gpu(warpstep, tmp_path):
    body = ".reg .b32 r; .reg .pred p; mov.u32 r, %nsmid; setp.eq.u32 p, r, 40; @p trap;"
    capture = tmp_path / "capture"
    warpstep("run", "--arch", "sm_75", "--record", capture, *kernel(tmp_path, "sm_75", body))
    assert "trap" in warpstep("run", capture).stderr
    assert warpstep("run", "--arch", "sm_80", capture).returncode == 0


def test_a_capture_that_names_no_gpu_still_repeats_its_finding(warpstep):
    """Version 0.1.0 made it. Before its overrun it runs redux under sm_75, nests calls that take
    20 KiB, and has 200 blocks of 200,000 shared bytes wait for each other."""
    done = warpstep("check", HERE / "data/no_gpu.capture")
    assert (done.returncode, "out-of-bounds" in done.stderr) == (FINDINGS, True), done.stderr
