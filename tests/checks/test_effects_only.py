"""The lint rule that keeps checkers and the optimiser from guessing what an instruction does."""

import subprocess
import sys
from pathlib import Path

import pytest

SCRIPT = Path(__file__).parents[2] / "scripts" / "effects_only.py"


@pytest.mark.parametrize(
    ("folder", "line", "passes"),
    [
        ("checks", 'if (statement.opcode() == "ld") return;', False),
        ("checks", 'return info.origin.statement->name.ends_with("64");', False),
        ("lowering/optimizer", "return operation.run == row_handler(isa);", False),
        ("lowering/optimizer", "if (is_f32_negation(step->run)) continue;", False),
        ("lowering/optimizer", "sum.run = shifted_sum_handler(isa);", True),
        ("checks", "if (info.effects.is_pure()) propagator_.run(warp);", True),
        ("instructions", 'if (statement.opcode() == "ld") return;', True),
    ],
)
def test_guesses_are_refused(tmp_path, folder, line, passes):
    source = tmp_path / "interpreter" / folder / "a.cpp"
    source.parent.mkdir(parents=True)
    source.write_text(line)
    done = subprocess.run([sys.executable, SCRIPT, source], capture_output=True, check=False)
    assert (done.returncode == 0) == passes, done.stdout
