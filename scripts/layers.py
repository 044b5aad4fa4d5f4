"""Checks that folders depend on each other one way only.

Among the folders inside any one folder, the includes must form no cycle. The files that stand
beside those folders are their shared types and their front, so they may point either way.
"""

import re
import sys
from collections import defaultdict
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]

# For each folder, the sibling folders that it uses, each with an include that says so.
Uses = dict[Path, dict[Path, str]]


def parting_folders(user: Path, used: Path) -> tuple[Path, Path] | None:
    """The sibling folders in which two files lie, unless one file's folder holds the other file."""
    for one, other in zip(reversed(user.parents), reversed(used.parents), strict=False):
        if one != other:
            return one, other
    return None


def uses_of(sources: list[Path]) -> Uses:
    uses: Uses = defaultdict(dict)
    for source in sources:
        text = (ROOT / source).read_text(encoding="utf-8")
        for name in re.findall(r'^#include "([^"]+)"', text, re.MULTILINE):
            if (ROOT / name).is_file() and (folders := parting_folders(source, Path(name))):
                uses[folders[0]].setdefault(folders[1], f"{source} includes {name}")
    return uses


def main() -> int:
    uses = uses_of([Path(name) for name in sys.argv[1:]])
    try:
        TopologicalSorter(uses).prepare()
    except CycleError as error:
        print("These folders depend on each other in a circle:")
        for used, user in pairwise(error.args[1]):
            print(f"  {uses[user][used]}")
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
