"""The programs that end-to-end tests drive: warpstep, and compilers whose output is cached."""

import fcntl
import hashlib
import os
import re
import shutil
import signal
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
# Where scripts/setup puts a CUDA toolkit, on a machine that has none.
OWN_TOOLKIT = ROOT / ".tools/toolkit"
Argument = str | int | os.PathLike[str]


def run(
    *command: Argument,
    stdin: str = "",
    env: Mapping[str, str] | None = None,
    cwd: Path | None = None,
    timeout: float = 120,
) -> subprocess.CompletedProcess[str]:
    """Runs a command to its end. `env` adds to the environment; a timeout ends its children too."""
    words = [str(word) if isinstance(word, int) else os.fspath(word) for word in command]
    with subprocess.Popen(
        words,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        env={**os.environ, **(env or {})},
        cwd=cwd,
        errors="replace",
        start_new_session=True,
    ) as process:
        try:
            out, err = process.communicate(stdin, timeout)
        except BaseException:
            os.killpg(process.pid, signal.SIGKILL)
            raise
    return subprocess.CompletedProcess(words, process.returncode, out, err)


def find_tool(name: str) -> Path | None:
    """Looks on PATH, then where the CUDA toolkit and scripts/setup put programs."""
    folders = [os.environ["PATH"], "/usr/local/cuda/bin"]
    folders += [f"{OWN_TOOLKIT}/bin", f"{ROOT}/.tools/bin"]
    found = shutil.which(name, path=os.pathsep.join(folders))
    return Path(found) if found else None


class Warpstep:
    """The program under test: call it like `run`, or use it as a path."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def __fspath__(self) -> str:
        return str(self.path)

    __str__ = __fspath__

    def __call__(
        self,
        *arguments: Argument,
        stdin: str = "",
        env: Mapping[str, str] | None = None,
        cwd: Path | None = None,
        timeout: float = 120,
    ) -> subprocess.CompletedProcess[str]:
        return run(self.path, *arguments, stdin=stdin, env=env, cwd=cwd, timeout=timeout)

    def capped(self, *arguments: Argument) -> subprocess.CompletedProcess[str]:
        """Runs with 512 MiB and 20 CPU-seconds; a sanitized build gets what its overhead needs."""
        if b"__asan_init" in self.path.read_bytes():
            env = {"ASAN_OPTIONS": os.environ.get("ASAN_OPTIONS", "") + ":hard_rss_limit_mb=3072"}
            return run("prlimit", "--cpu=200", self.path, *arguments, env=env, timeout=600)
        return run("prlimit", "--cpu=20", f"--data={512 << 20}", self.path, *arguments)


def _with_local_includes(path: Path, seen: set[Path]) -> Iterator[bytes]:
    if path in seen or not path.is_file():
        return
    seen.add(path)
    content = path.read_bytes()
    yield content
    for name in re.findall(rb'^\s*#\s*include\s*"([^"]+)"', content, re.MULTILINE):
        for folder in (path.parent, ROOT):
            yield from _with_local_includes((folder / os.fsdecode(name)).resolve(), seen)


def _digest(parts: Sequence[bytes]) -> str:
    return hashlib.sha256(b"\0".join(parts)).hexdigest()[:20]


class Compiler:
    """Builds once for each distinct compiler, command line and content. Results are shared by all
    tests, so copy one before changing it."""

    _SUFFIXES = (("-ptx", ".ptx"), ("-cubin", ".cubin"), ("-fatbin", ".fatbin"), ("-shared", ".so"))

    def __init__(self, path: Path, cache: Path) -> None:
        self.path = path
        self._cache = cache
        self._version = run(path, "--version").stdout

    def __call__(self, source: Path, *flags: Argument, output: str | None = None) -> Path:
        """Flags may name further sources and libraries. nvcc builds for sm_90 unless told else."""
        words = [str(source.resolve()), *map(str, flags)]
        if self.path.name == "nvcc" and not any(
            re.match(r"-+(arch|gencode|gpu-arch|generate-code)", word) for word in words
        ):
            words.append("-arch=sm_90")
        suffix = next((suffix for flag, suffix in self._SUFFIXES if flag in words), "")
        key = [os.fsencode(word) for word in (self._version, *words)]
        for word in words:
            if os.path.isabs(word):
                key.extend(_with_local_includes(Path(word), set()))
        result = self._cache / _digest(key) / (output or source.stem + suffix)
        self._build(words, result)
        return result

    def text(
        self, code: str, *flags: Argument, name: str = "test.cu", output: str | None = None
    ) -> Path:
        """Builds source that a test holds as a string."""
        return self(self.source(code, name), *flags, output=output)

    def source(self, code: str, name: str = "test.cu") -> Path:
        """A lasting file with that text."""
        source = self._cache / _digest([code.encode()]) / name
        if not source.exists():
            source.parent.mkdir(parents=True, exist_ok=True)
            draft = source.with_name(f"{os.getpid()}.draft")
            draft.write_text(code, encoding="utf-8")
            draft.replace(source)
        return source

    def _build(self, words: Sequence[str], result: Path) -> None:
        result.parent.mkdir(parents=True, exist_ok=True)
        done = result.with_name(f"{result.name}.done")
        with result.with_name("lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if done.exists():
                return
            build = run(self.path, *words, "-o", result, timeout=900)
            if build.returncode != 0:
                raise RuntimeError(f"{' '.join(build.args)} failed:\n{build.stdout}{build.stderr}")
            done.touch()
