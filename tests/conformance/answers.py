"""The file of recorded answers.

It is xz-compressed: one line of JSON, then the results that are kept in full. The JSON has
`version`, `device`, and `forms`, a list of [fingerprint, CRC-32 of all results, bytes kept].
The CRC decides whether a form conforms; the kept results show what went wrong.
"""

import functools
import hashlib
import json
import lzma
import zlib
from dataclasses import dataclass
from pathlib import Path

from . import inputs
from .batches import result_size
from .forms.form import Form

VERSION = 1
DEFAULT_PATH = Path(__file__).with_name("h100.answers.xz")


def path_for(capability: int) -> Path:
    return (
        DEFAULT_PATH if capability == 90 else DEFAULT_PATH.with_name(f"sm_{capability}.answers.xz")
    )


@dataclass(frozen=True)
class Answer:
    checksum: int
    first_results: bytes

    @staticmethod
    def of(form: Form, results: bytes, kept: int) -> "Answer":
        return Answer(zlib.crc32(results), results[: kept * result_size(form)])

    def difference(self, form: Form, results: bytes) -> str | None:
        if zlib.crc32(results) == self.checksum:
            return None
        size = result_size(form)
        for start in range(0, len(self.first_results), size):
            want, got = (r[start : start + size][::-1].hex() for r in (self.first_results, results))
            if want != got:
                operands = ", ".join(f"{x:x}" for x in inputs.cases(form.inputs)[start // size])
                return f"{form.text} on ({operands}) gives {got}; the GPU gave {want}"
        return f"{form.text} differs in a later case; record with --keep {inputs.CASES} to see it"


@functools.cache
def input_checksum(kinds: tuple[str, ...]) -> int:
    return zlib.crc32(inputs.packed(kinds))


def fingerprint(form: Form) -> str:
    """Changes with anything that the answer depends on, so that a stale answer is never used."""
    facts = f"{form.text} {result_size(form)} {form.debug} {input_checksum(form.inputs)}"
    return hashlib.sha256(facts.encode()).hexdigest()[:12]


def save(path: Path, device: str, answers: dict[str, Answer]) -> None:
    index = [[key, answer.checksum, len(answer.first_results)] for key, answer in answers.items()]
    header = json.dumps({"version": VERSION, "device": device, "forms": index})
    body = b"".join(answer.first_results for answer in answers.values())
    path.write_bytes(lzma.compress(header.encode() + b"\n" + body))


def load(path: Path) -> dict[str, Answer]:
    line, _, body = lzma.decompress(path.read_bytes()).partition(b"\n")
    header = json.loads(line)
    if header["version"] != VERSION:
        raise ValueError(f"{path} has version {header['version']}; expected {VERSION}")
    answers = {}
    start = 0
    for key, checksum, size in header["forms"]:
        answers[key] = Answer(checksum, body[start : start + size])
        start += size
    return answers
