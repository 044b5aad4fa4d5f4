"""Prints what NVIDIA's libraries answer in some families of cases, as a line of JSON a case.

On a GPU, this records the answers that the tests compare with:

    python -m tests.libraries.answer | xz > tests/libraries/h200.answers.xz
"""

import json
import os
import sys
from typing import Any

import numpy as np

from tests.libraries.cases import blas, fft, lt, rand, sparse
from tests.libraries.cases.device import Buffer, scrambled

FAMILIES = {**blas.FAMILIES, **lt.FAMILIES, **rand.FAMILIES, **fft.FAMILIES, **sparse.FAMILIES}


def summary(result: Any) -> Any:
    """An array becomes a weighted sum and its scale, or null if the call has left it alone."""
    if isinstance(result, Buffer):
        values = result.read()
        if np.array_equal(values, result.type.decode(result.initial), equal_nan=True):
            return None
        result = values
    if not isinstance(result, np.ndarray):
        return result
    parts = np.nan_to_num(result.astype(complex).ravel().view(float), nan=77, posinf=88, neginf=99)
    weights = 0.5 + scrambled(parts.size, 0) % 1024 / 1024
    return [float(f"{number:.9g}") for number in (parts @ weights, np.abs(parts).sum())]


def main() -> None:
    # The real libraries print complaints of their own.
    with os.fdopen(os.dup(1), "w") as answers:
        os.dup2(2, 1)
        for family in sys.argv[1:] or FAMILIES:
            for name, make in FAMILIES[family]():
                print(json.dumps([family, name, list(map(summary, make()))]), file=answers)


if __name__ == "__main__":
    main()
