"""Lets `watch` wait for a variable's first value: gdb gives up on one that is optimized out."""

import gdb

from .stub import is_lane, query, selected_frame_address


class Rewatch(gdb.Command):
    """If the newest watchpoint's variable has no value yet, watch the place where it will be."""

    def __init__(self) -> None:
        super().__init__("maintenance cuda-rewatch", gdb.COMMAND_MAINTENANCE)

    def invoke(self, argument: str, from_tty: bool) -> None:
        point = gdb.breakpoints()[-1]
        name, condition = (point.expression or "").strip(), point.condition
        if not (is_lane(gdb.selected_thread()) and name.isidentifier()):
            return
        if not gdb.parse_and_eval(name).is_optimized_out:
            return
        if place := query(f"slot {selected_frame_address()} {name}"):
            point.delete()
            gdb.write(f"`{name}` has no value yet, so its place is watched instead.\n")
            # Naming it ties the watchpoint to its scope.
            test = f" if {condition}" if condition else ""
            gdb.execute(f"watch {{typeof({name})}} {place}{test}")


Rewatch()
gdb.execute("define hookpost-watch\nmaintenance cuda-rewatch\nend")
