"""Records the conformance answers on a real GPU: `python3 -m tests.conformance.record`.

It needs only Python and the NVIDIA driver.
"""

import argparse
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.support.gpu import Gpu

from . import answers
from .batches import BLOCK, GRID, Batch, batches
from .forms import FAMILIES


def run(batch: Batch) -> bytes:
    gpu, size = Gpu(), batch.offsets()[-1]
    return gpu.transform(batch.ptx(), (GRID, BLOCK), batch.input(), size)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--output", type=Path, default=answers.DEFAULT_PATH)
    parser.add_argument("--keep", type=int, default=64, help="results kept in full for each form")
    options = parser.parse_args()

    try:
        gpu = Gpu()
    except OSError as error:
        sys.exit(f"recording needs an NVIDIA GPU (sm_90) and its driver: {error}")
    work = [batch for family in FAMILIES.values() for batch in batches(family())]
    recorded = {}
    with ThreadPoolExecutor() as pool:
        for batch, output in zip(work, pool.map(run, work), strict=True):
            for form, results in batch.split(output):
                recorded[answers.fingerprint(form)] = answers.Answer.of(form, results, options.keep)
    answers.save(options.output, gpu.describe(), recorded)
    print(f"recorded {len(recorded)} forms on {gpu.describe()} in {options.output}")


if __name__ == "__main__":
    main()
