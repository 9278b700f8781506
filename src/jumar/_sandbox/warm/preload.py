"""What the warm process imports, and what each import did besides."""

import importlib
import os
import sys
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from types import ModuleType

from jumar._sandbox.job import LIBRARIES


@dataclass
class Preloaded:
    """The standard library's modules; or one library's, with whatever else it brought in."""

    modules: dict[str, ModuleType] = field(default_factory=dict)
    variables: dict[str, str] = field(default_factory=dict)
    """Those that importing it sets."""
    draws: bool = False
    """Whether importing it draws random numbers, which a program that has seeded them would see."""
    parts: list[tuple[dict[str, object], str, object]] = field(default_factory=list)
    """What is to be put back in the packages of earlier groups: where, under which name, what."""


def preload(wanted: list[str], bare: set[str], readable: list[str]) -> list[Preloaded]:
    """Import the `wanted` modules, and then take all but the `bare` ones out of `sys.modules`."""
    env, standard = dict(os.environ), Preloaded()
    groups, places = [standard], dict.fromkeys(sys.modules, standard)
    latest: dict[str, Preloaded] = {}
    for library in LIBRARIES if wanted else ():
        names = [name for name in wanted if name.partition(".")[0] == library]
        first = ["random", "numpy.random"] if library == "numpy" else [library] * bool(names)
        groups.append(group := Preloaded())
        for stage in (first, names):
            before, draws = dict(os.environ), _import(stage)
            if draws and stage is names:  # the program may seed after the library, before its part
                groups.append(group := Preloaded())
            group.draws |= draws
            group.variables.update(os.environ.items() - before.items())
            latest[library] = group
            for name in sys.modules.keys() - places.keys():
                top = name.partition(".")[0]
                own = top.startswith("_") or top in sys.stdlib_module_names
                places[name] = standard if own else latest.get(top, group)
    _validate_imports(readable)
    for name in sys.modules.keys() - bare:
        places[name].modules[name] = sys.modules[name]
        _detach(name, places)
    for name in sys.modules.keys() - bare:
        del sys.modules[name]
    if tempfile := standard.modules.get("tempfile"):
        tempfile.tempdir = None  # type: ignore[attr-defined]
    os.environ.clear()
    os.environ.update(env)
    sys.path_importer_cache.clear()  # a confined process cannot list all that this one could
    return groups


def streams(modules: Mapping[str, ModuleType]) -> object:
    """Where Python's and numpy's global generators stand."""
    _, key, *rest = modules["numpy.random"].get_state()
    return modules["random"].getstate(), key.tobytes(), rest


def _import(names: list[str]) -> bool:
    """Returns whether that drew random numbers."""
    before = "numpy.random" in sys.modules and streams(sys.modules)
    for name in names:
        with suppress(ImportError):  # it may be a function's name, or not installed
            importlib.import_module(name)
    return bool(before) and streams(sys.modules) != before


def _validate_imports(readable: list[str]) -> None:
    files = (getattr(module, "__dict__", {}).get("__file__") for module in sys.modules.values())
    allowed = tuple(f"{path}/" for path in readable)
    if not all(f"{os.path.realpath(file)}/".startswith(allowed) for file in files if file):
        sys.exit("An import reached beyond what a trial may read.")


def _detach(name: str, places: Mapping[str, Preloaded]) -> None:
    """A part that comes later than its package must not be reached through that meanwhile."""
    package, _, part = name.rpartition(".")
    if package in places and places[package] is not places[name]:
        members = vars(sys.modules[package])
        if members.get(part) is sys.modules[name]:
            places[name].parts.append((members, part, members.pop(part)))
