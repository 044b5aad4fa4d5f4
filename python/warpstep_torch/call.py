"""One call of an operator on CUDA tensors: fetch, compute on the host, store."""

import contextlib
import hashlib
import traceback
from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor

from . import client, kernels, trees
from .footprints import touched_offsets
from .remote import Remote, blank_mirrors, dense_strides
from .signature import Signature, Values


@contextlib.contextmanager
def plain_torch() -> Iterator[None]:
    """Our own operators are none of the program's modes' business."""
    with (
        torch._C.DisableTorchFunction(),
        torch._C._DisableTorchDispatch(),
        torch._C._DisableFuncTorch(),
        torch._C._DisableAutocast(),
    ):
        yield


def _remote(value: Any, name: str) -> Any:
    """A host tensor is copied, as a launch copies its arguments."""
    return trees.split(value, lambda t: Remote.of(t, name) if t.is_cuda else t.detach().clone())


class Work:
    """What a stream or a graph runs. It keeps no CUDA tensor alive."""

    def __init__(self, signature: Signature, values: Values, device: torch.device) -> None:
        self.signature = signature
        self.device = device
        self.written = signature.written(values)
        self.inputs = values | {
            name: _remote(values[name], name) for name in signature.tensor_names if name in values
        }
        self.generator = self.inputs.pop("generator", None)
        if self.generator is not None and self.generator.device.type != "cuda":
            found = self.generator.device.type
            raise RuntimeError(f"Expected a 'cuda' device type for generator but found '{found}'")
        # The written arguments, then the new results.
        self.targets: list[Any] = []
        self.seed = 0

    def evaluate(self, run: int, is_repetition: bool) -> tuple[list[Any], Tensor | None]:
        """The values of the targets, and the offsets of those in `self` if it is not all of it."""
        signature = self.signature
        remotes = list(trees.leaves(list(self.inputs.values()), Remote))
        mirrors = blank_mirrors(remotes)

        def fetch(remote: Remote, offsets: Tensor | None = None) -> None:
            remote.fetch(run, mirrors[remote], offsets)
            if is_repetition and remote.dtype == torch.bool:
                mirror = mirrors[remote]
                flat = mirror.as_strided([0 if remote.is_empty else remote.span], [1])
                flat.view(torch.uint8).clamp_(max=1)

        indexed = self.inputs["self"] if signature.selector else None
        for remote in remotes:
            if remote is not indexed and remote.name not in signature.unread:
                fetch(remote)
        values = {k: trees.join(v, Remote, mirrors.get) for k, v in self.inputs.items()}
        offsets = None
        if signature.selector and isinstance(indexed, Remote):
            offsets = touched_offsets(signature.selector, indexed, values)
            fetch(indexed, offsets)
        if "device" in values:
            values["device"] = "cpu"
        if signature.is_random and not is_repetition:
            self.seed = self._next_seed()
        with self._seeded(values) if signature.is_random else contextlib.nullcontext():
            results = kernels.run(signature, values)
        return self.outputs(values, results), offsets if "self" in self.written else None

    def outputs(self, values: Values, results: Any) -> list[Any]:
        aliases = self.signature.results
        results = [results] if len(aliases) == 1 else results or []
        new = [result for result, alias in zip(results, aliases, strict=True) if alias is None]
        return [values.get(name) for name in self.written] + new

    def aim_at(self, tensors: list[Any]) -> None:
        names = self.written + ["result"] * (len(tensors) - len(self.written))
        self.targets = [_remote(each, name) for each, name in zip(tensors, names, strict=True)]

    def store(self, run: int, outputs: list[Any], offsets: Tensor | None) -> bool:
        """False if they do not fit the targets, or give the host other values than before."""
        targets, found = list(trees.leaves(self.targets)), list(trees.leaves(trees.split(outputs)))
        for target, output in zip(targets, found, strict=True):
            if not isinstance(target, Remote):
                if not isinstance(target, Tensor | None) and repr(target) != repr(output):
                    return False
            elif output is not None and output.shape == target.shape:
                target.store(run, output, offsets)
            elif output is not None and output.numel() != 0:
                return False
        return True

    def _next_seed(self) -> int:
        generator = self.generator or torch.cuda.default_generators[self.device.index]
        offset = generator.get_offset()
        generator.set_offset(offset + 4)
        state = f"{generator.initial_seed()} {offset}".encode()
        return int.from_bytes(hashlib.blake2b(state, digest_size=7).digest(), "little")

    @contextlib.contextmanager
    def _seeded(self, values: Values) -> Iterator[None]:
        if "generator" in self.signature.names:
            values["generator"] = torch.Generator().manual_seed(self.seed)
            yield
            return
        state = torch.default_generator.get_state()
        torch.default_generator.manual_seed(self.seed)
        try:
            yield
        finally:
            torch.default_generator.set_state(state)

    def replay(self, run: int, is_repetition: bool) -> bool:
        """At a graph's launch, which can return only an error code."""
        try:
            with plain_torch():
                return self.store(run, *self.evaluate(run, is_repetition))
        except BaseException as error:
            if not is_repetition and not isinstance(error, client.RefusedError):
                traceback.print_exc()
            return False


