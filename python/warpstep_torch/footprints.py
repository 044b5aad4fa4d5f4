"""The elements of `self` that an indexing operator touches, where those are not all of them."""

import functools
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from .remote import Remote

# Picks from a tensor of `self`'s shape what the operator with these arguments would touch.
Selector = Callable[[Tensor, dict[str, Any]], Tensor]


def _by_indices(tensor: Tensor, values: dict[str, Any]) -> Tensor:
    return torch.ops.aten.index.Tensor(tensor, values["indices"])


def _by_slices(tensor: Tensor, values: dict[str, Any]) -> Tensor:
    return tensor.movedim(values["dim"], 0)[values["index"].flatten()]


def _by_gather(tensor: Tensor, values: dict[str, Any]) -> Tensor:
    return tensor.gather(values["dim"], values["index"])


def _by_take(tensor: Tensor, values: dict[str, Any]) -> Tensor:
    return tensor.take(values["index"])


SELECTORS: dict[str, Selector] = {
    name: selector
    for selector, names in {
        _by_indices: "index _index_put_impl_",
        _by_slices: "index_select index_add_ index_copy_ index_fill_ index_reduce_",
        _by_gather: "gather scatter_ scatter_add_ scatter_reduce_",
        _by_take: "take put_",
    }.items()
    for name in names.split()
}


def touched_offsets(selector: Selector, remote: Remote, values: dict[str, Any]) -> Tensor | None:
    """Ascending. None means all, as it does for arguments that the operator will refuse."""
    if not remote.shape or remote.is_empty:
        return None
    rank = len(remote.shape)
    terms = [
        (torch.arange(size) * stride).view(-1, *[1] * (rank - 1 - dim)).expand(remote.shape)
        for dim, (size, stride) in enumerate(zip(remote.shape, remote.strides, strict=True))
    ]
    try:
        offsets = functools.reduce(torch.add, (selector(t, values) for t in terms)).flatten()
    except (IndexError, RuntimeError):
        return None
    # Sorting costs about as much for one offset as marking does for this many elements.
    if len(offsets) * 32 < remote.span:
        return offsets.unique()
    marks = torch.zeros(remote.span, dtype=torch.bool)
    return marks.index_fill_(0, offsets, True).nonzero().flatten()
