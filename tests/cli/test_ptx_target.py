"""A kernel in a PTX file as the target."""

from pathlib import Path

import numpy as np
import pytest

from tests.cli.support import CANNOT, FINDINGS, TIMEOUT, findings_in, kinds_in, line_of

VALUES = np.arange(48, dtype=np.float32).reshape(6, 8)


@pytest.fixture
def launch(warpstep, kernels):
    def run(line, verb="run"):
        kernel, *rest = line.split()
        return warpstep(verb, kernels, "--kernel", kernel, "--grid", "1", "--block", "64", *rest)

    return run


def test_npy_in_and_out(launch):
    np.save("in.npy", VALUES)
    done = launch("scale --arg in:in.npy --arg out:6x8xf32:out.npy --arg -2.5 --arg 48", "check")
    assert done.returncode == 0
    np.testing.assert_array_equal(np.load("out.npy"), VALUES * np.float32(-2.5), strict=True)


def test_raw_in_and_bytes_out(launch):
    VALUES.tofile("in:put")
    assert launch("scale --arg in:in:put out:192:out.npy 0f40000000 0x30").returncode == 0
    assert np.load("out.npy").tobytes() == (VALUES * 2).tobytes()


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
def test_inout_keeps_its_shape(launch, version):
    VALUES.tofile("in")
    with Path("both.npy").open("wb") as file:
        np.lib.format.write_array(file, VALUES, version)
    assert launch("scale --arg in:in inout:both.npy 0 8").returncode == 0
    expected = VALUES.copy()
    expected[0] = 0
    np.testing.assert_array_equal(np.load("both.npy"), expected)


@pytest.mark.parametrize("name", ["UPPER.NPY", "no_extension"])
def test_an_array_is_known_by_its_start(launch, name):
    with Path(name).open("wb") as file:
        np.save(file, VALUES)
    assert launch(f"scale --arg in:{name} out:6x8xf32:OUT.NPY 1 48").returncode == 0
    np.testing.assert_array_equal(np.load("OUT.NPY"), VALUES, strict=True)


def test_scalars_and_structures(launch):
    done = launch("scalars --block 1 --arg -7 --arg -5000000000 1e-3 --arg bytes:01000000feffffff")
    assert done.stdout == "-7 -5000000000 0.001 1 -2\n"


def test_check_knows_each_buffers_size_and_state(launch):
    done = launch("scale --arg zeros:256 zeros:252 1 64 --report r.json", "check")
    assert done.returncode == FINDINGS
    (finding,) = findings_in(Path("r.json"))
    assert (finding["kind"], finding["locations"][0]["line"]) == ("out-of-bounds", line_of("scale"))
    launch("scale --arg out:256:unwritten zeros:256 2 64 --report r.json", "check")
    assert kinds_in(Path("r.json")) == ["uninitialized"]


def test_a_fault_writes_no_output(launch):
    Path("out").write_text("old")
    done = launch("scale --arg 0 out:256:out 1 64")
    assert done.returncode == 1
    assert f"cases.cu:{line_of('scale')}" in done.stderr
    assert Path("out").read_text() == "old"


def test_deadlock_and_timeout(launch):
    assert launch("stuck --arg zeros:4").returncode == FINDINGS
    assert launch("endless --arg zeros:256 --timeout 0.3").returncode == TIMEOUT


def test_explore_compares_outputs_and_leaves_the_files(launch):
    Path("out").write_bytes(bytes(16))
    done = launch("tickets --grid 4 --block 1 --arg inout:out --schedules 20", "explore")
    assert done.returncode == 0
    assert "the output differs" in done.stderr
    assert Path("out").read_bytes() == bytes(16)


@pytest.mark.parametrize(
    ("line", "told"),
    [
        ("missing", "has no kernel missing; it has"),
        ("scale --arg 1", "takes 4 arguments (.u64, .u64, .f32, .u32)"),
        ("scale --arg 0 0 1 1.5", "parameter 4"),
        ("scale --arg 0 0 1 4294967296", "parameter 4"),
        ("scale --arg 0 0 1 zeros:4", "64-bit pointer"),
        ("scale --arg in:missing 0 1 1", "cannot read missing"),
        ("scale --arg zeros:99999999999999 0 1 1", "more memory"),
        ("scale --arg out:4:a out:4:./a 1 1", "named twice"),
        ("scale --arg in:short.npy 0 1 1", "its shape takes 192 bytes"),
        ("scale --arg in:big.npy 0 1 1", "big-endian"),
        ("scale --arg in:objects.npy 0 1 1", "not plain numbers"),
        ("scale --arg in:fortran.npy 0 1 1", "Fortran order"),
        ("scale --arg in:bundle.npz 0 1 1", ".npz archive"),
        ("scale --arg in:bundle 0 1 1", ".npz archive"),
        ("scale --arg out:4:out.npz 0 1 1", "is an archive"),
        ("stuck --arg 0 --block 33,32", "the limit is 1024"),
        ("stuck --arg 0 --grid 1,65536", "a grid cannot have (1,65536,1)"),
        ("stuck --arg 0 --grid 3 --cluster 2", "must divide it"),
        ("stuck --arg 0 --shared 300000", "shared memory"),
        ("stuck --arg 0 --arch sm_80", "is for sm_90"),
    ],
)
def test_refusals(launch, line, told):
    np.save("short.npy", VALUES)
    Path("short.npy").write_bytes(Path("short.npy").read_bytes()[:-1])
    np.save("big.npy", VALUES.astype(">f4"))
    np.save("objects.npy", VALUES.astype(object))
    np.save("fortran.npy", np.asfortranarray(VALUES))
    np.savez("bundle.npz", VALUES)
    Path("bundle").write_bytes(Path("bundle.npz").read_bytes())
    done = launch(line)
    assert done.returncode == CANNOT
    assert told in done.stderr


def test_malformed_ptx_is_refused_with_its_place(warpstep):
    Path("bad.ptx").write_text(".version 8.0\n.target sm_90\n.address_size 64\n.entry k( {\n")
    done = warpstep("run", "bad.ptx", "--grid", "1", "--block", "1")
    assert done.returncode == CANNOT
    assert "bad.ptx:4:" in done.stderr
