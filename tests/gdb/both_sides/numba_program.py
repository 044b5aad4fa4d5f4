"""Runs one function as plain Python, which gives the true values, and then as a Numba kernel."""

import json
import os
import sys
from collections import defaultdict
from pathlib import Path
from types import FrameType
from typing import Any

import numpy as np
from numba import cuda


def search(values: Any, key: int, gain: float, unused: int) -> None:
    low = 0
    high = 16
    last = -1
    while low < high:
        middle = (low + high) // 2
        last = middle * 5  # noqa: F841
        if values[middle] < key:
            low = middle + 1
        else:
            high = middle
    same = low
    key = key + 1
    total = 0.0
    for step in range(3):
        scaled = gain * step
        total += scaled
        low += 1
    values[0] = same + low + key + total


arrivals: dict[int, list[Any]] = defaultdict(list)


def trace(frame: FrameType, event: str, _: object) -> Any:
    if event == "line" and frame.f_code is search.__code__:
        numbers = {
            name: repr(value) if isinstance(value, float) else value
            for name, value in frame.f_locals.items()
            if isinstance(value, int | float)
        }
        arrivals[frame.f_lineno].append([{"line": frame.f_lineno, "variables": numbers}])
    return trace


kernel = cuda.jit(debug=True, opt=False)(search)
for wanted in (5, 95, 150):
    sys.settrace(trace)
    search(list(range(0, 160, 10)), wanted, 0.5, 7)
    sys.settrace(None)
Path(json.loads(os.environ["BOTH_SIDES"])["output"] + ".host").write_text(json.dumps(arrivals))
for wanted in (5, 95, 150):
    kernel[1, 1](cuda.to_device(np.arange(0, 160, 10)), wanted, 0.5, 7)
cuda.synchronize()
