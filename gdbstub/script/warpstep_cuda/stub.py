"""Talking to warpstep."""

import gdb

WARP_SIZE = 32
# A lane's thread id is at least this, and its remainder by WARP_SIZE is the lane.
FIRST_THREAD_ID = 10_000_000
ERROR = "error: "
QUERY = "qwarpstep:"
DEVICE_ADDRESSES = range(0x2000_0000_0000, 0x3000_0000_0000)
# What belongs to one lane or block.
PRIVATE_ADDRESSES = range(1 << 62, 1 << 63)
# Printers may only read memory, so what they need has addresses: see annotations.cpp.
UNWRITTEN_BIT = 1 << 63
CODE_ADDRESSES = range(0x2F80_0000_0000, 0x3000_0000_0000)
TEXTS = 1 << 60
TEXT_SIZE = 1024
# What `set cuda` has told warpstep, by the names of the monitor commands, for the next run.
SETTINGS: dict[str, str] = {}


def checked(reply: str) -> str:
    if reply.startswith(ERROR):
        raise gdb.GdbError(reply.removeprefix(ERROR).strip())
    return reply


def monitor(line: str) -> str:
    if not gdb.selected_inferior().threads():
        raise gdb.GdbError("Not connected to warpstep: use `target remote` first.")
    return checked(gdb.execute(f"monitor {line}", to_string=True) or "")


def query(line: str) -> str | None:
    """Unlike a command, this is safe inside events. None without warpstep."""
    connection = getattr(gdb.selected_inferior(), "connection", None)
    if connection is None or not hasattr(connection, "send_packet"):
        return None
    reply: bytes = connection.send_packet(QUERY + line.encode(errors="replace").hex()) or b""
    if not reply.startswith(b"="):
        return None
    return checked(bytes.fromhex(reply[1:].decode()).decode(errors="replace"))


def thread_id(thread: gdb.InferiorThread) -> int:
    return max(thread.ptid[1:])


def is_lane(thread: gdb.InferiorThread | None) -> bool:
    return thread is not None and thread_id(thread) >= FIRST_THREAD_ID


def selected_lane() -> gdb.InferiorThread:
    thread = gdb.selected_thread()
    if thread is None or not is_lane(thread):
        raise gdb.GdbError("A host thread is selected: choose a lane, as with `cuda thread 0`.")
    return thread


def selected_frame_address() -> int:
    return int(gdb.selected_frame().read_register("rbp").cast(gdb.lookup_type("long")))


def read_if_there(address: int, size: int) -> bytes | None:
    try:
        return bytes(gdb.selected_inferior().read_memory(address, size))
    except gdb.error:
        return None


def unwritten_flags(address: int, size: int) -> bytes | None:
    """1 for each byte that nothing has written. None if warpstep does not keep track."""
    if address not in DEVICE_ADDRESSES and address not in PRIVATE_ADDRESSES:
        return None
    return read_if_there(address | UNWRITTEN_BIT, size)


def statement_text(address: int) -> str | None:
    if address not in CODE_ADDRESSES:
        return None
    text = read_if_there(TEXTS + (address - CODE_ADDRESSES.start) * TEXT_SIZE, TEXT_SIZE)
    return None if text is None else text.rstrip(b"\0").decode(errors="replace")
