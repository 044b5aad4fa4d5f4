"""Computes an operator on the host, with the types and the refusals of its CUDA kernel."""

from typing import Any, NoReturn

import torch
from torch import Tensor

from . import client, trees
from .references import REFERENCES
from .refusals import NEVER_NARROW, PRODUCTS, check_types
from .signature import Signature, Values

_WIDER = {
    torch.float16: torch.float32,
    torch.bfloat16: torch.float32,
    torch.complex32: torch.complex64,
}
# A GPU sums these in float32. Many CPUs are also slow at them in narrow types.
_SUMS_WIDE = {
    *PRODUCTS,
    "_addmm_activation",
    "convolution",
    "_convolution",
    "convolution_backward",
    "native_layer_norm",
}
# They take narrow data with float32 statistics or weights.
_MIXES_TYPES = frozenset(
    "native_layer_norm_backward native_batch_norm _native_batch_norm_legit _batch_norm_with_update "
    "native_batch_norm_backward batch_norm_backward _weight_norm_interface "
    "_weight_norm_interface_backward".split()
)
# Their results after the first are float32 statistics.
_GIVES_STATISTICS = frozenset(
    "native_layer_norm native_batch_norm _native_batch_norm_legit _batch_norm_with_update "
    "_weight_norm_interface".split()
)
# Their CUDA kernels' results have other strides, which torch.compile's code asserts.
_OWN_STRIDES = frozenset(["_linalg_svd", "_fft_r2c", "_fft_c2c", "_fft_c2r"])
_ROW_WISE = 1


def refuse(what: str) -> NoReturn:
    client.unsupported(what)
    raise NotImplementedError(f"warpstep does not support {what}; see its docs/pytorch.md")


def on_meta(values: Values) -> Values:
    def sketch(tensor: Tensor) -> Tensor:
        return torch.empty_strided(tensor.shape, tensor.stride(), dtype=tensor.dtype, device="meta")

    changes = {name: trees.split(value, sketch) for name, value in values.items()}
    changes.pop("generator", None)
    return changes | ({"device": "meta"} if "device" in values else {})


def run(signature: Signature, values: Values) -> Any:
    name = signature.name
    if name in REFERENCES:
        results = REFERENCES[name](**signature.defaults | values)
        return _as_planned(results, signature.op(**on_meta(values)))
    results = _run_cpu_kernel(signature, values)
    if name in _OWN_STRIDES and not signature.written(values):
        return _as_planned(results, signature.op(**on_meta(values)))
    return results


def _run_cpu_kernel(signature: Signature, values: Values) -> Any:
    name = signature.name
    tensors = list(trees.leaves([values.get(each) for each in signature.tensor_names], Tensor))
    types = {tensor.dtype for tensor in tensors}
    check_types(name, tensors)
    if name == "histc" and not tensors[0].is_floating_point():
        counts = torch.histc(
            tensors[0].double(),
            *(values.get(n, signature.defaults[n]) for n in ("bins", "min", "max")),
        )
        return values.get("out", tensors[0].new_empty(0)).resize_(counts.shape).copy_(counts)
    if name == "_scaled_mm_v2" and max(values["recipe_a"] + values["recipe_b"]) > _ROW_WISE:
        refuse("a scaled matrix product with a scale for each block")
    narrow = next((tensor.dtype for tensor in tensors if tensor.dtype in _WIDER), None)
    if name in PRODUCTS and "out_dtype" in values:
        return _widened(signature, values, values.pop("out_dtype"), _without_out_dtype(signature))
    if values.get("half_to_float"):
        return _widened(signature, values | {"half_to_float": False}, torch.float32)
    if values.get("input_dtype") in _WIDER and "softmax" in name:
        return _widened(signature, values | {"input_dtype": torch.float32}, values["input_dtype"])
    if narrow and (name in _MIXES_TYPES or (name in _SUMS_WIDE and len(types) == 1)):
        return _widened(signature, values, narrow)
    try:
        return signature.op(**values)
    except RuntimeError as error:
        if str(error).startswith("Could not run"):
            refuse(f"PyTorch's operator {signature.op.name()}")
        lacks_type = "not implemented for" in str(error) or "doesn't support tensors" in str(error)
        if not narrow or not lacks_type or name.startswith(NEVER_NARROW):
            raise
    return _widened(signature, values, narrow)


def _without_out_dtype(signature: Signature) -> Any:
    packet = signature.op.overloadpacket
    return packet.out if "out" in signature.names else packet.default


def _widened(signature: Signature, values: Values, narrow: torch.dtype, op: Any = None) -> Any:
    """Computes in float32, and rounds the results to `narrow`."""

    def widen(tensor: Tensor) -> Tensor:
        return tensor.to(_WIDER.get(tensor.dtype, tensor.dtype))

    def round_off(tensor: Tensor) -> Tensor:
        if tensor.dtype == torch.complex64 and narrow != torch.float32:
            return tensor.to(torch.complex32)
        return tensor.to(narrow.to_real()) if tensor.dtype == torch.float32 else tensor

    wide = {name: trees.join(trees.split(value), Tensor, widen) for name, value in values.items()}
    results = (op or signature.op)(**wide)
    for name in signature.written(values):
        pairs = zip(*(trees.leaves(side.get(name), Tensor) for side in (values, wide)), strict=True)
        for given, found in pairs:
            if given is not found:
                given.resize_(found.shape).copy_(found)
    if signature.name in _GIVES_STATISTICS:
        return round_off(results[0]), *results[1:]
    rounded = trees.join(trees.split(results), Tensor, round_off)
    if signature.name in _MIXES_TYPES and values.get("weight") is not None:
        kind = values["weight"].dtype
        return rounded[0], *(None if each is None else each.to(kind) for each in results[1:])
    return rounded


def _as_planned(results: Any, plan: Any) -> Any:
    """Gives a reference's results the CUDA kernel's types, strides and padding, as its meta kernel
    knows them. What the reference leaves out is zero."""
    if isinstance(plan, tuple):
        results = [*results, *[None] * (len(plan) - len(results))]
        return [_as_planned(one, other) for one, other in zip(results, plan, strict=True)]
    if not isinstance(plan, Tensor):
        return plan
    tensor = torch.zeros_like(plan, device="cpu")
    if results is not None and results.numel() != 0 and tensor.numel() != 0:
        results = results.reshape(results.shape + (1,) * (plan.dim() - results.dim()))
        tensor[tuple(slice(size) for size in results.shape)] = results
    return tensor
