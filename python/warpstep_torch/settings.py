"""Steers PyTorch away from what only NVIDIA's machine code could do."""

from typing import NoReturn

import torch

from .kernels import refuse


def _keep_cudnn_off() -> None:
    """Many programs turn it on themselves. They can read back what they have set."""
    torch._C._set_cudnn_enabled(False)
    torch._C._set_cudnn_enabled = lambda is_enabled: None
    type(torch.backends.cudnn).enabled = True


def _refuse_to_share(_: torch.UntypedStorage) -> NoReturn:
    refuse(
        "sending a CUDA tensor to another process while each tensor's bounds are checked "
        "(PYTORCH_CUDA_ALLOC_CONF=backend:native gives those up)"
    )


def apply() -> None:
    if torch.cuda.get_allocator_backend() == "cudaMallocAsync":
        torch.UntypedStorage._share_cuda_ = _refuse_to_share
    _keep_cudnn_off()
    # It goes through nested tensors.
    torch.backends.mha.set_fastpath_enabled(False)
    # A kernel that only spins.
    torch._C._cuda_sleep = lambda cycles: None
    # Backward passes then run in the caller's thread, so findings and gdb show its frames.
    torch._C._set_multithreading_enabled(False)
