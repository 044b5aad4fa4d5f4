"""Runs warpstep's hooks around the import of the packages that need one.

It is part of every Python start-up under warpstep, so it imports next to nothing itself.
"""

from __future__ import annotations

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from importlib.machinery import ModuleSpec
    from types import ModuleType

# For each module, the context manager that its body runs in, as "module:function".
HOOKS = {
    "cupy.cuda.memory_hook": "warpstep_cupy:around_memory_hook",
    "pycuda.compiler": "warpstep_pycuda:around_compiler",
    "torch": "warpstep_torch:around_torch",
    "torch.utils.cpp_extension": "warpstep_torch:around_cpp_extension",
    "torch._inductor.compile_fx": "warpstep_torch:around_inductor",
}


class _Finder:
    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if name not in HOOKS:
            return None
        others = (finder for finder in sys.meta_path if not isinstance(finder, _Finder))
        spec = next(filter(None, (finder.find_spec(name, path, target) for finder in others)), None)
        if spec is None or spec.loader is None:
            return spec
        execute = spec.loader.exec_module

        def execute_in_hook(module: ModuleType) -> None:
            # One loader may serve many modules.
            if module.__name__ != name:
                return execute(module)
            owner, _, function = HOOKS[name].partition(":")
            with getattr(__import__(owner), function)():
                return execute(module)

        spec.loader.exec_module = execute_in_hook  # type: ignore[method-assign]
        return spec


def watch() -> None:
    sys.meta_path.insert(0, _Finder())
