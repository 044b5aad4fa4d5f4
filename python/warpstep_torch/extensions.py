"""Has PyTorch build extensions with the information that findings and gdb need."""

import functools
import inspect
import os
from collections.abc import Callable
from types import ModuleType
from typing import Any


def _with_flags(load: Callable[..., Any], flags: list[str]) -> Callable[..., Any]:
    @functools.wraps(load)
    def load_with_flags(*args: Any, **kwargs: Any) -> Any:
        call = inspect.signature(load).bind(*args, **kwargs)
        given = list(call.arguments.get("extra_cuda_cflags") or [])
        if not {"-G", "--device-debug"} & set(given):
            call.arguments["extra_cuda_cflags"] = flags + given
        return load(*call.args, **call.kwargs)

    return load_with_flags


def add_line_information(cpp_extension: ModuleType) -> None:
    """As flags of the build, so that one made with them is never taken for one made without."""
    is_debugged = bool(os.environ.get("WARPSTEP_DEBUGGABLE"))
    flags = ["-g", "-G"] if is_debugged else ["-lineinfo", "-Xcompiler=-g1"]
    for name in "load", "load_inline":
        setattr(cpp_extension, name, _with_flags(getattr(cpp_extension, name), flags))
