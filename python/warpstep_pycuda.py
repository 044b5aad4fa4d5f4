"""PyCUDA makes its default cache folder, but not the one that warpstep names."""

import os
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def around_compiler() -> Iterator[None]:
    if folder := os.environ.get("PYCUDA_CACHE_DIR"):
        os.makedirs(folder, exist_ok=True)
    yield
