"""Where a confined Python imports from: the workspace, not the task; and no concealed package.

Python must list a folder to import from it, and one with something left out of it cannot be
listed. So such a folder is put on PYTHONPATH as a mirror of links.
"""

import os
import re
import sys
from collections.abc import Collection, Iterator
from pathlib import Path, PurePosixPath

from jumar._kernel.errors import InputError
from jumar._project.snapshot import Snapshot
from jumar._sandbox.paths import mirror
from jumar._sandbox.toolchain import Python

_LIBRARIES = ("python*", "python*/*-packages", "lib/python*", "lib/python*/*-packages")
_PACKAGING = ("pyproject.toml", "setup.cfg", "setup.py")
_PROJECT_NAME = re.compile(r"""\bname *= *["']?([\w.-]+)""")


def concealed_copies(
    names: Collection[str], python: Python | None, programs: list[Path]
) -> list[Path]:
    """Every copy of these packages that a trial or the agent could find, in any interpreter."""
    if not names:
        return []
    pythons = [Python.probe(sys.executable, Path("/")), *([python] if python else [])]
    homes = {*programs, Path("/usr/local"), *(path for one in pythons for path in one.readable)}
    libraries = [*homes, *(p for home in homes for place in _LIBRARIES for p in home.glob(place))]
    copies = set()
    for name in names:
        found = [lib / name for lib in libraries if os.path.isfile(lib / name / "__init__.py")]
        if not found:
            raise InputError(f"`conceal` names {name}, which is not an installed package.")
        copies |= {path.resolve() for path in found}
    return sorted(copies)


def mirrored_libraries(python: Python, concealed: Collection[Path], at: Path) -> list[Path]:
    """For PYTHONPATH: its installed libraries, in order, up to the last that conceals something."""
    folders = [folder for folder in _folders(python) if _is_installed(folder, python)]
    holding = [n for n, f in enumerate(folders) if any(c.is_relative_to(f) for c in concealed)]
    return [
        mirror(folder, at / str(number), concealed) if number in holding else folder
        for number, folder in enumerate(folders[: max(holding, default=-1) + 1])
    ]


def projects(python: Python, root: Path) -> list[Path]:
    """Folders that it imports from in place: editable installs, and the user's PYTHONPATH."""
    inside_its_home = _in_home_of(root, python)
    return [
        folder
        for folder in _folders(python)
        if not _is_installed(folder, python)
        or (inside_its_home and folder.is_relative_to(root))
        or str(folder) in _named()
    ]


def installed_twins(python: Python | None, snapshot: Snapshot) -> dict[str, str]:
    """By top-level name: the installed twin of an editable module."""
    return {_top(module): str(twin) for _, module, twin in _twins(python, snapshot)}


def own_sources(python: Python, snapshot: Snapshot) -> list[Path]:
    """The folders that `pip install -e .` would add, if the task's own package is editable.

    Without them, tests would import an installed copy, or in a src/ layout nothing at all.
    """
    twins = {(home, _top(module)) for home, module, _ in _twins(python, snapshot)}
    frozen, homes = {*snapshot.layout.paths("editable", "frozen")}, []
    for home, top in dict.fromkeys((home, _top(module)) for home, module in _modules(snapshot)):
        project = home.parent if home.name in ("src", "lib") else home
        files = [
            snapshot.folder / project / name for name in _PACKAGING if str(project / name) in frozen
        ]
        text = "\n".join(file.read_text("utf-8", "replace") for file in files if file.is_file())
        names = {re.sub(r"[-.]", "_", name).lower() for name in _PROJECT_NAME.findall(text)}
        named, installed = any(f"_{top.lower()}_" in f"_{n}_" for n in names), (home, top) in twins
        if (named and installed) or (home.name == "src" and top.lower() in names):
            homes.append(snapshot.root / home)
    return list(dict.fromkeys(homes))


def _modules(snapshot: Snapshot) -> Iterator[tuple[PurePosixPath, PurePosixPath]]:
    """Each editable module, as a folder that it could be imported from and its path in that."""
    packages = {*snapshot.layout.paths("editable", "frozen")}
    for path in map(PurePosixPath, snapshot.layout.paths("editable")):
        for home in path.parents if path.suffix == ".py" else ():
            if f"{home}/__init__.py" not in packages:
                yield home, path.relative_to(home)


def _twins(
    python: Python | None, snapshot: Snapshot
) -> Iterator[tuple[PurePosixPath, PurePosixPath, Path]]:
    libraries = [f for f in (python.path if python else []) if f.name.endswith("-packages")]
    for home, module in _modules(snapshot):
        for twin in (library / module for library in libraries):
            if twin.is_file() and twin.resolve() != snapshot.root / home / module:
                yield home, module, twin


def _top(module: PurePosixPath) -> str:
    return module.parts[0].removesuffix(".py")


class Imports:
    """One task's PYTHONPATH."""

    def __init__(
        self,
        python: Python,
        snapshot: Snapshot,
        denied: list[Path],
        concealed: list[Path],
        at: Path,
    ) -> None:
        self._root = root = snapshot.root
        self._folders: list[Path] = []
        for number, folder in enumerate(projects(python, root)):
            inside = folder.is_relative_to(root)
            if not inside and any(path.is_relative_to(folder) for path in denied):
                self._folders.append(mirror(folder, at / str(number), denied))
            elif inside or str(folder) in _named():
                self._folders.append(folder)
        self._folders[:0] = [f for f in own_sources(python, snapshot) if f not in self._folders]
        self._mirrored = mirrored_libraries(python, concealed, at / "installed")

    def path(self, workspace: Path | None) -> str:
        """An editable install points into the task's folder; this points it into the workspace."""
        moved = []
        for folder in self._folders:
            if not folder.is_relative_to(self._root):
                moved.append(folder)
            elif workspace:
                moved.append(workspace / folder.relative_to(self._root))
        return os.pathsep.join(map(str, [*moved, *self._mirrored]))


def _folders(python: Python) -> list[Path]:
    return list(dict.fromkeys(folder.resolve() for folder in python.path if folder.is_dir()))


def _is_installed(folder: Path, python: Python) -> bool:
    return folder.name.endswith("-packages") or _in_home_of(folder, python)


def _in_home_of(folder: Path, python: Python) -> bool:
    return any(folder.is_relative_to(home.resolve()) for home in (python.prefix, python.base))


def _named() -> list[str]:
    return [os.path.realpath(p) for p in os.environ.get("PYTHONPATH", "").split(os.pathsep) if p]
