"""An instruction is refused under just those targets where ptxas refuses it."""

import re
import sys
from itertools import product
from pathlib import Path

import pytest

from tests.cli.support import CANNOT
from tests.conformance.batches import PROLOGUE, scope
from tests.conformance.forms import FAMILIES
from tests.hardware.probes import copies, matrix, tensors, warpgroup
from tests.support.gpu import Gpu
from tests.support.tools import ROOT, run

TARGETS = "50 52 53 60 61 70 72 75 80 86 89 90 90a 100 100f 103a 110a 120 120a".split()
REGISTERS = ".reg .b16 h; .reg .b32 r; .reg .b64 d; .reg .b128 q; .reg .pred p;"


def module(target, code):
    return f".version 9.0\n.target sm_{target}\n.address_size 64\n{code}\n"


def kernel(body, name="k"):
    return f".entry {name}() .maxnreg 64 {{ {REGISTERS}\n{body}\nret; }}"


def listed_forms():
    for line in (Path(__file__).parent / "forms.txt").read_text().splitlines():
        parts = re.split("<(.*?)>", line)
        choices = [part.split("|") if i % 2 else [part] for i, part in enumerate(parts)]
        yield from ("".join(each) for each in product(*choices) if not line.startswith("#"))


class Listener(Gpu):
    """Keeps the PTX that probes launch."""

    def __init__(self):
        self.texts = []

    def status_of(self, *_):
        return 0

    def launch(self, ptx, *_):
        self.texts.append(ptx)


def with_new_names(texts, seen):
    for text in texts:
        names = set(re.findall(r"\b[a-z]\w*(?:\.[\w:]+)+", text))
        if not names <= seen:
            seen |= names
            yield text


@pytest.fixture(scope="module")
def modules():
    """Every form that the tests know, as the bodies of modules."""
    seen = set()
    forms = ("\n".join(scope(form, 0)) for family in FAMILIES.values() for form in family())
    arithmetic = "\n".join(with_new_names(forms, seen))
    listener = Listener()
    # All forms of wgmma have one target, and its probes are slow to make.
    for probe in [*copies.probes(), *matrix.probes(), *tensors.probes(), next(warpgroup.probes())]:
        probe.run(listener)
    probes = (
        text.partition(".address_size 64")[2].replace("probe(", f"probe{number}(")
        for number, text in enumerate(with_new_names(listener.texts, seen))
    )
    return [
        PROLOGUE.replace(".address_size 64", "") + arithmetic + "\nret; }",
        re.sub(r"\.reqnctapercluster \d+", "", "\n".join(probes)),
        kernel("\n".join(listed_forms())),
    ]


@pytest.mark.parametrize("target", TARGETS)
def test_agrees_with_ptxas(warpstep, nvcc, modules, tmp_path, target):
    path = tmp_path / "forms.ptx"
    gpu = target if int(target.rstrip("af")) >= 75 else "75"
    for code in modules:
        path.write_text(module(target, code.replace("\n", " ").replace(";", ";\n")))
        lines = ["", *path.read_text().splitlines()]
        ptxas = run(nvcc.path.with_name("ptxas"), f"-arch=compute_{gpu}", path, "-o", "/dev/null")
        assert "fatal   : Parsing" not in ptxas.stderr
        theirs = re.findall(r"line (\d+); error .*target", ptxas.stderr)
        ours = re.findall(r"ptx:(\d+):\d+: .* is not valid", warpstep("inspect", path).stdout)
        assert [lines[int(number)] for number in set(ours) - set(theirs)] == []
        # inspect names each form once.
        named = {form_of(lines[int(number)]) for number in ours}
        assert {form_of(lines[int(number)]) for number in theirs} - named <= {".reg"}


def form_of(line):
    found = re.search(r"(?<![%.])\b[a-z]\w*(?:\.[\w:]+)+", line)
    return found[0] if found else line.split()[0]


def test_inspect_and_run_refuse_the_same(warpstep, tmp_path):
    path = tmp_path / "k.ptx"
    for target, body, phrase in [
        ("75", "redux.sync.add.u32 r, r, -1;", "needs sm_80 or later, and this PTX is for sm_75"),
        ("90", "ret; wgmma.fence.sync.aligned;", "it needs sm_90a"),
        ("90", "add.banana.u32 r, r, r;", "banana"),
        ("120a", "tcgen05.wait::ld.sync.aligned;", "tcgen05"),
    ]:
        path.write_text(module(target, kernel(body)))
        ran = warpstep("run", path, "--grid", 1, "--block", 32)
        inspected = warpstep("inspect", path)
        assert (ran.returncode, phrase in ran.stderr) == (CANNOT, True)
        assert (inspected.returncode, phrase in inspected.stdout) == (1, True)


LOAD = """
import sys
from tests.support.gpu import Gpu, CudaError
try:
    Gpu().launch(sys.stdin.read(), 1, 32)
except CudaError as error:
    print(error)
"""


@pytest.mark.parametrize(
    ("text", "phrase"),
    [
        (module("90", kernel("frobnicate r;")), "no such instruction"),
        (module("90", kernel("add.s32 r, d, 1;")), "d is a .b64 register"),
        (module("90", kernel("add.s32 r, missing, 1;")), "not declared"),
        (module("75", kernel("redux.sync.add.u32 r, r, -1;")), "needs sm_80"),
        (module("90", kernel("")).replace("9.0", "7.0"), "needs .version 7.8"),
        (module("120", kernel("")), "is for sm_120"),
    ],
    ids=lambda value: value if "\n" not in value else "",
)
def test_the_driver_refuses_invalid_text_as_it_loads(warpstep, text, phrase):
    command = ["run", "--arch", "sm_90", "--", sys.executable, "-c", LOAD]
    said = warpstep(*command, stdin=text, cwd=ROOT).stdout
    assert ("cuModuleLoadDataEx failed with CUDA error 218" in said, phrase in said) == (True, True)


def test_newer_code_runs_until_the_device_lacks_something(warpstep):
    for body, status in (("ret;", 0), ("add.rn.f32x2 d, d, d;", CANNOT)):
        text = module("120", kernel(body, "probe"))
        done = warpstep("run", "--", sys.executable, "-c", LOAD, stdin=text, cwd=ROOT)
        assert done.returncode == status
        assert ("the device is sm_90" in done.stderr) == (status != 0)
