"""Warp accesses of every form in many patterns, as a program that launches one kernel for each.

    python3 access_cases.py [--share-kernels] [FORM...]

It runs on a GPU and under warpstep alike. record_counters.py asks Nsight Compute about it.
"""

import ctypes
import random
import struct
import sys
from typing import NamedTuple

ALL = 0xFFFFFFFF
MEMORY_BYTES = 32768
TYPES = {1: "u8", 2: "u16", 4: "u32", 8: "v2.u32", 16: "v4.u32"}
REGISTERS = {1: "%v0", 2: "%v0", 4: "%v0", 8: "{%v0, %v1}", 16: "{%v0, %v1, %v2, %v3}"}
EIGHT = "{%v0, %v1, %v2, %v3, %v4, %v5, %v6, %v7}"


class Form(NamedTuple):
    """%s, %g and %any are the lane's element in shared memory, in global memory, and in either by
    the lane's parity. %gs and %gg are the first two as generic addresses. %s_row and %g_row are
    consecutive elements."""

    text: str
    size: int
    whole_warp: bool = False


class Pattern(NamedTuple):
    lanes: int
    elements: list[int]


def forms() -> dict[str, Form]:
    table = {}
    for size, kind in TYPES.items():
        data = REGISTERS[size]
        places = {"shared": (".shared", "%s"), "global": (".global", "%g")}
        if size in (4, 16):
            places |= {
                "generic_shared": ("", "%gs"),
                "generic_global": ("", "%gg"),
                "generic_both": ("", "%any"),
            }
        for name, (space, address) in places.items():
            table[f"ld_{name}_{size}"] = Form(f"ld{space}.{kind} {data}, [{address}];", size)
            table[f"st_{name}_{size}"] = Form(f"st{space}.{kind} [{address}], {data};", size)
    table["ld_nc_4"] = Form("ld.global.nc.u32 %v0, [%g];", 4)
    for space, address in (("shared", "%s"), ("global", "%g")):
        table[f"atom_add_{space}_4"] = Form(f"atom.{space}.add.u32 %v0, [{address}], %v0;", 4)
        table[f"red_one_{space}_4"] = Form(f"red.{space}.add.u32 [{address}], 1;", 4)
        table[f"atom_cas_{space}_4"] = Form(f"atom.{space}.cas.b32 %v0, [{address}], %v0, %v1;", 4)
        table[f"atom_exch_{space}_8"] = Form(f"atom.{space}.exch.b64 %wide, [{address}], %wide;", 8)
        table[f"atom_cas_{space}_8"] = Form(
            f"atom.{space}.cas.b64 %wide, [{address}], %wide, %g;", 8
        )
        table[f"red_float_{space}_4"] = Form(f"red.{space}.add.f32 [{address}], %v0;", 4)
    table["red_add_shared_8"] = Form("red.shared.add.u64 [%s], %wide;", 8)
    table["red_float_global_16"] = Form(f"red.global.add.v4.f32 [%g], {REGISTERS[16]};", 16)
    for count in (1, 2, 4):
        data = "{" + ", ".join(f"%v{i}" for i in range(count)) + "}"
        shape = f"sync.aligned.m8n8.x{count}{'.trans' * (count == 2)}.shared.b16"
        table[f"ldmatrix_{count}"] = Form(f"ldmatrix.{shape} {data}, [%s];", 16, True)
        table[f"stmatrix_{count}"] = Form(f"stmatrix.{shape} [%s], {data};", 16, True)
    for cache, size in (("ca", 4), ("ca", 8), ("ca", 16), ("cg", 16)):
        for name, operands in (
            ("to", "[%s], [%g_row]"),
            ("from", "[%s_row], [%g]"),
            ("both", "[%s], [%g]"),
        ):
            text = f"cp.async.{cache}.shared.global {operands}, {size}; cp.async.wait_all;"
            table[f"copy_{cache}_{name}_{size}"] = Form(text, size)
    table["copy_cg_some_16"] = Form(
        "cp.async.cg.shared.global [%s_row], [%g], 16, %odd; cp.async.wait_all;", 16
    )
    return table


