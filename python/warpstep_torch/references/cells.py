"""The pointwise parts of recurrent cells. A workspace holds what the backward pass needs."""

import torch
from torch import Tensor

from .precision import wide


def _biased(gates: Tensor, bias: Tensor | None) -> Tensor:
    return wide(gates) if bias is None else wide(gates) + bias


def lstm(
    input_gates: Tensor,
    hidden_gates: Tensor,
    cx: Tensor,
    input_bias: Tensor | None,
    hidden_bias: Tensor | None,
) -> tuple[Tensor, ...]:
    sums = _biased(input_gates, input_bias) + _biased(hidden_gates, hidden_bias)
    entry, forget, cell, out = sums.chunk(4, 1)
    entry, forget, cell, out = entry.sigmoid(), forget.sigmoid(), cell.tanh(), out.sigmoid()
    cy = forget * cx + entry * cell
    return out * cy.tanh(), cy, torch.cat([entry, forget, cell, out], 1)


def lstm_backward(
    grad_hy: Tensor | None,
    grad_cy: Tensor | None,
    cx: Tensor,
    cy: Tensor,
    workspace: Tensor,
    has_bias: bool,
) -> tuple[Tensor | None, ...]:
    entry, forget, cell, out = wide(workspace).chunk(4, 1)
    squashed = wide(cy).tanh()
    grad_h = 0 if grad_hy is None else grad_hy
    grad_c = grad_h * out * (1 - squashed**2) + (0 if grad_cy is None else grad_cy)
    gates = [
        grad_c * cell * entry * (1 - entry),
        grad_c * cx * forget * (1 - forget),
        grad_c * entry * (1 - cell**2),
        grad_h * squashed * out * (1 - out),
    ]
    grad_gates = torch.cat(gates, 1)
    return grad_gates, grad_c * forget, grad_gates.sum(0) if has_bias else None


def gru(
    input_gates: Tensor,
    hidden_gates: Tensor,
    hx: Tensor,
    input_bias: Tensor | None,
    hidden_bias: Tensor | None,
) -> tuple[Tensor, ...]:
    input_reset, input_update, input_new = _biased(input_gates, input_bias).chunk(3, 1)
    hidden_reset, hidden_update, hidden_new = _biased(hidden_gates, hidden_bias).chunk(3, 1)
    reset, update = (input_reset + hidden_reset).sigmoid(), (input_update + hidden_update).sigmoid()
    new = (input_new + reset * hidden_new).tanh()
    return new + update * (hx - new), torch.cat([reset, update, new, wide(hx), hidden_new], 1)


def gru_backward(grad_hy: Tensor, workspace: Tensor, has_bias: bool) -> tuple[Tensor | None, ...]:
    reset, update, new, hx, hidden_new = wide(workspace).chunk(5, 1)
    grad_update = grad_hy * (hx - new) * update * (1 - update)
    grad_new = grad_hy * (1 - update) * (1 - new**2)
    grad_reset = grad_new * hidden_new * reset * (1 - reset)
    grad_input = torch.cat([grad_reset, grad_update, grad_new], 1)
    grad_hidden = torch.cat([grad_reset, grad_update, grad_new * reset], 1)
    biases = (grad_input.sum(0), grad_hidden.sum(0)) if has_bias else (None, None)
    return grad_input, grad_hidden, grad_hy * update, *biases
