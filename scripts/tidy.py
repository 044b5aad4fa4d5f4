"""Runs clang-tidy on the given sources, skipping those that have passed with the same content.

Usage: tidy.py BUILD_FOLDER FILE...
"""

import hashlib
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PASSED = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "warpstep/tidy"
# Tuning flags that only gcc knows, and warnings, which are the build's business.
IGNORED_FLAG = re.compile(r"-f(?!no-exceptions|no-rtti|PIC)|-W|-mmem|-m\w+-max|--param")


@cache
def direct_includes(path: Path) -> list[Path]:
    names = re.findall(r'^#include "([^"]+)"', path.read_text(encoding="utf-8"), re.MULTILINE)
    candidates = (folder / name for name in names for folder in (ROOT, path.parent))
    return [candidate.resolve() for candidate in candidates if candidate.is_file()]


def inputs_of(source: Path) -> list[Path]:
    found = [source]
    for path in found:
        found.extend(include for include in direct_includes(path) if include not in found)
    return found


def compile_flags(build: Path) -> dict[Path, list[str]]:
    result = {}
    for entry in json.loads((build / "compile_commands.json").read_text(encoding="utf-8")):
        words = shlex.split(entry["command"])
        flags = words[1 : words.index("-o")]
        # gcc's precompiled header is of no use to clang, and would hide missing includes.
        if "-include" in flags:
            del flags[flags.index("-include") : flags.index("-include") + 2]
        unit = Path(entry["file"]).resolve()
        for source in direct_includes(unit) if unit.parent.name == "Unity" else [unit]:
            result[source] = [flag for flag in flags if not IGNORED_FLAG.match(flag)]
    return result


def check(tidy: str, version: bytes, source: Path, flags: list[str]) -> bool:
    digest = hashlib.sha256(version + " ".join(flags).replace(str(ROOT), "").encode())
    for path in (ROOT / ".clang-tidy", *inputs_of(source)):
        digest.update(path.read_bytes())
    stamp = PASSED / digest.hexdigest()
    if stamp.exists():
        return True
    result = subprocess.run(
        [tidy, "--quiet", source, "--", *flags, "-w"], capture_output=True, text=True
    )
    if result.returncode != 0:
        print(result.stdout or result.stderr, end="", flush=True)
        return False
    stamp.touch()
    return True


def main() -> int:
    tidy = shutil.which("clang-tidy-22") or "clang-tidy"
    version = subprocess.run([tidy, "--version"], capture_output=True, check=True).stdout
    flags = compile_flags(Path(sys.argv[1]))
    # What the build does not compile (CUDA, example hosts) has no flags to be checked with.
    sources = [path for name in sys.argv[2:] if (path := Path(name).resolve()) in flags]
    PASSED.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        passed = list(pool.map(lambda source: check(tidy, version, source, flags[source]), sources))
    print(f"clang-tidy: {sum(passed)} of {len(passed)} files are clean")
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