def fragment_forms() -> dict[str, Form]:
    """Their pattern's elements are all the stride."""
    table = {}
    for space, base in (("shared", "%s_base"), ("global", "%g_base")):
        for layout in ("row", "col"):
            shape = f"sync.aligned.{layout}.m16n16k16.{space}"
            for part, kind in (("a", "f16"), ("b", "f16"), ("c", "f32")):
                text = f"wmma.load.{part}.{shape}.{kind} {EIGHT}, [{base}], %element;"
                table[f"wmma_{part}_{layout}_{space}"] = Form(text, 1, True)
            table[f"wmma_d_{layout}_{space}"] = Form(
                f"wmma.store.d.{shape}.f32 [{base}], {EIGHT}, %element;", 1, True
            )
    return table


def patterns() -> dict[str, Pattern]:
    lanes = range(32)
    table = {
        f"stride_{n}": Pattern(ALL, [lane * n for lane in lanes]) for n in (0, 1, 2, 3, 8, 32, 33)
    }
    table["shifted"] = Pattern(ALL, [lane + 1 for lane in lanes])
    table["reversed"] = Pattern(ALL, [31 - lane for lane in lanes])
    for kept in (1, 2, 3, 7, 16, 24, 29, 30):
        table[f"and_{kept}"] = Pattern(ALL, [lane & kept for lane in lanes])
    table["pairs"] = Pattern(ALL, [lane // 2 for lane in lanes])
    table["pairs_apart"] = Pattern(ALL, [lane // 4 * 2 + lane % 2 for lane in lanes])
    table["pairs_of_both_kinds"] = Pattern(
        ALL, [lane // 2 if lane < 16 else lane // 4 * 2 + lane % 2 for lane in lanes]
    )
    table["pairs_in_one_half"] = Pattern(ALL, [lane // 2 if lane < 16 else lane for lane in lanes])
    table["swizzled"] = Pattern(ALL, [lane ^ lane // 8 for lane in lanes])
    table["padded_4"] = Pattern(ALL, [lane + lane // 4 for lane in lanes])
    table["padded_8"] = Pattern(ALL, [lane + lane // 8 for lane in lanes])
    table["rows_of_4"] = Pattern(ALL, [lane // 4 * 64 + lane % 4 for lane in lanes])
    for mask in (0x1, 0x7, 0xFF, 0xFFFF0000, 0x00FF00FF, 0x55555555, 0x80000001):
        for stride in (1, 32):
            table[f"lanes_{mask:x}_stride_{stride}"] = Pattern(
                mask, [lane * stride for lane in lanes]
            )
    # Only random() gives the same numbers in every release of Python.
    draw = random.Random(1).random
    for number in range(24):
        elements = [int(draw() * (8, 64, 1024)[number % 3]) for _ in lanes]
        twin = (0, 0, 1, 2)[number // 3 % 4]
        mask = (
            ALL
            if number < 12
            else int(draw() * ALL) & (ALL if number % 2 else int(draw() * ALL)) | 1 << number
        )
        table[f"random_{number}"] = Pattern(mask, [elements[lane & ~twin] for lane in lanes])
    return table


def sparse_patterns() -> dict[str, Pattern]:
    """Few lanes and few addresses, where wide loads may or may not share wavefronts."""
    draw = random.Random(2).random
    table = {}
    for number in range(60):
        elements = [int(draw() * (2, 8, 24)[number % 3]) for _ in range(32)]
        mask = (
            sum(1 << lane for lane in range(32) if draw() < (0.15, 0.3, 0.7, 1)[number % 4])
            | 1 << number % 32
        )
        twin = (0, 1, 2, 3, 1)[number % 5]
        table[f"sparse_{number}"] = Pattern(mask, [elements[lane & ~twin] for lane in range(32)])
    return table


def suits(form: Form, pattern: Pattern) -> bool:
    # What copies to one place leave there is undefined.
    if form.text.startswith("cp.async") and "[%s]" in form.text and len(set(pattern.elements)) < 32:
        return False
    return pattern.lanes == ALL or not form.whole_warp


def cases() -> list[tuple[str, Form, str, Pattern]]:
    strides = {f"stride_{n}": Pattern(ALL, [n] * 32) for n in (16, 24, 32, 64, 72)}
    wide = {name: form for name, form in forms().items() if name in ("ld_shared_8", "ld_shared_16")}
    groups = (fragment_forms(), strides), (forms(), patterns()), (wide, sparse_patterns())
    return [
        (form_name, form, name, pattern)
        for some_forms, some_patterns in groups
        for name, pattern in some_patterns.items()
        for form_name, form in some_forms.items()
        if suits(form, pattern)
    ]


def kernel(name: str, form: Form) -> str:
    """Addresses depend on arguments, so the compiler knows no pattern and no generic space."""
    return f""".version 8.1
.target sm_90
.address_size 64
.entry {name}(.param .u64 buffer, .param .u64 zero, .param .u32 lanes,
              .param .align 4 .b8 elements[128]) {{
  .shared .align 1024 .b8 tile[{MEMORY_BYTES}];
  .reg .b32 %lane, %element, %t, %s, %s_row, %s_base, %v<8>;
  .reg .b64 %g, %g_row, %g_base, %gs, %gg, %any, %wide, %zero;
  .reg .pred %p, %odd;
  mov.u32 %lane, %tid.x; ld.param.u64 %g_base, [buffer];
  ld.param.u64 %zero, [zero]; mov.u32 %s_base, tile;
  mov.u64 %wide, elements; mad.wide.u32 %wide, %lane, 4, %wide; ld.param.u32 %element, [%wide];
  mad.lo.u32 %s, %element, {form.size}, %s_base; mad.lo.u32 %s_row, %lane, {form.size}, %s_base;
  mad.wide.u32 %g, %element, {form.size}, %g_base;
  mad.wide.u32 %g_row, %lane, {form.size}, %g_base;
  cvt.u64.u32 %gs, %s; cvta.shared.u64 %gs, %gs; xor.b64 %gs, %gs, %zero; xor.b64 %gg, %g, %zero;
  and.b32 %t, %lane, 1; setp.ne.u32 %odd, %t, 0; selp.b64 %any, %gs, %gg, %odd;
  {" ".join(f"add.u32 %v{i}, %lane, {i};" for i in range(8))}
  ld.param.u32 %t, [lanes]; shr.u32 %t, %t, %lane; and.b32 %t, %t, 1;
  setp.eq.u32 %p, %t, 0; @%p ret;
  {form.text}
  cvt.u32.u64 %t, %wide; {" ".join(f"xor.b32 %t, %t, %v{i};" for i in range(8))}
  or.b32 %t, %t, 1; cvt.u32.u64 %v0, %zero; setp.eq.u32 %p, %t, %v0; @%p trap;
}}
"""


def main(arguments: list[str]) -> None:
    share_kernels = "--share-kernels" in arguments
    wanted = [word for word in arguments if not word.startswith("--")]
    cuda = ctypes.CDLL("libcuda.so.1")

    def call(name: str, *values: object) -> None:
        if status := getattr(cuda, name)(*values):
            sys.exit(f"{name} gave {status}")

    context, buffer, module = ctypes.c_void_p(), ctypes.c_uint64(), ctypes.c_void_p()
    call("cuInit", 0)
    call("cuDevicePrimaryCtxRetain", ctypes.byref(context), 0)
    call("cuCtxSetCurrent", context)
    call("cuMemAlloc_v2", ctypes.byref(buffer), ctypes.c_size_t(MEMORY_BYTES))
    functions: dict[str, ctypes.c_void_p] = {}
    for form_name, form, pattern_name, pattern in cases():
        if wanted and form_name not in wanted:
            continue
        name = form_name if share_kernels else f"{form_name}__{pattern_name}"
        if name not in functions:
            call("cuModuleLoadData", ctypes.byref(module), kernel(name, form).encode())
            call(
                "cuModuleGetFunction",
                ctypes.byref(functions.setdefault(name, ctypes.c_void_p())),
                module,
                name.encode(),
            )
        values = [
            bytes(buffer),
            bytes(8),
            struct.pack("I", pattern.lanes),
            struct.pack("32I", *pattern.elements),
        ]
        call(
            "cuLaunchKernel",
            functions[name],
            1,
            1,
            1,
            32,
            1,
            1,
            0,
            None,
            (ctypes.c_char_p * 4)(*values),
            None,
        )
    call("cuCtxSynchronize")


if __name__ == "__main__":
    main(sys.argv[1:])
