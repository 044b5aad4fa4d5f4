"""Compares each entry of PyTorch's op_db on CUDA tensors with the same on the CPU.

Run it under warpstep: python sweep.py [--samples N] [--dtype float32] [--backward] [NAME...]
It prints each entry that differs, and fails if one does. Of a result that is drawn
at random, only the shape and the type are compared.
"""

import argparse
import itertools
import sys
import warnings
from typing import Any

import torch
from torch.testing._internal.common_methods_invocations import op_db
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map

# Their results are uninitialised.
UNDEFINED = (
    "empty empty_like empty_permuted empty_strided new_empty new_empty_strided resize_ resize_as_"
)
# They exist on one of the two devices only; _scaled_mm_v2 in the forms of its samples.
ONE_SIDED = (
    "jiterator",
    "sparse.mm.reduce",
    "torch._scaled_mm_v2",
    "torch.ops.aten._efficient_attention",
    "torch.ops.aten._flash_attention",
    "torch.ops.aten._scaled_dot_product_flash_attention_for_cpu",
)


class DrawWatch(TorchDispatchMode):  # type: ignore[misc]
    """The devices' generators differ, so a result that was drawn cannot be compared."""

    has_drawn = False

    def __torch_dispatch__(self, op: Any, _: Any, args: Any = (), kwargs: Any = None) -> Any:
        before = torch.get_rng_state()
        result = op(*args, **(kwargs or {}))
        self.has_drawn |= not torch.equal(before, torch.get_rng_state())
        return result


def on_cpu(value: Any) -> Any:
    if isinstance(value, torch.Tensor):
        copy = value.detach().to("cpu", copy=True)
        if value.layout == torch.strided and not value.is_conj() and not value.is_neg():
            layout = (value.storage_offset(), value.shape, value.stride())
            copy.set_(value.untyped_storage().cpu().clone(), *layout)
        return copy.requires_grad_(value.requires_grad)
    return "cpu" if isinstance(value, str | torch.device) and "cuda" in str(value) else value


def evaluate(entry: Any, given: Any, backward: bool) -> Any:
    first, args, kwargs = given
    result = entry(first, *args, **kwargs)
    outputs = [t for t in tree_leaves(result) if getattr(t, "requires_grad", False)]
    inputs = [t for t in tree_leaves(given) if getattr(t, "requires_grad", False)]
    if not backward or not outputs:
        return result
    total = sum(output.to_dense().abs().sum() for output in outputs)
    return result, torch.autograd.grad(total, inputs, allow_unused=True)


def compare(entry: Any, sample: Any, backward: bool) -> bool:
    """False for a sample that only a GPU takes."""
    given = (sample.input, sample.args, sample.kwargs)
    mirrored = tree_map(on_cpu, given)
    found = evaluate(entry, given, backward)
    try:
        with DrawWatch() as watch:
            evaluate(entry, tree_map(on_cpu, mirrored), backward)
        # Under a mode, some of PyTorch's kernels lose their arguments' lazy conjugation.
        wanted = evaluate(entry, mirrored, backward)
    except (RuntimeError, ValueError):
        return False
    for one, other in zip(tree_leaves(found), tree_leaves(wanted), strict=True):
        if not isinstance(one, torch.Tensor):
            assert repr(one) == repr(other)
            continue
        assert (one.shape, one.dtype) == (other.shape, other.dtype)
        if watch.has_drawn:
            continue
        one, slack = one.cpu(), 1e-4
        if one.is_floating_point() and one.element_size() < 4:
            one, other, slack = one.float(), other.float(), 3e-2
        torch.testing.assert_close(one, other, rtol=slack, atol=slack, equal_nan=True)
    return True


def main() -> int:
    parser = argparse.ArgumentParser()
    parser.add_argument("--samples", type=int, default=4)
    parser.add_argument("--dtype", default="float32")
    parser.add_argument("--backward", action="store_true")
    parser.add_argument("names", nargs="*")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    matched, differing = 0, 0
    for entry in op_db:
        if entry.name in UNDEFINED.split() or entry.full_name.startswith(ONE_SIDED):
            continue
        types = entry.supported_dtypes("cuda") & entry.supported_dtypes("cpu")
        if not types or (options.names and entry.name not in options.names):
            continue
        dtype = getattr(torch, options.dtype)
        dtype = dtype if dtype in types else min(types, key=str)
        backward = options.backward and entry.supports_autograd
        backward = backward and dtype in entry.supported_backward_dtypes("cpu")
        try:
            samples = entry.sample_inputs("cuda", dtype, requires_grad=backward)
            compared = [
                compare(entry, s, backward) for s in itertools.islice(samples, options.samples)
            ]
            assert any(compared), "no sample runs on the CPU"
            matched += 1
        except Exception as error:
            differing += 1
            print(f"{entry.full_name}: {error!r}"[:300], flush=True)
    print(f"{matched} entries match, {differing} differ")
    return 0 if matched and not differing else 1


if __name__ == "__main__":
    sys.exit(main())
