"""Records the conformance answers on a real GPU: `python3 -m tests.conformance.record`.

It needs only Python and the NVIDIA driver. On a GPU after sm_90 it writes a file for that GPU,
which also has the newer instructions, and the probes of products and copies.
"""

import argparse
import sys
import zlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.hardware import measure
from tests.support.gpu import Gpu

from . import answers
from .batches import BLOCK, GRID, Batch, batches
from .forms import FAMILIES

PROBE_FAMILIES = ("blackwell", "copies", "matrix", "tensors", "tensor_memory")


def run(batch: Batch) -> bytes:
    gpu, size = Gpu(), batch.offsets()[-1]
    return gpu.transform(batch.ptx(), (GRID, BLOCK), batch.input(), size)


def form_answers(family: str, kept: int) -> dict[str, answers.Answer]:
    work = list(batches(FAMILIES[family]()))
    with ThreadPoolExecutor() as pool:
        return {
            answers.fingerprint(form): answers.Answer.of(form, results, kept)
            for batch, output in zip(work, pool.map(run, work), strict=True)
            for form, results in batch.split(output)
        }


def probe_answers(family: str, kept: int) -> dict[str, answers.Answer]:
    """Leaves out those whose PTX is too new for the driver."""
    recorded = {}
    for name, output in measure.measure(family, "", jobs=1).items():
        data = output.encode() if " " in output else bytes.fromhex(output)
        if output != f"error {measure.NEWER_PTX}":
            recorded[f"{family}: {name}"] = answers.Answer(zlib.crc32(data), data[: 8 * kept])
    return recorded


def compare(ours: dict[str, answers.Answer], theirs: dict[str, answers.Answer]) -> None:
    texts = {answers.fingerprint(form): form.text for each in FAMILIES.values() for form in each()}
    common = [key for key in theirs if key in ours]
    different = [key for key in common if ours[key].checksum != theirs[key].checksum]
    print(*(texts.get(key, key) for key in different), sep="\n")
    print(f"{len(different)} of {len(common)} forms differ")
    sys.exit(bool(different))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("families", nargs="*", metavar="FAMILY", help="by default all")
    parser.add_argument("--output", type=Path)
    parser.add_argument("--compare", type=Path, help="name the answers of this file that differ")
    parser.add_argument("--keep", type=int, default=64, help="results kept in full for each form")
    options = parser.parse_args()
    if unknown := set(options.families) - {*FAMILIES, *PROBE_FAMILIES}:
        parser.error(f"no such family: {', '.join(sorted(unknown))}")
    if options.families and not (options.output or options.compare):
        parser.error("a recording of some families needs --output")

    try:
        gpu = Gpu()
    except OSError as error:
        sys.exit(f"recording needs an NVIDIA GPU and its driver: {error}")
    if (capability := gpu.capability()) < 90:
        sys.exit(f"recording needs sm_90 or later, and this GPU is sm_{capability}")
    recorded: dict[str, answers.Answer] = {}
    probes = () if capability == 90 else PROBE_FAMILIES[: None if capability < 120 else -1]
    for family in options.families or [*FAMILIES, *probes]:
        recorded |= (form_answers if family in FAMILIES else probe_answers)(family, options.keep)
    if options.output or not options.compare:
        output = options.output or answers.path_for(capability)
        answers.save(output, gpu.describe(), recorded)
        print(f"recorded {len(recorded)} forms on {gpu.describe()} in {output}")
    if options.compare:
        compare(recorded, answers.load(options.compare))


if __name__ == "__main__":
    main()
