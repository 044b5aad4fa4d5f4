"""The arithmetic that came after sm_90. No GPU's answers to it are stored."""

from collections.abc import Iterator
from dataclasses import replace

from .floating import ROUNDED
from .form import Form, forms

SIX_BITS = "<e2m3x2|e3m2x2>"
PAIRS = "mov.b64 x0, {a, b}; mov.b64 x1, {c, e}; mov.b64 x2, {e, a};"
BYTE = ".reg .b8 byte;"
FOUR = ["f32"] * 4


def until_ptx_9_0() -> Iterator[Form]:
    yield from forms(f"{PAIRS} <add|sub|mul>{ROUNDED}<|.ftz>.f32x2 d, x0, x1", "b64", *FOUR)
    yield from forms(f"{PAIRS} fma{ROUNDED}<|.ftz>.f32x2 d, x0, x1, x2", "b64", *FOUR)
    yield from forms("<min|max><|.ftz><|.NaN><|.abs>.f32", "f32", *FOUR[:3])
    for half in ("f16", "bf16"):
        yield from forms(f"<add|sub>{ROUNDED}<|.sat>.f32.{half}", "f32", half, "f32")
        yield from forms(f"fma{ROUNDED}<|.sat>.f32.{half}", "f32", half, half, "f32")
        yield from forms(f"cvt.rs<|.relu><|.satfinite>.{half}x2.f32", "b32", "f32", "f32", "b32")
    yield from forms("redux.sync.<min|max><|.abs><|.NaN>.f32 d, a, -1", "f32", "f32")
    yield from forms("cvt<.rn|.rz>.satfinite<|.relu>.tf32.f32", "b32", "f32")
    yield from forms(f"cvt.rn.satfinite<|.relu>.{SIX_BITS}.f32", "b16", "f32", "f32")
    yield from forms(f"cvt.rn<|.relu>.f16x2.{SIX_BITS}", "b32", "b16")
    narrow = "cvt.rn.satfinite<|.relu>.e2m1x2.f32 byte, a, b"
    yield from forms(f"{BYTE} {narrow}; cvt.u16.u8 d, byte", "b16", "f32", "f32")
    widen = "cvt.rn<|.relu>.f16x2.e2m1x2 d, byte"
    yield from forms(f"{BYTE} cvt.u8.u16 byte, a; {widen}", "b32", "b16")
    yield from forms("cvt<.rz|.rp><|.satfinite>.ue8m0x2.f32", "b16", "f32", "f32")
    yield from forms("cvt<.rz|.rp><|.satfinite>.ue8m0x2.bf16x2", "b16", "bf16x2")
    yield from forms("cvt.rn.bf16x2.ue8m0x2", "b32", "b16")
    for name in ("e4m3", "e5m2", "e2m3", "e3m2", "e2m1"):
        text = f"cvt.rs<|.relu>.satfinite.{name}x4.f32 d, {{a, b, c, a}}, e"
        yield from forms(text, "b16" if name == "e2m1" else "b32", *FOUR[:3], "b32")


def until_ptx_9_5() -> Iterator[Form]:
    yield from forms("<add|sub><|.sat>.<u8x4|s8x4>", "b32", "b32", "b32")
    yield from forms("<min|max>.<u8x4|s8x4|relu.s8x4>", "b32", "b32", "b32")
    yield from forms("add.sat.<u32|u16x2|s16x2>", "b32", "b32", "b32")
    yield from forms("neg.s8x4", "b32", "b32")
    yield from forms("clmad.<lo|hi>.u64", "b64", "b64", "b64", "b64")
    yield from forms("<sin|cos>.approx.ftz.2pi.f32", "f32", "f32")
    yield from forms(f"cvt.rn.satfinite.{SIX_BITS}.<f16x2|bf16x2>", "b16", "b32")
    yield from forms("cvt.rn.satfinite.<e4m3x2|e5m2x2|s2f6x2>.bf16x2", "b16", "bf16x2")
    yield from forms("cvt.rn.satfinite<|.relu>.s2f6x2.f32", "b16", "f32", "f32")
    for source in ("e4m3x2", "e5m2x2", "e2m3x2", "s2f6x2"):
        yield from forms(f"cvt.rn<|.satfinite>.bf16x2.{source}", "b32", "b16")
        yield from forms(f"cvt.rn.scaled::n2::ue8m0.bf16x2.{source}", "b32", "b16", "b16")
    result = "<|.satfinite>.<e4m3x4|e5m2x4>"
    yield from forms(f"<add|sub>.rn{result}.<e4m3x4|e2m3x4|ue8m0x4>", "b32", "b32", "b32")
    yield from forms(f"mul.rn{result}.e5m2x4.e3m2x4", "b32", "b32", "b32")
    yield from forms(f"fma.rn{result}.e4m3x4.e5m2x4", "b32", "b32", "b32", "b32")


def arithmetic() -> Iterator[Form]:
    yield from (replace(form, version="8.8") for form in until_ptx_9_0())
    yield from (replace(form, version="9.5") for form in until_ptx_9_5())
