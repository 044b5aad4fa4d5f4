"""Tells warpstep the text of breakpoints' conditions.

gdb cannot compile one with a float in it for its target, and would test it itself in each lane.
"""

import gdb

from .stub import CODE_ADDRESSES, query


class Conditions(gdb.Command):
    """Leave all conditions to gdb from now on, since Python cannot see every breakpoint."""

    def __init__(self) -> None:
        super().__init__("maintenance cuda-forget-conditions", gdb.COMMAND_MAINTENANCE)
        self.is_enabled = hasattr(gdb.Breakpoint, "locations")
        # By connection and process.
        self.sent: dict[tuple[int | None, int], str] = {}
        for event in (
            gdb.events.breakpoint_created,
            gdb.events.breakpoint_modified,
            gdb.events.stop,
        ):
            event.connect(lambda _: self.send())
        gdb.events.breakpoint_deleted.connect(self.send)

    def invoke(self, argument: str, from_tty: bool) -> None:
        self.is_enabled = False
        self.send()

    def lines(self, deleted: gdb.Breakpoint | None) -> str:
        tests: dict[int, list[str]] = {}
        for point in gdb.breakpoints() if self.is_enabled else ():
            if point is deleted or point.type not in (
                gdb.BP_BREAKPOINT,
                gdb.BP_HARDWARE_BREAKPOINT,
            ):
                continue
            for location in point.locations:
                if location.address in CODE_ADDRESSES:
                    tests.setdefault(location.address, []).append(point.condition or "1")
        return "\n".join(
            f"{address} {' '.join(test.splitlines())}"
            for address, each in tests.items()
            if set(each) != {"1"}
            for test in each
        )

    def send(self, deleted: gdb.Breakpoint | None = None) -> None:
        inferior = gdb.selected_inferior()
        if not inferior.pid:
            return
        key, lines = (inferior.connection_num, inferior.pid), self.lines(deleted)
        if self.sent.get(key, "") == lines:
            return
        try:
            if query(f"conditions {lines}") is not None:
                self.sent[key] = lines
        except (gdb.error, gdb.GdbError):
            # The program is running or has no device yet; the next stop tries again.
            return


Conditions()
gdb.execute("define hookpost-dprintf\nmaintenance cuda-forget-conditions\nend")
