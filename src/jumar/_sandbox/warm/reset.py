"""Making a fork of the warm process look like an interpreter that has only just started.

What the warm process imported is withheld from `sys.modules`, and handed over when the program asks
for it. By then the program may have done something that a real import would have heeded: set
OMP_NUM_THREADS, say, or put its own `queue.py` on the path. It then ends itself, to start cold.
"""

import os
import sys
from collections.abc import Mapping
from contextlib import suppress
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from jumar._sandbox.job import NEEDS_COLD
from jumar._sandbox.warm.preload import Preloaded, streams
from jumar._sandbox.warm.run_script import new_main


class SavedState:
    """The finder that hands the groups over: each with all before it, which it may need."""

    def __init__(self, groups: list[Preloaded], path: list[str]) -> None:
        self._groups, self._path, self._env = groups, path, dict(os.environ)
        self._modules = {name: m for group in groups for name, m in group.modules.items()}
        self._places = {name: at for at, group in enumerate(groups) for name in group.modules}
        self._names = {n.partition(".")[0] + end for n in self._modules for end in ("", ".py")}
        self._handed = 0

    def reset(self, env: Mapping[str, str], script: list[str]) -> None:
        """In the child, once it is in the job's folder."""
        self._leader, here, main = os.getpid(), os.getcwd(), new_main()
        if "__mp_main__" in self._modules:  # multiprocessing's other name for it
            self._modules["__mp_main__"] = self._groups[0].modules["__mp_main__"] = main
        env = {**env, "PWD": here}
        for name in self._env.keys() - env.keys():
            del os.environ[name]
        os.environ.update(env.items() - self._env.items())
        self._env = env
        first = here if script[0] == "-m" else os.path.dirname(os.path.realpath(script[0]))
        named = [path for path in env.get("PYTHONPATH", "").split(os.pathsep) if path]
        sys.path[:] = [first, *dict.fromkeys([*named, *self._path])]
        sys.argv[:] = ["-m", *script[2:]] if script[0] == "-m" else script
        sys.orig_argv[1:] = script
        sys.meta_path.insert(0, self)
        if numpy := self._modules.get("numpy.random"):
            numpy.seed()  # Python reseeds its own generator after a fork, but not this one
        self._unseeded = streams(self._modules) if any(s.draws for s in self._groups) else None

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if not (due := self._due(name)):
            return None
        if (
            self._shadowed()
            or (self._places[name] and dict(os.environ) != self._env)
            or (any(group.draws for group in due) and streams(self._modules) != self._unseeded)
        ):
            self._start_cold()
        spec = ModuleSpec(name, None)
        if real := getattr(self._modules[name], "__spec__", None):
            vars(spec).update(vars(real), name=name)
        spec.loader = _Handover(spec.loader, self)  # type: ignore[assignment]
        return spec

    def hand_over(self, name: str) -> None:
        sys.modules[name] = self._modules[name]
        for group in self._due(name):
            self._handed += 1
            self._env = {**self._env, **group.variables}
            os.environ.update(group.variables)
            for members, part, module in group.parts:
                members[part] = module
            sys.modules.update({**group.modules, **sys.modules})

    def leave(self) -> None:
        """The program may have changed its path after a group came, and so got a wrong module."""
        if self._handed and self._shadowed():
            self._start_cold()
        for modules in (self._modules, self._groups[0].modules):
            modules.pop("__mp_main__", None)

    def _start_cold(self) -> None:
        os.kill(self._leader, NEEDS_COLD)
        os._exit(1)

    def _due(self, name: str) -> list[Preloaded]:
        return self._groups[self._handed : self._places.get(name, -1) + 1]

    def _shadowed(self) -> bool:
        """Whether a folder of the program's own has a module by a withheld name."""
        for folder in (folder or "." for folder in sys.path if folder not in self._path):
            with suppress(OSError):
                for name in self._names.intersection(os.listdir(folder)):
                    if name.endswith(".py") or os.path.exists(f"{folder}/{name}/__init__.py"):
                        return True
        return False


class _Handover:
    """A module's real loader, but that it has nothing left to run."""

    def __init__(self, loader: object, saved: SavedState) -> None:
        self._loader, self._saved = loader, saved

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        self._saved.hand_over(module.__name__)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)
