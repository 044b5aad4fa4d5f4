"""Types that an operator's CPU kernel takes and its CUDA kernel does not.

They come from the types that PyTorch's op_db lists for each device.
"""

import torch
from torch import Tensor

PRODUCTS = "mm bmm addmm addmm_ baddbmm baddbmm_ addbmm addbmm_ addmv addmv_ dot vdot".split()

_INTEGERS = {torch.bool, torch.uint8, torch.int8, torch.int16, torch.int32, torch.int64}
_NARROW = {torch.float16, torch.bfloat16}
_REFUSED = {
    name: types
    for names, types in [
        (PRODUCTS, _INTEGERS | {torch.complex32}),
        (["convolution", "_convolution", "avg_pool2d", "avg_pool3d"], _INTEGERS),
        (["max_pool2d_with_indices", "max_pool3d_with_indices"], _INTEGERS),
        (["upsample_bilinear2d", "upsample_bicubic2d"], _INTEGERS),
        (["_upsample_bilinear2d_aa", "_upsample_bicubic2d_aa"], _INTEGERS),
        (["igamma", "igammac", "histc"], _NARROW),
    ]
    for name in names
}
_NEED_ONE_TYPE = ("native_layer_norm", "native_group_norm")
# Where the CPU has no narrow kernel for these, a GPU has none either. The names start so.
NEVER_NARROW = (
    *("linalg_", "_linalg_", "cholesky", "_cholesky", "lu_", "geqrf", "ormqr", "triangular"),
    *("special_", "_cdist", "_pdist", "_ctc_loss"),
)


def _kind(tensor: Tensor) -> str:
    return str(tensor.type().rpartition(".")[2].removesuffix("Tensor"))


def check_types(name: str, tensors: list[Tensor]) -> None:
    if name in _REFUSED and tensors[0].dtype in _REFUSED[name]:
        raise NotImplementedError(f"\"{name}_cuda\" not implemented for '{_kind(tensors[0])}'")
    for other in tensors if name in _NEED_ONE_TYPE else []:
        if other.dtype != tensors[0].dtype:
            raise RuntimeError(f"expected scalar type {_kind(tensors[0])} but found {_kind(other)}")
