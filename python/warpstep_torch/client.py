"""The client library's calls for stand-ins: see runtime_shim/entry/stand_in.h."""

import ctypes
import itertools
from collections.abc import Callable, Sequence
from ctypes import POINTER, c_bool, c_char_p, c_int64, c_uint64, c_void_p
from pathlib import Path

# The handle of one run, and whether it is a repetition. False means that it has failed.
Compute = Callable[[int, bool], bool]

_COMPUTE = ctypes.CFUNCTYPE(c_bool, c_void_p, c_void_p, c_bool)
_RELEASE = ctypes.CFUNCTYPE(None, c_void_p)


class View(ctypes.Structure):
    _fields_ = [
        ("address", c_uint64),
        ("element_size", c_uint64),
        ("rank", c_uint64),
        ("sizes", POINTER(c_int64)),
        ("strides", POINTER(c_int64)),
        ("name", c_char_p),
        ("offsets", c_void_p),
    ]


class _StandIn(ctypes.Structure):
    _fields_ = [
        ("name", c_char_p),
        ("compute", _COMPUTE),
        ("release", _RELEASE),
        ("closure", c_void_p),
    ]


class RefusedError(Exception):
    """The client library has refused a fetch, and knows why."""


_library = ctypes.CDLL(str(Path(__file__).parents[2] / "libwarpstep_client.so"))
_library.warpstep_stand_in.argtypes = [c_void_p, POINTER(_StandIn)]
_library.warpstep_fetch.argtypes = [c_void_p, POINTER(View), c_void_p]
_library.warpstep_fetch.restype = c_bool
_library.warpstep_store.argtypes = [c_void_p, POINTER(View), c_void_p]

_closures: dict[int, Compute] = {}
_numbers = itertools.count(1)


def call_closure(run: int, closure: int, is_repetition: bool) -> bool:
    return _closures[closure](run, is_repetition)


_compute = _COMPUTE(call_closure)
_release = _RELEASE(_closures.__delitem__)


def view(
    name: str,
    address: int,
    element_size: int,
    sizes: Sequence[int],
    strides: Sequence[int],
    offsets: int | None = None,
) -> View:
    row = c_int64 * len(sizes)
    return View(
        address, element_size, len(sizes), row(*sizes), row(*strides), name.encode(), offsets
    )


def stand_in(stream: int, name: str, compute: Compute) -> int:
    """Returns a CUresult."""
    number = next(_numbers)
    _closures[number] = compute
    work = _StandIn(name.encode(), _compute, _release, number)
    return int(_library.warpstep_stand_in(stream, work))


def fetch(run: int, source: View, packed: int) -> None:
    if not _library.warpstep_fetch(run, source, packed):
        raise RefusedError


def store(run: int, target: View, packed: int) -> None:
    _library.warpstep_store(run, target, packed)


def unsupported(what: str) -> None:
    _library.warpstep_unsupported(what.encode())
