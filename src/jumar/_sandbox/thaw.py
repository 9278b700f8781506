"""Making a fork of the warm process into what `python script.py` would have been.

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

Modules = dict[str, ModuleType]


class Frozen:
    """The interpreter's state, and the finder that hands the withheld modules over."""

    def __init__(self, bare: set[str], path: list[str]) -> None:
        self._bare, self._path, self._env = bare, path, dict(os.environ)

    def withhold(self, readable: list[str]) -> None:
        """Ends the process if it has imported anything that a confined one could not have."""
        files = (getattr(module, "__dict__", {}).get("__file__") for module in sys.modules.values())
        allowed = tuple(f"{path}/" for path in readable)
        if not all(f"{os.path.realpath(file)}/".startswith(allowed) for file in files if file):
            sys.exit("An import reached beyond what a trial may read.")
        self.inherited = {id(m) for m in sys.modules.values()} - {id(sys.modules["__main__"])}
        self._all = {name: sys.modules.pop(name) for name in sys.modules.keys() - self._bare}
        self._names = {name.partition(".")[0] + end for name in self._all for end in ("", ".py")}
        self._standard = {name: m for name, m in self._all.items() if _is_standard(name)}
        self._libraries = {name: m for name, m in self._all.items() if not _is_standard(name)}
        self._set_by_imports = dict(os.environ.items() - self._env.items())
        for name in self._set_by_imports.keys() - self._env.keys():
            del os.environ[name]
        os.environ.update(self._env)
        if tempfile := self._all.get("tempfile"):
            tempfile.tempdir = None  # type: ignore[attr-defined]
        sys.path_importer_cache.clear()  # a confined process cannot list all that this one could

    def thaw(self, env: Mapping[str, str], script: list[str]) -> None:
        """In the child, once it is in the job's folder."""
        self._leader, here = os.getpid(), os.getcwd()
        for name in self._env.keys() - env.keys():
            del os.environ[name]
        for name, value in {**env, "PWD": here}.items() - self._env.items():
            os.environ[name] = value
        self._env = {**self._env, **env, "PWD": here}
        first = here if script[0] == "-m" else os.path.dirname(os.path.realpath(script[0]))
        named = [path for path in env.get("PYTHONPATH", "").split(os.pathsep) if path]
        sys.path[:] = [first, *dict.fromkeys([*named, *self._path])]
        sys.argv[:] = ["-m", *script[2:]] if script[0] == "-m" else script
        sys.orig_argv[1:] = script
        sys.meta_path.insert(0, self)

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if name not in self._standard and name not in self._libraries:
            return None
        heeded = name in self._libraries and dict(os.environ) != self._env
        if heeded or self._shadowed():
            os.kill(self._leader, NEEDS_COLD)
            os._exit(1)
        spec = ModuleSpec(name, None)
        if real := getattr(self._all[name], "__spec__", None):
            vars(spec).update(vars(real), name=name)
        spec.loader = _Handover(spec.loader, self)  # type: ignore[assignment]
        return spec

    def hand_over(self, name: str) -> None:
        sys.modules[name] = self._all[name]
        wanted = self._standard | self._libraries if name in self._libraries else self._standard
        self._standard = {}
        if name in self._libraries:
            self._libraries = {}
            os.environ.update(self._set_by_imports)
            if numpy := self._all.get("numpy.random"):
                numpy.seed()  # Python reseeds its own generator after a fork, but not this one
        for key in wanted.keys() - sys.modules.keys():
            sys.modules[key] = wanted[key]

    def _shadowed(self) -> bool:
        """Whether a folder of the program's own has a module by a withheld name."""
        for folder in sys.path:
            if folder not in self._path:
                with suppress(OSError):
                    for name in self._names.intersection(os.listdir(folder or ".")):
                        if name.endswith(".py") or os.path.exists(
                            f"{folder or '.'}/{name}/__init__.py"
                        ):
                            return True
        return False


class _Handover:
    """A module's real loader, but that it has nothing left to run."""

    def __init__(self, loader: object, frozen: Frozen) -> None:
        self._loader, self._frozen = loader, frozen

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        self._frozen.hand_over(module.__name__)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)


def _is_standard(name: str) -> bool:
    return name.startswith("_") or name.partition(".")[0] in sys.stdlib_module_names
