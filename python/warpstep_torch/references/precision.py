import torch
from torch import Tensor


def wide(tensor: Tensor) -> Tensor:
    """In the type that a CUDA kernel would compute in."""
    return tensor.to(torch.promote_types(tensor.dtype, torch.float32))
