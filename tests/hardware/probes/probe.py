"""One measurement, which a real GPU and warpstep must answer alike."""

from collections.abc import Callable
from dataclasses import dataclass

from tests.support.gpu import Gpu


@dataclass(frozen=True)
class Probe:
    name: str
    run: Callable[[Gpu], bytes]
