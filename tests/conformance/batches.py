"""Turns forms into kernels: `check(inputs, results)`, with one thread for each case."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from . import inputs
from .forms.form import INPUT_REGISTERS, Form, width

KERNEL = "probe"
BLOCK = 128
GRID = inputs.CASES // BLOCK
FORMS_PER_KERNEL = 100

PROLOGUE = f"""
.address_size 64
.global .align 16 .b8 global_scratch[{16 * inputs.CASES}];
.visible .entry {KERNEL}(.param .u64 inputs, .param .u64 results) {{
.shared .align 16 .b8 shared_scratch[{16 * BLOCK}];
.reg .b32 thread, index, leader, own_shared, warp_shared;
.reg .b64 row, output, slot, own_global, warp_global;
mov.u32 thread, %tid.x;
mov.u32 index, %ctaid.x;
mad.lo.u32 index, index, {BLOCK}, thread;
ld.param.u64 row, [inputs];
cvta.to.global.u64 row, row;
mad.wide.u32 row, index, 32, row;
ld.param.u64 output, [results];
cvta.to.global.u64 output, output;
mov.u64 slot, global_scratch;
and.b32 leader, index, -32;
mad.wide.u32 own_global, index, 16, slot;
mad.wide.u32 warp_global, leader, 16, slot;
mov.u32 warp_shared, shared_scratch;
and.b32 leader, thread, -32;
mad.lo.u32 own_shared, thread, 16, warp_shared;
mad.lo.u32 warp_shared, leader, 16, warp_shared;
"""
#: ptxas accepts a debug target only if the module has debug sections.
DEBUG_SECTIONS = ".section .debug_abbrev { }\n.section .debug_info { }\n"


def result_size(form: Form) -> int:
    return width(form.result) // 8


def declare(register: str, kind: str) -> str:
    return f".reg .{'pred' if kind == 'pred' else f'b{width(kind)}'} {register};"


def scope(form: Form, offset: int) -> Iterator[str]:
    """Each form has its own volatile loads, so that ptxas shares nothing between forms."""
    yield "{ .reg .pred p, q; .reg .b16 h<4>; .reg .b32 r<8>; .reg .b64 x<4>;"
    yield declare("d", form.result)
    for i, (register, kind) in enumerate(zip(INPUT_REGISTERS, form.inputs, strict=False)):
        yield declare(register, kind)
        if kind == "pred":
            yield f"ld.volatile.global.b32 r0, [row+{8 * i}]; setp.ne.b32 {register}, r0, 0;"
        else:
            yield f"ld.volatile.global.b{width(kind)} {register}, [row+{8 * i}];"
    yield form.text
    yield f"mad.wide.u32 slot, index, {result_size(form)}, output;"
    if form.result == "pred":
        yield f"selp.b16 h0, 1, 0, d; st.global.b8 [slot+{offset}], h0; }}"
    else:
        yield f"st.global.b{width(form.result)} [slot+{offset}], d; }}"


@dataclass(frozen=True)
class Batch:
    """Forms with the same inputs and target."""

    forms: tuple[Form, ...]

    def input(self) -> bytes:
        return inputs.packed(self.forms[0].inputs)

    def offsets(self) -> list[int]:
        """Where each form's results start, and then where the last form's end."""
        offsets = [0]
        for form in self.forms:
            offsets.append(offsets[-1] + result_size(form) * inputs.CASES)
        return offsets

    def ptx(self) -> str:
        debug, version = self.forms[0].debug, max(form.version for form in self.forms)
        lines = [f".version {version}", ".target sm_90" + (", debug" if debug else ""), PROLOGUE]
        for form, offset in zip(self.forms, self.offsets(), strict=False):
            lines += scope(form, offset)
        return "\n".join([*lines, "ret;", "}", DEBUG_SECTIONS if debug else ""])

    def split(self, output: bytes) -> Iterator[tuple[Form, bytes]]:
        offsets = self.offsets()
        for i, form in enumerate(self.forms):
            yield form, output[offsets[i] : offsets[i + 1]]


def batches(forms: Iterable[Form]) -> Iterator[Batch]:
    groups: dict[tuple[tuple[str, ...], bool], list[Form]] = {}
    for form in forms:
        groups.setdefault((form.inputs, form.debug), []).append(form)
    for group in groups.values():
        for start in range(0, len(group), FORMS_PER_KERNEL):
            yield Batch(tuple(group[start : start + FORMS_PER_KERNEL]))
