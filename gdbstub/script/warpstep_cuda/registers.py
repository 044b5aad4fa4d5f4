"""PTX where a gdb user looks for registers and instructions."""

import importlib
import importlib.util
from typing import Any

import gdb

from .stub import is_lane, query, selected_frame_address, selected_lane, statement_text

STATEMENT_SIZE = 2
ABSENT = "<optimized out>"


def frame_registers(names: str) -> str:
    return query(f"registers {selected_frame_address()} {names}") or ""


class InfoRegisters(gdb.Command):
    """List the selected frame's registers, or those that are named.
    In a device frame these are the PTX registers that are live; special ones must be named.
    Usage: info registers [REGISTER ...]"""

    def __init__(self) -> None:
        super().__init__("info registers", gdb.COMMAND_STATUS)

    def invoke(self, argument: str, from_tty: bool) -> None:
        try:
            if not is_lane(gdb.selected_thread()):
                gdb.execute(f"info all-registers {argument or 'general'}")
                return
            names = [name for name in argument.split() if name.lstrip("$") != "pc"]
            if names or not argument:
                gdb.write(frame_registers(" ".join(names)))
            if len(names) != len(argument.split()) or not argument:
                pc = gdb.parse_and_eval("$pc")
                gdb.write(f"{'pc':<14} {int(pc):<#19x} {pc}\n")
        except gdb.error as error:
            raise gdb.GdbError(str(error)) from error


class Ptx(gdb.Function):
    """$ptx("%r1") is a PTX or special register of the selected lane."""

    def __init__(self) -> None:
        super().__init__("ptx")

    def invoke(self, *arguments: gdb.Value) -> gdb.Value:
        if len(arguments) != 1 or len(arguments[0].string().split()) != 1:
            raise gdb.GdbError('Usage: $ptx("%r1")')
        selected_lane()
        line = frame_registers(arguments[0].string())
        if ABSENT in line or not line:
            raise gdb.GdbError("This thread may not have written that register yet.")
        text = line.split()[2]
        if not text.startswith("0x"):
            return gdb.Value(int(text) if text.lstrip("-").isdigit() else float(text))
        size = 16 if len(text) > 18 else 8
        word = gdb.lookup_type("unsigned long")
        return gdb.Value(
            int(text, 16).to_bytes(size, "little"), word if size == 8 else word.array(1)
        )


def add_disassembler() -> None:
    # Missing before gdb 13.
    api = importlib.import_module("gdb.disassembler")

    def disassemble(_: object, info: Any) -> Any:
        text = statement_text(info.address)
        size = STATEMENT_SIZE - info.address % STATEMENT_SIZE
        return None if text is None else api.DisassemblerResult(size, text)

    api.register_disassembler(
        type("PtxDisassembler", (api.Disassembler,), {"__call__": disassemble})("ptx")
    )


InfoRegisters()
Ptx()
if importlib.util.find_spec("gdb.disassembler") is not None:
    add_disassembler()
