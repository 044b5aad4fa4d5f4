"""Arithmetic that is malformed is refused by name and place when reached."""

import pytest

KERNEL = """.version 9.0
.target sm_100a
.address_size 64
.visible .entry k(.param .u32 reach) {{
.reg .pred p, q; .reg .b16 h; .reg .b32 r; .reg .b64 x;
ld.param.u32 r, [reach]; setp.eq.u32 p, r, 0; @p ret;
{statement};
ret;
}}
"""


@pytest.mark.parametrize(
    "statement",
    [
        "add.rn.f32x2 x, x",
        "add.rn.f32.f64 r, x, r",
        "cvt.rs.f16x2.f32 r, r, r",
        "cvt.rn.e2m3x2.f32 h, r, r",
        "cvt.rn.f32.e2m1x2 r, h",
        "cvt.s32.f32 r, r",
        "add.sat.u64 x, x, x",
        "add.ftz.f64 x, x, x",
        "mul.s32 r, r, r",
        "mul.wide.u64 x, x, x",
        "add.f32 r, r",
        "mul.f32 r, r, r; add.f32 r, r",
        "setp.ltu.s32 q, r, r",
        "setp.lt.and.s32 q, r, r",
        "lop3.and.b32 r, r, r, r, 1, p",
        "vadd.u32.u32.u32 r, r.b4, r",
        "vadd4.u32.u32.u32 r, r.h10, r, r",
    ],
)
def test_refused_only_when_reached(warpstep, tmp_path, statement):
    module = tmp_path / "k.ptx"
    module.write_text(KERNEL.format(statement=statement))
    command = ["run", module, "--kernel", "k", "--grid", 1, "--block", 1, "--arg"]
    assert warpstep(*command, 0).returncode == 0
    refusal = warpstep(*command, 1)
    assert refusal.returncode == 125
    assert statement.split("; ")[-1].split()[0] in refusal.stderr
    assert "k.ptx:7" in refusal.stderr
