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


def _with_lines(describe: Callable[..., Any]) -> Callable[..., Any]:
    """What setup.py builds is installed and may run on a GPU, so it never gets -G."""

    @functools.wraps(describe)
    def describe_with_lines(*args: Any, **kwargs: Any) -> Any:
        extension = describe(*args, **kwargs)
        flags = extension.extra_compile_args
        flags = flags if isinstance(flags, dict) else {"cxx": flags, "nvcc": flags}
        extension.extra_compile_args = flags | {"nvcc": ["-lineinfo", *flags.get("nvcc", [])]}
        return extension

    return describe_with_lines


def add_line_information(cpp_extension: ModuleType) -> None:
    """As flags of the build, so that one made with them is never taken for one made without."""
    is_debugged = bool(os.environ.get("WARPSTEP_DEBUGGABLE"))
    flags = ["-g", "-G"] if is_debugged else ["-lineinfo", "-Xcompiler=-g1"]
    names = vars(cpp_extension)
    for name in "load", "load_inline":
        names[name] = _with_flags(names[name], flags)
    names["CUDAExtension"] = _with_lines(names["CUDAExtension"])
