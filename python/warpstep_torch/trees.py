"""Operators' arguments and results, as trees whose leaves are dense tensors."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor


@dataclass
class Sparse:
    """A sparse tensor taken apart: its indices, then its values."""

    layout: torch.layout
    shape: torch.Size
    is_coalesced: bool
    parts: list[Any]

    @staticmethod
    def of(tensor: Tensor) -> "Sparse":
        if tensor.is_sparse:
            parts = [tensor._indices(), tensor._values()]
        elif tensor.layout in (torch.sparse_csr, torch.sparse_bsr):
            parts = [tensor.crow_indices(), tensor.col_indices(), tensor.values()]
        else:
            parts = [tensor.ccol_indices(), tensor.row_indices(), tensor.values()]
        is_coalesced = tensor.is_sparse and tensor.is_coalesced()
        return Sparse(tensor.layout, tensor.shape, is_coalesced, parts)

    def tensor(self, parts: list[Tensor]) -> Tensor:
        options = {"size": self.shape, "device": parts[-1].device, "check_invariants": False}
        if self.layout == torch.sparse_coo:
            return torch.sparse_coo_tensor(*parts, is_coalesced=self.is_coalesced, **options)
        return torch.sparse_compressed_tensor(*parts, layout=self.layout, **options)


def split(value: Any, change: Callable[[Tensor], Any] = lambda tensor: tensor) -> Any:
    """Takes sparse tensors apart, and changes each dense one."""
    if isinstance(value, list | tuple):
        return [split(item, change) for item in value]
    if not isinstance(value, Tensor):
        return value
    if value.layout == torch.strided:
        return change(value)
    sparse = Sparse.of(value)
    sparse.parts = split(sparse.parts, change)
    return sparse


def join(tree: Any, kind: type, change: Callable[[Any], Any]) -> Any:
    """Changes each leaf of this kind, and puts sparse tensors together."""
    if isinstance(tree, list):
        return [join(item, kind, change) for item in tree]
    if isinstance(tree, Sparse):
        return tree.tensor(join(tree.parts, kind, change))
    return change(tree) if isinstance(tree, kind) else tree


def leaves(tree: Any, kind: type = object) -> Iterator[Any]:
    if isinstance(tree, list | tuple | Sparse):
        for item in tree.parts if isinstance(tree, Sparse) else tree:
            yield from leaves(item, kind)
    elif isinstance(tree, kind):
        yield tree
