"""Tensors in device memory, and their mirrors on the host."""

import math
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

import torch
from torch import Tensor

from . import client

# By element size. Copying through these changes no bit, whatever the type.
_RAW = {1: torch.uint8, 2: torch.int16, 4: torch.int32, 8: torch.int64, 16: torch.complex128}
_WIDEST_ELEMENT = 16


@dataclass(eq=False)
class Remote:
    """Where a tensor's elements lie. Like a kernel's argument, it does not keep them allocated."""

    name: str
    storage: int
    address: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    dtype: torch.dtype
    is_conj: bool
    is_neg: bool

    @staticmethod
    def of(tensor: Tensor, name: str) -> "Remote":
        address = tensor.data_ptr()
        return Remote(
            name,
            address - tensor.storage_offset() * tensor.element_size(),
            address,
            tuple(tensor.shape),
            tensor.stride(),
            tensor.dtype,
            tensor.is_conj(),
            tensor.is_neg(),
        )

    @property
    def is_empty(self) -> bool:
        return 0 in self.shape

    @property
    def span(self) -> int:
        """In elements, from the first to the last."""
        return 1 + sum((n - 1) * step for n, step in zip(self.shape, self.strides, strict=True))

    def blank(self) -> Tensor:
        """A host tensor of this layout."""
        return self.with_bits(torch.empty_strided(self.shape, self.strides, dtype=self.dtype))

    def with_bits(self, mirror: Tensor) -> Tensor:
        if self.is_conj or self.is_neg:
            torch._C._set_conj(mirror, self.is_conj)
            torch._C._set_neg(mirror, self.is_neg)
        return mirror

    def fetch(self, run: int, mirror: Tensor, offsets: Tensor | None = None) -> None:
        """Fills a mirror of this layout, or only its elements at these offsets."""
        if self.is_empty:
            return
        view, raw = self._sides(mirror, offsets)
        if offsets is not None:
            packed = raw.new_empty(len(offsets))
            client.fetch(run, view, packed.data_ptr())
            raw[offsets] = packed
        elif raw.is_contiguous():
            client.fetch(run, view, raw.data_ptr())
        else:
            packed = raw.new_empty(raw.shape)
            client.fetch(run, view, packed.data_ptr())
            raw.copy_(packed)

    def store(self, run: int, values: Tensor, offsets: Tensor | None = None) -> None:
        if self.is_empty:
            return
        layout = (values.stride(), values.dtype, values.is_conj(), values.is_neg())
        if layout != (self.strides, self.dtype, self.is_conj, self.is_neg):
            values = self.blank().copy_(values)
        view, raw = self._sides(values, offsets)
        packed = raw.contiguous() if offsets is None else raw[offsets]
        client.store(run, view, packed.data_ptr())

    def _sides(self, mirror: Tensor, offsets: Tensor | None) -> tuple[client.View, Tensor]:
        """The elements in the order of their addresses, with no broadcast: there, and here."""
        size = self.dtype.itemsize
        if offsets is None:
            pairs = zip(self.strides, self.shape, strict=True)
            order = sorted(((step, n) for step, n in pairs if step != 0 and n != 1), reverse=True)
            sizes, strides = [n for _, n in order], [step for step, _ in order]
            view = client.view(self.name, self.address, size, sizes, strides)
        else:
            sizes, strides = [self.span], [1]
            listed = offsets.data_ptr()
            view = client.view(self.name, self.address, size, [len(offsets)], [1], listed)
        raw = torch.empty(0, dtype=_RAW[size])
        return view, raw.set_(mirror.untyped_storage(), mirror.storage_offset(), sizes, strides)


def dense_strides(tensor: Tensor) -> tuple[int, ...]:
    """Those of a tensor without gaps whose dimensions lie in the same order."""
    strides = list(tensor.stride())
    if tensor.is_contiguous():
        return tuple(strides)
    step = 1
    for dim in sorted(range(tensor.dim()), key=lambda d: (strides[d] or math.inf, -d)):
        if tensor.size(dim) != 1:
            strides[dim] = step
        step *= tensor.size(dim)
    return tuple(strides)


def blank_mirrors(remotes: Iterable[Remote]) -> dict[Remote, Tensor]:
    """Host tensors with the same layouts, which overlap where these do."""
    mirrors = {}
    sharers = defaultdict(list)
    for remote in remotes:
        if remote.is_empty:
            mirrors[remote] = remote.blank()
        else:
            sharers[remote.storage].append(remote)
    for group in sharers.values():
        if len(group) == 1:
            mirrors[group[0]] = group[0].blank()
            continue
        start = min(remote.address for remote in group) // _WIDEST_ELEMENT * _WIDEST_ELEMENT
        end = max(remote.address + remote.span * remote.dtype.itemsize for remote in group)
        storage = torch.UntypedStorage(end - start)
        for remote in group:
            offset = (remote.address - start) // remote.dtype.itemsize
            mirror = torch.empty(0, dtype=remote.dtype)
            mirror.set_(storage, offset, remote.shape, remote.strides)
            mirrors[remote] = remote.with_bits(mirror)
    return mirrors
