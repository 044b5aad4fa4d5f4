"""warpstep's own tests of conditions against gdb's, and saved arrays against NumPy."""

import random
import re
import stat
from contextlib import contextmanager

import numpy as np

from tests.gdb.driver import PROGRAMS, connected, line_of, stub

OPERANDS = """lane offset wrapped wide tiny single twice own.id link->mass own.place[1][lane%2]
alias tile[31-lane] *input input[lane] bias threadIdx.x 0 3 16u 0.1 0.1f 1.5e0 -2
(float)half""".split()


@contextmanager
def stopped(warpstep, nvcc, gdb, name):
    source = PROGRAMS / name
    program = nvcc(source, "-g", "-G")
    script = warpstep("gdb", "--script").stdout.strip()
    with (
        stub(warpstep, "debug", "--", program) as server,
        connected(gdb, server.port, "-x", script, program) as session,
    ):
        session(f"tbreak {name}:{line_of(source, 'ready')}")
        session("continue")
        yield session


def number(generator, depth):
    choice = generator.random()
    if depth == 0 or choice < 0.3:
        return generator.choice(OPERANDS)
    if choice < 0.45:
        prefix = generator.choice(["- ", "!", "(float)", "(double)"])
        return f"{prefix}({number(generator, depth - 1)})"
    left, right = number(generator, depth - 1), number(generator, depth - 1)
    return f"({left} / 3)" if choice < 0.55 else f"({left} {generator.choice('+-*')} {right})"


def condition(generator, depth):
    if depth and generator.random() < 0.4:
        left, right = condition(generator, depth - 1), condition(generator, depth - 1)
        return f"{generator.choice(['', '!'])}({left}) {generator.choice(['&&', '||'])} {right}"
    relation = generator.choice(["<", ">", "<=", ">=", "==", "!="])
    return f"{number(generator, 2)} {relation} {number(generator, 1)}"


def threads_in(answer):
    found = re.search(r"threads ([\d,-]+)$", answer, re.M)
    bounds = [part.split("-") for part in found[1].split(",")] if found else []
    return [thread for ends in bounds for thread in range(int(ends[0]), int(ends[-1]) + 1)]


def test_conditions_agree_with_gdb(warpstep, nvcc, gdb):
    generator = random.Random(1)
    partial = 0
    with stopped(warpstep, nvcc, gdb, "operands.cu") as session:
        for _ in range(150):
            text = condition(generator, 2)
            truths = re.findall(r"^ *\d+  (true|false)$", session(f"lanes {text}"), re.M)
            answer = session(f"cuda find {text}")
            assert len(truths) == 32 and "of the 32" in answer, (text, answer)
            expected = [lane for lane, truth in enumerate(truths) if truth == "true"]
            assert threads_in(answer) == expected, text
            partial += 0 < len(expected) < 32
    assert partial > 50


def test_saved_arrays_load_in_numpy(warpstep, nvcc, gdb, tmp_path):
    path = tmp_path / "a folder" / "saved.npy"
    path.parent.mkdir()
    pairs = np.arange(6, dtype=np.float32).reshape(2, 3, 1) * np.float32([1, -1])
    with stopped(warpstep, nvcc, gdb, "formats.cu") as session:
        for expression, expected in (
            ("grid", pairs),
            ("values", np.float32([1, 2.5, np.nan, -4, np.inf])),
            ("brains[0] @ 4 @ 2", np.arange(8, dtype=np.float32).reshape(2, 4) / 2),
            ("pair", np.float16([1, 0.25])),
            ("four", np.float32([1, -2, 0.5, 57344])),
            ("blockDim", np.uint32([64, 1, 1])),
        ):
            assert "Wrote" in session(f'cuda save {expression} "{path}"')
            np.testing.assert_array_equal(np.load(path), expected, strict=True)
        assert stat.S_IMODE(path.stat().st_mode) == 0o600
        assert "Cannot access" in session(f'cuda save brains[0]@1000000000 "{path}"')
        assert np.load(path).tolist() == [64, 1, 1]
    assert list(path.parent.iterdir()) == [path]
