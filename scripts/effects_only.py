"""Checks that the checkers and the optimiser know an instruction only by its declared effects.

A guess from the opcode's text or from the handler's address misses every instruction that is added
later. See interpreter/code/effects.hpp.
"""

import re
import sys
from pathlib import Path

FOLDERS = ("interpreter/checks/", "interpreter/lowering/optimizer/")
HANDLER = r"\w+(\.|->)(run|unguarded)\b(?!\()"
GUESSES = {
    "reads a statement's opcode": r"\bopcode\(\)|has_modifier|statement\w*\)?(\.|->)(name|text)\b",
    "compares a handler": rf"{HANDLER}\s*[=!]=|[=!]=\s*{HANDLER}",
    "passes a handler to a function": rf"\w\({HANDLER}[,)]",
}


def problems_in(name: str, text: str) -> list[str]:
    if not any(folder in name for folder in FOLDERS):
        return []
    return [
        f"{name}:{number}: {what}; declare what is needed in the operation's Effects or Idiom"
        for number, line in enumerate(text.splitlines(), 1)
        for what, pattern in GUESSES.items()
        if re.search(pattern, line)
    ]


def main() -> int:
    problems = [
        problem
        for name in sys.argv[1:]
        for problem in problems_in(name, Path(name).read_text(encoding="utf-8"))
    ]
    for problem in problems:
        print(problem)
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main())
