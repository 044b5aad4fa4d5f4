"""Tells the checks where each of CuPy's arrays lies in its memory pools.

These are hooks of warpstep_imports.
"""

import ctypes
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

# As PoolChange::Kind.
_ADD_HEAP, _ADD_BUFFER, _REMOVE_BUFFER = 0, 3, 4
_HOOK_MODULE = "cupy.cuda.memory_hook"


def _client() -> ctypes.CDLL:
    return ctypes.CDLL(str(Path(__file__).parents[1] / "libwarpstep_client.so"))


class _Describer:
    """A cupy.cuda.MemoryHook. An address of 0 stands for a failure, which warpstep ignores."""

    name = "warpstep"

    def __init__(self) -> None:
        self._describe = _client().warpstep_describe_pool
        self._describe.argtypes = [ctypes.c_int, ctypes.c_uint64, ctypes.c_uint64]
        self._describe.restype = None

    def alloc_postprocess(self, *, mem_ptr: int, mem_size: int, **_: int) -> None:
        self._describe(_ADD_HEAP, mem_ptr, mem_size)

    def malloc_postprocess(self, *, mem_ptr: int, size: int, **_: int) -> None:
        self._describe(_ADD_BUFFER, mem_ptr, size)

    def free_preprocess(self, *, mem_ptr: int, **_: int) -> None:
        self._describe(_REMOVE_BUFFER, mem_ptr, 0)

    def _ignore(self, **_: int) -> None:
        pass

    alloc_preprocess = malloc_preprocess = free_postprocess = _ignore


@contextmanager
def around_memory_hook() -> Iterator[None]:
    """CuPy keeps each thread's hooks in a threading.local, which it fills at that thread's first
    allocation or free. No thread may be missed, since they share the pools."""
    if not os.environ.get("WARPSTEP_CHECKED"):
        yield
        return
    describer = _Describer()
    plain = threading.local

    class Hooked(threading.local):
        def __setattr__(self, name: str, value: object) -> None:
            super().__setattr__(name, value)
            if type(value).__module__ == _HOOK_MODULE:
                sys.modules[_HOOK_MODULE].get_memory_hooks()[describer.name] = describer

    threading.local = Hooked
    try:
        yield
    finally:
        threading.local = plain
    if describer.name not in sys.modules[_HOOK_MODULE].get_memory_hooks():
        _client().warpstep_unsupported(b"Following the memory pools of this version of CuPy")
