"""Each generation's mma gives the bits of the published model of it."""

import struct
from itertools import groupby
from pathlib import Path

import pytest

from tests.hardware.probes.kernel import kernel, load_registers, store_registers

LINES = Path(__file__).with_name("published_products.txt").read_text().splitlines()
ROWS = [line.split() for line in LINES if not line.startswith("#")]
CASES = {" ".join(key): list(rows) for key, rows in groupby(ROWS, lambda row: row[:2])}


def lanes(a, b, c, scales):
    """The first row and column are in the first four lanes; each lane takes 32 bytes."""
    data = b""
    for t in range(4):
        data += b"".join(
            line[at : at + 4].ljust(4, b"\0") for line in (a, b) for at in (4 * t, 16 + 4 * t)
        )
        data += c + scales + bytes(4)
    return data.ljust(1024, b"\0")


@pytest.mark.parametrize("case", CASES)
def test_matches_the_model(warpstep, tmp_path, case):
    target, form = case.split()
    rows = [[bytes.fromhex(word) for word in row[2:]] for row in CASES[case]]
    is_short = len(rows[0][0]) == 16
    sums = "{%d0, %d1, %d2, %d3}" if ".f32" in form else "{%d0, %d1}"
    operands = "{%r0, %r7}, {%r2}" if is_short else "{%r0, %r7, %r1, %r7}, {%r2, %r3}"
    scales = ", %r5, {0, 0}, %r6, {0, 0}" if "scale" in form else ""
    body = load_registers("r", 8, 0, 32) + ".reg .b32 %d<4>; mov.b32 %d0, %r4;"
    body += f"mma.sync.aligned.{form} {sums}, {operands}, {sums}{scales};" + store_registers("d", 1)
    module, data, out = tmp_path / "probe.ptx", tmp_path / "in", tmp_path / "out"
    module.write_text(kernel(body).replace("sm_90a", target))
    data.write_bytes(b"".join(lanes(*row[:4]) for row in rows))
    arguments = ("--arg", f"in:{data}", "--arg", f"out:{128 * len(rows)}:{out}", "--arg", 0)
    done = warpstep(
        "run", module, "--arch", target.rstrip("a"), "--grid", len(rows), "--block", 32, *arguments
    )
    assert done.returncode == 0, done.stderr
    size = len(rows[0][4])
    assert [d for (d,) in struct.iter_unpack(f"{size}s{128 - size}x", out.read_bytes())] == [
        row[4] for row in rows
    ]
