"""Root mean square normalisation."""

import torch
from torch import Tensor

from .precision import wide


def rms(
    input: Tensor, normalized_shape: list[int], weight: Tensor | None, eps: float | None
) -> tuple[Tensor, Tensor]:
    data = wide(input)
    eps = torch.finfo(data.dtype).eps if eps is None else eps
    dims = list(range(-len(normalized_shape), 0))
    rstd = (data.square().mean(dims, keepdim=True) + eps).rsqrt()
    return data * rstd * (1 if weight is None else weight), rstd


def rms_backward(
    grad_out: Tensor,
    input: Tensor,
    normalized_shape: list[int],
    rstd: Tensor,
    weight: Tensor | None,
    output_mask: list[bool],
) -> tuple[Tensor | None, Tensor | None]:
    dims = list(range(-len(normalized_shape), 0))
    normal = wide(input) * rstd
    grad = wide(grad_out) * (1 if weight is None else weight)
    grad_input = (grad - normal * (grad * normal).mean(dims, keepdim=True)) * rstd
    grad_weight = (grad_out * normal).sum_to_size(normalized_shape)
    return grad_input if output_mask[0] else None, grad_weight if output_mask[1] else None
