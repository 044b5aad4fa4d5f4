"""Stands in for PyTorch's own CUDA kernels, which hold no PTX, with its CPU kernels.

These are the hooks of warpstep_imports. docs/internals/stand-ins.md explains the design.
"""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager


def _is_checked() -> bool:
    return bool(os.environ.get("WARPSTEP_CHECKED"))


def _allocate_each_tensor() -> None:
    """The default allocator cuts tensors from large blocks, which hides their bounds and lifetimes.

    The choice is read as PyTorch's libraries load, from the first of these that is set.
    """
    names = ["PYTORCH_CUDA_ALLOC_CONF", "PYTORCH_ALLOC_CONF"]
    name = next((name for name in names if name in os.environ), names[0])
    options = os.environ.get(name, "")
    if "backend" not in options:
        os.environ[name] = f"{options},backend:cudaMallocAsync".lstrip(",")


@contextmanager
def around_torch() -> Iterator[None]:
    if _is_checked():
        _allocate_each_tensor()
    # Its own operators that are written in Triton and the like would take their places back.
    os.environ["TORCH_DISABLE_NATIVE_JIT"] = "1"
    # Inductor's own timer clears a cache 200 times for each candidate, however long that takes.
    os.environ["TORCHINDUCTOR_USE_EXPERIMENTAL_BENCHMARKER"] = "0"
    yield
    torch = sys.modules["torch"]
    if torch.version.cuda is None:
        return
    from . import client

    if torch.__version__ < "2.7":
        client.unsupported(f"PyTorch {torch.__version__} (install 2.7 or later)")
        return
    from . import registration, settings

    settings.apply()
    registration.override_cuda_kernels()


@contextmanager
def around_cpp_extension() -> Iterator[None]:
    yield
    from . import extensions

    extensions.add_line_information(sys.modules["torch.utils.cpp_extension"])


@contextmanager
def around_inductor() -> Iterator[None]:
    yield
    if _is_checked():
        # Inductor's graphs need the default allocator. The same kernels run without them.
        names = vars(sys.modules["torch._inductor.compile_fx"])
        names["cudagraphify"] = lambda model, *_, **__: model
