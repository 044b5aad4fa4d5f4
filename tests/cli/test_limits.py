"""Each stated limit refuses clearly, under a cap on memory and time; odd encodings do no harm."""

import os
import struct
from pathlib import Path

import pytest

from tests.cli.support import CANNOT, FINDINGS, HERE, findings_in

HEADER = ".version 9.0\n.target sm_90\n.address_size 64\n"
ONE_WARP = ["--grid", "1", "--block", "32"]


def kernel_file(body, outside=""):
    path = Path("k.ptx")
    path.write_text(f"{HEADER}{outside}\n.entry k() {{\n{body}\nret; }}\n")
    return path


def using_registers(count):
    """Each statement names four."""
    return f".reg .v4 .b32 %v<{count}>;" + "".join(f"x %v{n};" for n in range(count // 4))


PAST_A_LIMIT = {
    "scopes": (lambda: kernel_file("{" * 100_000 + "}" * 100_000), "limit of 200"),
    "brackets": (lambda: kernel_file("mov.b32 x, " + "(" * 100_000), "limit of 200"),
    "registers": (lambda: kernel_file(using_registers(1_100_000)), "limit of 1048576 registers"),
    "names": (lambda: kernel_file("", ".global .b8 x<2000000>;"), "limit of 1048576 names"),
    "stem": (lambda: kernel_file(f".reg .b32 {'r' * 201}<2>;"), "limited to 200 characters"),
    "variable": (lambda: kernel_file("", ".global .b8 x[1<<41];"), "limit of 1099511627776 bytes"),
    "initial": (lambda: kernel_file("", ".global .b8 x[2][1<<30] = {{1}, {1}};"), "of 536870912"),
    "alignment": (lambda: kernel_file("", ".global .align 33554432 .b8 x;"), "up to 16777216"),
    "local": (lambda: kernel_file(".local .b8 x[600000]; st.local.u8 [x], 1;"), "512 KiB"),
    "shared": (lambda: kernel_file(".shared .b8 x[600000]; st.shared.u8 [x], 1;"), "is 232448"),
}


@pytest.mark.parametrize("name", PAST_A_LIMIT)
def test_ptx_past_a_limit(warpstep, name):
    make, told = PAST_A_LIMIT[name]
    done = warpstep.capped("run", make(), *ONE_WARP)
    assert (done.returncode, told in done.stderr) == (CANNOT, True), done.stderr


def test_far_more_registers_than_compilers_use(warpstep):
    moves = "".join(f"mov.b64 {{%r{n}, %r{n + 1}}}, 0;" for n in range(0, 100_000, 2))
    done = warpstep.capped("run", kernel_file(".reg .b32 %r<100000>;" + moves), *ONE_WARP)
    assert (done.returncode, done.stderr) == (0, "")


def test_a_file_that_is_too_large_is_not_read(warpstep):
    os.truncate(kernel_file(""), (1 << 30) + 1)
    done = warpstep.capped("run", "k.ptx", *ONE_WARP)
    assert (done.returncode, "limit of 1024 MiB" in done.stderr) == (CANNOT, True)
    done = warpstep.capped("inspect", "k.ptx")
    assert (done.returncode, "limit of 1073741824" in done.stdout) == (1, True)


@pytest.mark.parametrize("verb", ["run", "check"])
def test_endless_recursion(warpstep, verb):
    done = warpstep.capped(verb, kernel_file("call f;", ".func f() { call f; ret; }"), *ONE_WARP)
    status = FINDINGS if verb == "check" else 1
    assert (done.returncode, "nested 4096 deep" in done.stderr) == (status, True)


@pytest.mark.parametrize(("size", "told"), [(5 << 30, "over 4 GiB"), (3 << 30, "ends too early")])
def test_a_capture_that_claims_too_much(warpstep, size, told):
    manifest = b'{"units": [{"ptx": %d}]}' % size
    content = struct.pack("<Q", len(manifest)) + manifest
    # A zstd frame of one stored block.
    frame = b"\x28\xb5\x2f\xfd\x00\x00" + (len(content) << 3 | 1).to_bytes(3, "little") + content
    Path("big").write_bytes((HERE / "data/version1.capture").read_bytes()[:12] + frame)
    done = warpstep.capped("run", "big")
    assert (done.returncode, told in done.stderr) == (CANNOT, True), done.stderr


def test_crlf_a_byte_order_mark_and_a_foreign_path_change_nothing(warpstep, kernels):
    Path("größe 数").mkdir()
    odd = Path("größe 数/é.ptx")
    odd.write_bytes(b"\xef\xbb\xbf" + kernels.read_bytes().replace(b"\n", b"\r\n"))
    launch = ["--kernel", "scale", *ONE_WARP, "--arg", "zeros:4", "zeros:128", "2", "32"]
    for path, report in ((kernels, "clean.json"), (odd, "odd.json")):
        assert warpstep("check", path, "--report", report, *launch).returncode == FINDINGS
    assert findings_in(Path("odd.json")) == findings_in(Path("clean.json"))

    commands = ["--batch", "--ex", "next", "--ex", "info source"]
    shown = warpstep("gdb", odd, "--source", "ptx", *commands, *launch).stdout
    assert ("é.ptx" in shown, "ld.param" in shown) == (True, True), shown