def _fit(given: Any, found: Any, device: torch.device) -> Any:
    """The CUDA tensors that take `found`: the given arguments, resized, or else new ones."""
    if isinstance(given, list):
        return [_fit(one, other, device) for one, other in zip(given, found, strict=True)]
    if given is None or given.layout != torch.strided:
        return trees.join(trees.split(found), Tensor, lambda each: _new_like(each, device))
    if given.is_cpu:
        return given.copy_(found)
    if given.shape != found.shape:
        strides = dense_strides(found)
        given.resize_(found.shape).as_strided_(found.shape, strides, given.storage_offset())
    return given


def _new_like(tensor: Tensor, device: torch.device) -> Tensor:
    if tensor.is_quantized or tensor.is_nested:
        kernels.refuse("a quantized or nested tensor as the result of an operator")
    strides = dense_strides(tensor)
    return torch.empty_strided(tensor.shape, strides, dtype=tensor.dtype, device=device)


def _place(work: Work, values: Values, outputs: list[Any]) -> list[Any]:
    given = [values.get(name) for name in work.written]
    given += [None] * (len(outputs) - len(given))
    tensors = [_fit(one, other, work.device) for one, other in zip(given, outputs, strict=True)]
    work.aim_at(tensors)
    return tensors


def _submit(work: Work, compute: client.Compute) -> int:
    stream = torch._C._cuda_getCurrentRawStream(work.device.index)
    return client.stand_in(stream, work.signature.title, compute)


def _run_now(work: Work, values: Values) -> list[Any]:
    tensors: list[Any] = []
    errors: list[BaseException] = []

    def compute(run: int, is_repetition: bool) -> bool:
        try:
            outputs, offsets = work.evaluate(run, is_repetition)
            if not is_repetition:
                tensors.extend(_place(work, values, outputs))
            return work.store(run, outputs, offsets)
        except BaseException as error:
            if not is_repetition or not isinstance(error, Exception):
                errors.append(error)
            return False

    status = _submit(work, compute)
    if errors and not isinstance(errors[0], client.RefusedError):
        raise errors.pop()
    torch.cuda.check_error(status)
    return tensors


def _capture(work: Work, values: Values) -> list[Any]:
    """The results must exist before any value does, so the meta kernel gives their shapes."""
    sketch = kernels.on_meta(values)
    try:
        results = work.signature.op(**sketch)
    except NotImplementedError:
        kernels.refuse(f"{work.signature.title} in a CUDA graph")
    tensors = _place(work, values, work.outputs(sketch, results))
    torch.cuda.check_error(_submit(work, work.replay))
    return tensors


def call(signature: Signature, args: tuple[Any, ...], kwargs: Values) -> Any:
    with plain_torch():
        values = signature.bind(args, kwargs)
        device = signature.device(values)
        with torch.cuda._DeviceGuard(device.index):
            work = Work(signature, values, device)
            waits = signature.waits(values)
            is_captured = torch._C._cuda_isCurrentStreamCapturing()
            # A capture forbids the wait, with the error that a GPU gives.
            if waits and is_captured:
                torch.cuda.current_stream().synchronize()
            tensors = _capture(work, values) if is_captured else _run_now(work, values)
            for name, tensor in zip(work.written, tensors, strict=False):
                if isinstance(tensor, Tensor) and tensor.layout != torch.strided:
                    values[name].resize_as_sparse_(tensor).copy_(tensor)
            if waits:
                torch.cuda.current_stream().synchronize()
    new = iter(tensors[len(work.written) :])
    results = tuple(next(new) if alias is None else values[alias] for alias in signature.results)
    return results[0] if len(results) == 1 else results or None
