"""The arithmetic after sm_90, held to what others say of it."""

import functools
import operator
import sys
from fractions import Fraction
from pathlib import Path

import pytest

from tests.conformance import answers, inputs
from tests.conformance.batches import BLOCK, GRID, Batch
from tests.conformance.forms.blackwell import FOUR, PAIRS
from tests.conformance.forms.form import Form, expand
from tests.hardware.probes import blackwell
from tests.support.tools import ROOT

HERE = Path(__file__).parent


@pytest.fixture
def results(warpstep, tmp_path):
    """Each form's result in each case, as integers."""

    def run(target, *forms):
        batch = Batch(forms)
        module, data, out = tmp_path / "forms.ptx", tmp_path / "in", tmp_path / "out"
        module.write_text(batch.ptx().replace("8.2", "9.5", 1).replace("sm_90", target))
        data.write_bytes(batch.input())
        arguments = ["--arg", f"in:{data}", "--arg", f"out:{batch.offsets()[-1]}:{out}"]
        done = warpstep("run", module, "--grid", GRID, "--block", BLOCK, *arguments)
        assert done.returncode == 0, done.stderr
        codes = {2: "H", 4: "I", 8: "Q"}
        return [
            list(memoryview(part).cast(codes[len(part) // inputs.CASES]))
            for _, part in batch.split(out.read_bytes())
        ]

    return run


def definitions():
    """The manual defines these by instructions whose results an H100 has recorded."""
    for name in expand("<add|sub|mul|fma>.<rn|rz|rm|rp><|.ftz>"):
        third = (", x2", ", e", ", a") if "fma" in name else ("",) * 3
        old = (
            f"{name}.f32 r0, a, c{third[1]}; {name}.f32 r1, b, e{third[2]}; mov.b64 d, {{r0, r1}};"
        )
        yield FOUR, "b64", f"{PAIRS} {name}.f32x2 d, x0, x1{third[0]};", old
    for name in expand("<min|max><|.ftz><|.NaN>"):
        old = f"{name}.f32 d, a, b; {name}.f32 d, d, c;"
        yield FOUR, "f32", f"{name}.f32 d, a, b, c;", old
        magnitudes = "abs.f32 a, a; abs.f32 b, b; abs.f32 c, c;"
        yield FOUR, "f32", f"{name}.abs.f32 d, a, b, c;", magnitudes + old
    for name in expand("<min|max><|.NaN>"):
        step = "shfl.sync.bfly.b32 b, d, {}, 31, -1; " + name + ".f32 d, d, b;"
        old = "mov.b32 d, a;" + "".join(step.format(1 << i) for i in range(5))
        yield FOUR, "f32", f"redux.sync.{name}.f32 d, a, -1;", old
    for half in ("f16", "bf16"):
        kinds, widen = [half, half, "f32"], f"cvt.f32.{half} r0, a; cvt.f32.{half} r1, b;"
        for mode in expand(".<rn|rm><|.sat>"):
            yield kinds, "f32", f"sub{mode}.f32.{half} d, a, c;", f"{widen} sub{mode}.f32 d, r0, c;"
            old = f"{widen} fma{mode}.f32 d, r0, r1, c;"
            yield kinds, "f32", f"fma{mode}.f32.{half} d, a, b, c;", old
    for name in expand("<add|sub|min|max>.<u|s>"):
        opcode, sign = name.split(".")
        saturation = ".sat" if opcode in ("add", "sub") else ""
        old = f"v{opcode}4.{sign}32.{sign}32.{sign}32{saturation} d, a, b, 0;"
        yield ["b32", "b32"], "b32", f"{opcode}{saturation}.{sign}8x4 d, a, b;", old


def test_new_forms_equal_their_definitions(results):
    groups = {}
    for kinds, result, *texts in definitions():
        groups.setdefault(tuple(kinds), []).extend(
            Form(text, result, tuple(kinds)) for text in texts
        )
    for forms in groups.values():
        got = results("sm_107f", *forms)
        assert [forms[i].text for i in range(0, len(forms), 2) if got[i] != got[i + 1]] == []


def test_a_carryless_product(results):
    kinds = ("b64",) * 3
    low, high = results(
        "sm_80", *(Form(f"clmad.{part}.u64 d, a, b, c;", "b64", kinds) for part in ("lo", "hi"))
    )
    for (a, b, c), got in zip(inputs.cases(kinds), zip(high, low, strict=True), strict=True):
        product = functools.reduce(operator.xor, (b << i for i in range(64) if a >> i & 1), 0)
        assert got == (product >> 64 ^ c, product % 2**64 ^ c)


@pytest.mark.parametrize(
    ("statement", "low_bits", "share"),
    [
        # Each value lies `share` of the way from the pattern `low_bits` to the next.
        ("cvt.rs.f16x2.f32 d, 0f00000000, 0f3f800800, r0", 0x3C00, Fraction(1, 4)),
        ("cvt.rs.bf16x2.f32 d, 0f00000000, 0fbf80e000, r0", 0xBF80, Fraction(7, 8)),
        ("cvt.rs.satfinite.e4m3x4.f32 d, {r1, r1, r1, 0f3f860000}, r0", 0x38, Fraction(3, 8)),
        ("cvt.rs.satfinite.e2m3x4.f32 d, {r1, r1, r1, 0f3d800000}, r0", 0, Fraction(1, 2)),
    ],
)
def test_stochastic_rounding_is_unbiased(results, statement, low_bits, share):
    step = 4 if ".f16x2" in statement else 32  # so that the cases span the random bits
    text = f"mul.lo.u32 r0, index, {step}; mov.b32 r1, 0; {statement};"
    (got,) = results("sm_100a", Form(text, "b32", ("b32",)))
    assert (got.count(low_bits + 1), got.count(low_bits)) == (
        share * len(got),
        (1 - share) * len(got),
    )


@pytest.mark.parametrize("target", ["100a", "120a"])
def test_conversions_equal_the_toolkits_host_versions(warpstep, nvcc, target):
    program = nvcc(
        HERE / "narrow_conversions.cu", f"-gencode=arch=compute_{target},code=compute_{target}"
    )
    assert warpstep("check", "--", program).stdout == "0 differ\n"


def test_every_new_form_is_recorded_on_some_gpu(warpstep, tmp_path):
    def record(arch, *options):
        command = [sys.executable, "-m", "tests.conformance.record", "blackwell", *options]
        return warpstep(
            "run", "--arch", arch, "--", *command, "--output", tmp_path / arch, cwd=ROOT
        )

    record("sm_100")
    differences = record("sm_120", "--compare", tmp_path / "sm_100").stdout
    assert ("cvt.rs.f16x2" in differences, "f32x2" in differences) == (True, False)
    first, second = (answers.load(tmp_path / arch) for arch in ("sm_100", "sm_120"))
    assert len(first) == len(list(blackwell.probes()))
    failures = (b"error ", b"exit ")
    assert [
        name
        for name in first
        if first[name].first_results.startswith(failures)
        and second[name].first_results.startswith(failures)
    ] == []
