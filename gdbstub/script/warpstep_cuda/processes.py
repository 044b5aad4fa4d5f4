"""Makes a command's processes, which are gdb's inferiors, feel like one program."""

import gdb


class CarryOn(gdb.Command):
    """Continue again if the last stop was only the end of one process among several."""

    def __init__(self) -> None:
        super().__init__("maintenance cuda-carry-on", gdb.COMMAND_MAINTENANCE)

    def invoke(self, argument: str, from_tty: bool) -> None:
        while gdb.selected_inferior().pid == 0:
            living = [each for each in gdb.inferiors() if each.threads()]
            if not living:
                return
            living[0].threads()[-1].switch()
            gdb.execute("continue")


class Reselect(gdb.Command):
    """Tell warpstep which thread is selected, as `thread` does and `inferior` does not."""

    def __init__(self) -> None:
        super().__init__("maintenance cuda-reselect", gdb.COMMAND_MAINTENANCE)

    def invoke(self, argument: str, from_tty: bool) -> None:
        if gdb.selected_thread() is not None:
            gdb.execute(f"thread {gdb.selected_thread().num}", to_string=True)


CarryOn()
Reselect()
gdb.execute("define hookpost-continue\nmaintenance cuda-carry-on\nend")
gdb.execute("define hookpost-inferior\nmaintenance cuda-reselect\nend")
