"""Chooses the operators to stand in for, and takes their places in the dispatcher."""

import functools
import warnings
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch._C._dynamo import eval_frame

from . import client
from .call import call, plain_torch
from .remote import dense_strides
from .signature import Signature

# Their CUDA registrations launch no kernel: they allocate, make views, or call other operators.
_NO_KERNEL = frozenset(
    "empty empty_strided resize_ set_ record_stream is_set_to zero_ _efficientzerotensor "
    "as_strided view view_as_real view_as_complex unfold _reshape_alias _fused_sdp_choice "
    "_use_cudnn_ctc_loss _use_miopen_ctc_loss _nested_view_from_buffer _nested_tensor_from_mask "
    "_nested_compute_contiguous_strides_offsets".split()
)
# These have no CUDA registration, but choose a CUDA kernel by themselves.
_HIDDEN_KERNELS = frozenset(["convolution", "_convolution", "ldexp", "ldexp_"])
# Other operators on sparse tensors call dense ones.
_SPARSE_KERNELS = frozenset(
    "_coalesce add add_ mul mul_ addmm addmm_ addmv baddbmm mm bmm hspmm sspaddmm index_select "
    "_sparse_sparse_matmul _sparse_softmax _sparse_softmax_backward_data _sparse_log_softmax "
    "_sparse_log_softmax_backward_data _sparse_sum_backward sparse_mask _sparse_mask_projection "
    "sparse_sampled_addmm triangular_solve _sparse_csr_sum _sparse_csr_prod _to_sparse "
    "_to_sparse_csr _to_sparse_csc _to_sparse_bsr _to_sparse_bsc".split()
)
_HOST_KEYS = torch._C.DispatchKeySet(torch._C.DispatchKey.CPU)

# The overrides last as long as it does.
_library = torch.library.Library("aten", "IMPL")
_signature = functools.cache(Signature)


def _serve(qualified: str, /, *args: Any, **kwargs: Any) -> Any:
    return call(_signature(qualified), args, kwargs)


def _is_memcpy(target: Tensor, source: Tensor) -> bool:
    def layout(tensor: Tensor) -> tuple[Any, ...]:
        return tensor.dtype, tensor.shape, tensor.stride(), tensor.is_conj(), tensor.is_neg()

    return dense_strides(target) == target.stride() and layout(target) == layout(source)


def _copy(target: Tensor, source: Tensor | complex, non_blocking: bool = False) -> Tensor:
    """PyTorch's own code does what needs no kernel, and comes back here for the rest."""
    with plain_torch():
        if not isinstance(source, Tensor):
            return target.fill_(source)
        is_within = target.is_cuda and source.is_cuda and not source._is_zerotensor()
        if not is_within or _is_memcpy(target, source):
            return torch.ops.aten.copy_.default.redispatch(_HOST_KEYS, target, source, non_blocking)
        if source.device != target.device:
            source = source.clone(memory_format=torch.contiguous_format).to(target.device)
        return _serve("aten::copy_", target, source)


def _hide_from_compiler(function: Callable[..., Any]) -> None:
    """Between its graphs, torch.compile would trace these frames as the program's."""
    skip = eval_frame._FrameAction.SKIP
    eval_frame.set_code_exec_strategy(function.__code__, eval_frame._FrameExecStrategy(skip, skip))


def _registered(key: str) -> dict[str, str]:
    """Each of ATen's overloads that has a kernel of its own for this key, with its operator."""
    names = torch._C._dispatch_get_registrations_for_dispatch_key(key)
    return {n: n.partition(".")[0].removeprefix("aten::") for n in names if n.startswith("aten::")}


def override_cuda_kernels() -> None:
    for function in _serve, _copy, client.call_closure:
        _hide_from_compiler(function)
    chosen = [(n, "CUDA") for n, name in _registered("CUDA").items() if name not in _NO_KERNEL]
    composites = _registered("CompositeExplicitAutograd")
    chosen += [(n, "CUDA") for n, name in composites.items() if name in _HIDDEN_KERNELS]
    for key in "SparseCUDA", "SparseCsrCUDA":
        chosen += [(n, key) for n, name in _registered(key).items() if name in _SPARSE_KERNELS]
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "(?s).*Overriding a previously registered kernel")
        for qualified, key in chosen:
            _library.impl(qualified, functools.partial(_serve, qualified), key)
        _library.impl("copy_", _copy, "CUDA")
