"""What an operator does with its arguments, as its CUDA kernel would."""

from typing import Any

import torch
from torch import Tag, Tensor

from . import footprints, trees

Values = dict[str, Any]

_ONLY_OVERWRITES = frozenset(
    "copy_ fill_ bernoulli_ cauchy_ exponential_ geometric_ log_normal_ normal_ random_ "
    "uniform_".split()
)
# Their schemas do not say that they update the running statistics.
_UPDATES_STATISTICS = frozenset(["native_batch_norm", "batch_norm_update_stats"])
# Arguments that may be in host memory, besides tensors of no dimension.
_MAY_BE_ON_HOST = {
    "index": ["indices"],
    "_index_put_impl_": ["indices"],
    "_ctc_loss": ["targets", "input_lengths", "target_lengths"],
    "_ctc_loss_backward": ["targets", "input_lengths", "target_lengths"],
    "_foreach_addcmul": ["scalars"],
    "_foreach_addcmul_": ["scalars"],
    "_foreach_addcdiv": ["scalars"],
    "_foreach_addcdiv_": ["scalars"],
    "bernoulli_": ["p"],
    "_foreach_copy_": ["self", "src"],
}
# Unlike most, they take no host tensor even if it has no dimension. The names end so.
_NO_HOST_SCALARS = ("equal", "searchsorted", "bucketize", "clamp", "clamp_", "mse_loss", "l1_loss")
# They look at a result on the host, though their tags do not say so.
_WAITS = frozenset(
    "_linalg_eigh _linalg_eigvals _linalg_svd linalg_eig linalg_eigvals linalg_lstsq "
    "linalg_matrix_exp _coalesce _to_sparse _to_sparse_csr _to_sparse_csc _to_sparse_bsr "
    "_to_sparse_bsc _nested_tensor_from_mask_left_aligned".split()
)


class Signature:
    def __init__(self, qualified: str) -> None:
        """`qualified` is like "aten::add.out"."""
        self.title, _, overload = qualified.partition(".")
        self.name = self.title.removeprefix("aten::")
        self.op = getattr(getattr(torch.ops.aten, self.name), overload or "default")
        schema = self.op._schema
        self.names = [argument.name for argument in schema.arguments]
        self.defaults = {a.name: a.default_value for a in schema.arguments if a.has_default_value()}
        self.tensor_names = [a.name for a in schema.arguments if "Tensor" in str(a.type)]
        changed = [a for a in schema.arguments if a.alias_info and a.alias_info.is_write]
        self._written = [argument.name for argument in changed]
        self.unread = [argument.name for argument in changed if argument.is_out]
        if self.name in _ONLY_OVERWRITES:
            self.unread.append("self")
        by_alias = {frozenset(a.alias_info.before_set): a.name for a in changed}
        # For each result, the argument that it is; None for a new one.
        self.results = [
            by_alias[frozenset(result.alias_info.before_set)] if result.alias_info else None
            for result in schema.returns
        ]
        self.is_random = Tag.nondeterministic_seeded in self.op.tags
        self.selector = footprints.SELECTORS.get(self.name)
        self._waits = self.name in _WAITS or not {
            Tag.dynamic_output_shape,
            Tag.data_dependent_output,
        }.isdisjoint(self.op.tags)

    def bind(self, args: tuple[Any, ...], kwargs: Values) -> Values:
        values = dict(zip(self.names, args, strict=False)) | kwargs
        for name in self.tensor_names:
            # The dispatcher hands a wrapped number to Python as a number, and few operators take
            # one back.
            number = values.get(name)
            if isinstance(number, int | float | complex) and not self._takes_numbers():
                other = next(trees.leaves(list(values.values()), Tensor))
                values[name] = torch.tensor(number, dtype=torch.result_type(other, number))
        return values

    def _takes_numbers(self) -> bool:
        return bool(torch._C._should_allow_numbers_as_tensors(self.name))

    def written(self, values: Values) -> list[str]:
        if self.name in _UPDATES_STATISTICS and values.get("training", True):
            return [*self._written, "running_mean", "running_var"]
        return self._written

    def waits(self, values: Values) -> bool:
        """Whether the host waits for the stream, as it does to learn a result's size."""
        if "indices" in values and self.selector is not None:
            indices = list(trees.leaves(values["indices"], Tensor))
            masks = [i for i in indices if i.is_cuda and i.dtype in (torch.bool, torch.uint8)]
            fill = values.get("values")
            is_masked_fill = fill is not None and fill.is_cpu and len(indices) == 1
            return bool(masks) and not is_masked_fill
        if self.name == "histc":
            return bool(values.get("min", 0) == values.get("max", 0))
        return self._waits and values.get("output_size") is None

    def device(self, values: Values) -> torch.device:
        """Raises for a mixture of devices."""
        found = None
        stray = None
        for name in self.tensor_names:
            for tensor in trees.leaves(values.get(name), Tensor):
                if tensor.is_cuda and found in (None, tensor.device):
                    found = tensor.device
                elif not tensor.is_cpu or not self._may_be_on_host(name, tensor):
                    stray = tensor.device
        if stray is not None:
            raise RuntimeError(
                "Expected all tensors to be on the same device, but found at least two devices, "
                f"{found} and {stray}! (when checking the arguments of {self.title})"
            )
        found = found or values["device"]
        return found if found.index is not None else torch.device(torch.cuda.current_device())

    def _may_be_on_host(self, name: str, tensor: Tensor) -> bool:
        is_scalar = tensor.dim() == 0 and name not in self._written
        is_scalar = is_scalar and not self.name.endswith(_NO_HOST_SCALARS)
        return is_scalar or name in _MAY_BE_ON_HOST.get(self.name, ())
