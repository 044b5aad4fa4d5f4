"""Commands and printers for gdb. `warpstep gdb` loads this file; `source` it in any other gdb."""

import importlib
import sys
from pathlib import Path


def load_warpstep(folder: str) -> None:
    # Compiled files would be left behind in the installed tree.
    was_clean, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    sys.path.insert(0, folder)
    try:
        for part in (
            "commands",
            "arrays",
            "clients",
            "conditions",
            "history",
            "printers",
            "processes",
            "registers",
            "restart",
            "views",
            "watches",
        ):
            importlib.import_module(f"warpstep_cuda.{part}")
    finally:
        sys.path.remove(folder)
        sys.dont_write_bytecode = was_clean


load_warpstep(str(Path(__file__).resolve().parent))
