"""Operators that PyTorch has only CUDA kernels for, written with those that it has on the CPU.

Each takes the operator's arguments by name, and returns its results in any type and layout.
"""

from collections.abc import Callable
from typing import Any

from . import attention, cells, norms

REFERENCES: dict[str, Callable[..., Any]] = {
    "_scaled_dot_product_flash_attention": attention.flash,
    "_scaled_dot_product_flash_attention_backward": attention.flash_backward,
    "_scaled_dot_product_efficient_attention": attention.efficient,
    "_scaled_dot_product_efficient_attention_backward": attention.efficient_backward,
    "_scaled_dot_product_cudnn_attention": attention.cudnn,
    "_scaled_dot_product_cudnn_attention_backward": attention.backward,
    "_thnn_fused_lstm_cell": cells.lstm,
    "_thnn_fused_lstm_cell_backward_impl": cells.lstm_backward,
    "_thnn_fused_gru_cell": cells.gru,
    "_thnn_fused_gru_cell_backward": cells.gru_backward,
    "_fused_rms_norm": norms.rms,
    "_fused_rms_norm_backward": norms.rms_backward,
}
