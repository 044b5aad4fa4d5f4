"""Calls NVIDIA's libraries through ctypes, on arrays of any of their element types."""

import ctypes
import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, TypeAlias

import numpy as np

Array: TypeAlias = Any
# A name, and what makes the call. That gives statuses, and arrays that the call has made.
Cases = Iterator[tuple[str, Callable[[], Sequence[Any]]]]

CUDA = int(os.environ.get("CUDA_MAJOR", "13"))


@dataclass(frozen=True)
class Type:
    code: int
    stored: type[np.generic]
    # The bits of exponent and fraction, where NumPy lacks the type.
    format: tuple[int, int] | None = None

    def decode(self, bits: Array) -> Array:
        return every_value(*self.format)[bits] if self.format else bits

    def encode(self, values: Array) -> Array:
        """The values must be exact in this type."""
        if not self.format:
            return np.ascontiguousarray(values).astype(self.stored)
        table = every_value(*self.format)
        positive = table[: len(table) // 2]
        magnitudes = np.searchsorted(positive, np.abs(values))
        return np.asarray(magnitudes + len(positive) * np.signbit(values), self.stored)


@cache
def every_value(exponent_bits: int, fraction_bits: int) -> Array:
    """Infinities and NaNs come out as large numbers."""
    exponent, fraction = np.divmod(
        np.arange(1 << exponent_bits + fraction_bits), 1 << fraction_bits
    )
    scale = 2.0 ** (np.maximum(exponent, 1) - (1 << exponent_bits - 1) + 1)
    positive = ((exponent > 0) + fraction / (1 << fraction_bits)) * scale
    return np.concatenate([positive, -positive])


TYPES = {
    "S": Type(0, np.float32),
    "D": Type(1, np.float64),
    "C": Type(4, np.complex64),
    "Z": Type(5, np.complex128),
    "H": Type(2, np.float16),
    "T": Type(14, np.uint16, (8, 7)),
    "e4m3": Type(28, np.uint8, (4, 3)),
    "e5m2": Type(29, np.uint8, (5, 2)),
    "i8": Type(3, np.int8),
    "u8": Type(8, np.uint8),
    "i32": Type(10, np.int32),
    "i64": Type(24, np.int64),
}
REAL = {"C": "S", "Z": "D"}


class Library:
    """Passes integers as 64 bits, arrays and buffers by address, and None as a null pointer."""

    def __init__(self, soname: str, prefix: str) -> None:
        self.dll = ctypes.CDLL(soname)
        self.prefix = prefix

    def __call__(self, name: str, *arguments: object) -> int:
        return int(getattr(self.dll, self.prefix + name)(*map(as_argument, arguments)))

    def must(self, name: str, *arguments: object) -> None:
        if status := self(name, *arguments):
            raise RuntimeError(f"{self.prefix}{name} gave {status}")

    def create(self, name: str, *arguments: object) -> int:
        handle = host("i64", 0)
        self.must(name, handle, *arguments)
        return int(handle[0])


def as_argument(value: object) -> object:
    if isinstance(value, np.ndarray):
        return ctypes.c_void_p(value.ctypes.data)
    if isinstance(value, Buffer):
        return ctypes.c_void_p(value.address)
    return ctypes.c_int64(int(value)) if isinstance(value, int | np.integer) else value


@cache
def driver() -> Library:
    library = Library("libcuda.so.1", "cu")
    library.must("Init", 0)
    library.must("CtxSetCurrent", library.create("DevicePrimaryCtxRetain", 0))
    return library


class Buffer:
    """An array in device memory."""

    def __init__(self, kind: str, values: Array) -> None:
        self.type = TYPES[kind]
        self.initial = self.type.encode(values)
        self.driver = driver()
        self.address = self.driver.create("MemAlloc_v2", max(self.initial.nbytes, 1))
        self.driver.must("MemcpyHtoD_v2", self, self.initial, self.initial.nbytes)
        self.driver.must("CtxSynchronize")

    def __del__(self) -> None:
        self.driver("MemFree_v2", self)

    def read(self) -> Array:
        bits = np.empty_like(self.initial)
        self.driver.must("CtxSynchronize")
        self.driver.must("MemcpyDtoH_v2", bits, self, bits.nbytes)
        return self.type.decode(bits)

    def at(self, index: int) -> int:
        return int(self.address + index * self.initial.itemsize)


def scrambled(count: int, salt: int) -> Array:
    """The same in every version of NumPy."""
    words = (np.arange(count, dtype=np.uint64) + np.uint64(1000 * salt + 1)) * np.uint64(2654435761)
    return np.asarray((words ^ words >> np.uint64(13)) * np.uint64(40503) >> np.uint64(9) & 0xFFFFF)


def numbers(kind: str, count: int, salt: int) -> Array:
    """Small integers other than zero, so that products are exact and pivots exist."""
    choices = np.array([-3.0, -2, -1, 1, 2, 3])
    real = choices[scrambled(count, salt) % 6]
    return np.asarray(
        real + 1j * choices[scrambled(count, salt + 50) % 6] if kind in REAL else real
    )


def filled(kind: str, count: int, salt: int) -> Buffer:
    return Buffer(kind, numbers(kind, count, salt))


def host(kind: str, *values: complex) -> Array:
    return TYPES[kind].encode(values if kind in REAL else np.real(values))


def agrees(actual: Array, reference: Array, kind: str) -> bool:
    tolerance = {"D": 1e-12, "Z": 1e-12, "H": 4e-3, "T": 2e-2}.get(kind, 2e-5)
    return bool(np.abs(actual - reference).max() <= tolerance * np.abs(reference).max())
