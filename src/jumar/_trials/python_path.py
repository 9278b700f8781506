"""Where a confined Python imports from: the workspace, not the task; and no concealed package.

Python must list a folder to import from it, and one with something left out of it cannot be
listed. So such a folder is put on PYTHONPATH as a mirror of links.
"""

import os
import sys
from collections.abc import Collection
from pathlib import Path

from jumar._kernel.errors import InputError
from jumar._sandbox.paths import mirror
from jumar._sandbox.toolchain import Python

_LIBRARIES = ("python*", "python*/*-packages", "lib/python*", "lib/python*/*-packages")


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


class Imports:
    """One task's PYTHONPATH."""

    def __init__(
        self, python: Python, root: Path, denied: list[Path], concealed: list[Path], at: Path
    ) -> None:
        self._root = root
        self._folders: list[Path] = []
        for number, folder in enumerate(projects(python, root)):
            inside = folder.is_relative_to(root)
            if not inside and any(path.is_relative_to(folder) for path in denied):
                self._folders.append(mirror(folder, at / str(number), denied))
            elif inside or str(folder) in _named():
                self._folders.append(folder)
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
