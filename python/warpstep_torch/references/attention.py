"""The fused forms of scaled dot product attention, on tensors of (batch, head, place, feature)."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from .precision import wide


@dataclass
class _Attention:
    query: Tensor
    key: Tensor
    value: Tensor
    scale: float
    scores: Tensor
    # What dropout multiplies each weight by.
    kept: Tensor | float

    @staticmethod
    def of(
        seed: int,
        query: Tensor,
        key: Tensor,
        value: Tensor,
        dropout_p: float,
        is_causal: bool,
        scale: float | None,
        attn_bias: Tensor | None = None,
        aligns_ends: bool = False,
        **_: Any,
    ) -> "_Attention":
        group = query.size(1) // max(key.size(1), 1)
        key, value = (wide(each).repeat_interleave(group, 1) for each in (key, value))
        scale = query.size(-1) ** -0.5 if scale is None else scale
        scores = wide(query) @ key.mT * scale
        if attn_bias is not None:
            scores += attn_bias
        if is_causal:
            rows, columns = scores.shape[-2:]
            seen = torch.ones(rows, columns, dtype=torch.bool)
            scores.masked_fill_(~seen.tril(columns - rows if aligns_ends else 0), -torch.inf)
        kept: Tensor | float = 1.0
        if dropout_p != 0:
            chance = torch.rand(scores.shape, generator=torch.Generator().manual_seed(seed))
            kept = torch.where(chance >= dropout_p, 1 / max(1 - dropout_p, 1e-30), 0.0)
        return _Attention(wide(query), key, value, scale, scores, kept)

    def weights(self, logsumexp: Tensor) -> Tensor:
        """A row with nothing to attend to has none."""
        weights = (self.scores - logsumexp[..., None]).exp()
        return weights.masked_fill(self.scores.isneginf(), 0)


def _forward(**values: Any) -> tuple[Tensor, Tensor, Tensor]:
    """The output, the rows' logsumexp, and dropout's seed."""
    seed = torch.randint(2**31, ())
    attention = _Attention.of(int(seed), **values)
    logsumexp = attention.scores.logsumexp(-1)
    return (attention.weights(logsumexp) * attention.kept) @ attention.value, logsumexp, seed


def _backward(
    grad_out: Tensor, out: Tensor, logsumexp: Tensor, philox_seed: Tensor, **values: Any
) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """The gradients of the query, the key, the value and the scores."""
    seed = int(philox_seed.flatten()[0]) if values["dropout_p"] != 0 else 0
    attention = _Attention.of(seed, **values)
    grad_out = wide(grad_out)
    weights = attention.weights(logsumexp.flatten(2)[..., : out.size(2)])
    grad_weights = grad_out @ attention.value.mT * attention.kept
    grad_scores = weights * (grad_weights - (grad_out * out).sum(-1, keepdim=True))
    grad_key = grad_scores.mT @ attention.query * attention.scale
    grad_value = (weights * attention.kept).mT @ grad_out
    groups = (values["key"].size(1), -1)
    return (
        grad_scores @ attention.key * attention.scale,
        grad_key.unflatten(1, groups).sum(2),
        grad_value.unflatten(1, groups).sum(2),
        grad_scores,
    )


def cudnn(**values: Any) -> tuple[Tensor | None, ...]:
    out, logsumexp, seed = _forward(**values)
    return out, logsumexp, None, None, None, None, seed


def backward(**values: Any) -> tuple[Tensor, ...]:
    return _backward(**values)[:3]


def flash(**values: Any) -> tuple[Tensor | None, ...]:
    return cudnn(aligns_ends=True, **values)


def flash_backward(**values: Any) -> tuple[Tensor, ...]:
    return backward(aligns_ends=True, **values)


efficient = _forward


def efficient_backward(grad_out_: Tensor, **values: Any) -> tuple[Tensor | None, ...]:
    *gradients, grad_scores = _backward(grad_out_, **values)
    bias = values["attn_bias"]
    return *gradients, None if bias is None else grad_scores.sum_to_size(bias.shape)
