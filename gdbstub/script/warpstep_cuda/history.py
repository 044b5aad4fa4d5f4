"""`cuda history` and `cuda origin`, which give the stub the place that an expression names."""

import re

import gdb

from .commands import frames
from .formats import bare, layout_of
from .stub import is_lane, monitor, query, selected_frame_address, selected_lane

PTX_TYPES = {
    **dict(zip("bhiq", ("s8", "s16", "s32", "s64"), strict=True)),
    **dict(zip("BHIQ", ("u8", "u16", "u32", "u64"), strict=True)),
    "e": "f16",
    "f": "f32",
    "d": "f64",
    "bf16": "bf16",
    "e4m3": "e4m3",
    "e5m2": "e5m2",
}
REGISTER = re.compile(r'(%\w+)|\$ptx\("([^"]+)"\)')
MORE = re.compile(r"For earlier writes: monitor (history .*)\n\Z")


def type_name(kind: gdb.Type) -> str:
    if bare(kind).code == gdb.TYPE_CODE_PTR:
        return "b64"
    try:
        return PTX_TYPES.get(layout_of(kind)[0].code, "u8")
    except gdb.GdbError:
        return "u8"


def place_of(expression: str) -> str:
    """As the words ADDRESS SIZE TYPE."""
    if register := REGISTER.fullmatch(expression):
        selected_lane()
        return query(f"register {selected_frame_address()} {register[1] or register[2]}") or ""
    try:
        value = gdb.parse_and_eval(expression)
        if bare(value.type).code in (gdb.TYPE_CODE_REF, gdb.TYPE_CODE_RVALUE_REF):
            value = value.referenced_value()
        if value.address is not None:
            return f"{int(value.address) % 2**64:#x} {value.type.sizeof} {type_name(value.type)}"
        if value.is_optimized_out:
            raise gdb.GdbError(f"`{expression}` has no value here.")
    except gdb.error as error:
        raise gdb.GdbError(str(error)) from error
    raise gdb.GdbError(
        f"`{expression}` is kept nowhere: name a variable, an element or a register."
    )


def select_users_frame() -> None:
    """The statement may lie in a function of the math library or of a header."""
    for level, frame in enumerate(frames()):
        source = frame.find_sal().symtab
        if source is not None and not query(f"library {source.fullname()}"):
            if level != 0:
                gdb.execute(f"frame {level}")
            return


class History(gdb.Command):
    """List every write to a variable, an element or a PTX register, newest first.
    Usage: cuda history EXPR"""

    def __init__(self) -> None:
        super().__init__("cuda history", gdb.COMMAND_DATA, gdb.COMPLETE_EXPRESSION)

    def invoke(self, argument: str, from_tty: bool) -> None:
        self.dont_repeat()
        if not argument:
            raise gdb.GdbError("Usage: cuda history EXPR")
        reply = monitor(f"history {place_of(argument)}")
        while more := MORE.search(reply):
            gdb.write(reply[: more.start()])
            gdb.flush()
            reply = monitor(more[1])
        gdb.write(reply)


class Origin(gdb.Command):
    """Go back to the statement that computed a value, or first made a NaN or an infinity.
    Usage: cuda origin EXPR"""

    def __init__(self) -> None:
        super().__init__("cuda origin", gdb.COMMAND_RUNNING, gdb.COMPLETE_EXPRESSION)

    def invoke(self, argument: str, from_tty: bool) -> None:
        self.dont_repeat()
        if not argument:
            raise gdb.GdbError("Usage: cuda origin EXPR")
        monitor(f"origin {place_of(argument)}")
        gdb.execute("reverse-continue")
        if is_lane(gdb.selected_thread()):
            select_users_frame()


History()
Origin()
